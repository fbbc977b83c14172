//! The only door to a repository.
//!
//! Nothing here writes, except [`Repo::fetch`], [`Repo::set_local_config`] and the calls in [`lfs`].
//! Smudge filters, merge drivers, replace refs and lazy fetches are off, because each either writes or changes what a
//! push would really send.

mod attributes;
mod changes;
mod command;
pub mod content;
mod delta;
mod encode;
mod error;
mod filters;
pub mod gitmodules;
mod grafts;
mod history;
mod holdings;
mod ignores;
mod inflate;
pub mod lfs;
mod lfs_pointer;
mod lfs_remote;
mod likeness;
mod limits;
mod loose;
pub mod merge;
mod on_disk;
mod packs;
mod peek;
mod pending;
mod quarantine;
mod raw;
mod reflog;
mod refs;
mod remote;
mod repo;
pub mod scan;
mod shelf;
mod signing;
mod special_files;
pub mod status;
mod store;
mod totals;
mod tracking;
mod tree;
mod upstream;
mod url;
pub mod versions;

pub use attributes::{Attributes, is_binary};
pub use changes::{Change, Changes};
pub use error::{Error, Result};
pub use gix::ObjectId;
pub use gix::bstr::{BStr, BString, ByteSlice};
pub use gix::hashtable::{HashMap as IdMap, HashSet as IdSet};
pub use history::Range;
pub use ignores::Ignores;
pub use lfs_pointer::LfsPointer;
pub use likeness::RenameSources;
pub use limits::MAX_REPEATED_PATHS;
pub use merge::TrialMerge;
pub use on_disk::link_blob;
pub use remote::{Depth, Remote, Tips};
pub use repo::{Origin, Repo, SharedRepo};
pub use signing::{SigningError, SigningKey};
pub use store::{ObjectKind, Store};
pub use totals::{Totals, TotalsCache};
pub use tree::{EntryKind, Folders, Node, Snapshot};
pub use url::Place;

/// An id as people read it.
pub fn short(id: ObjectId) -> String {
    id.to_hex_with_len(7).to_string()
}

/// An id for a command, long enough to stay unique in a large repository.
pub fn long_id(id: ObjectId) -> String {
    id.to_hex_with_len(12).to_string()
}
