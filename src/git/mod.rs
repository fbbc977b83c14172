//! The only door to a repository.
//!
//! Nothing here writes, except [`Repo::fetch`], [`Repo::set_local_config`] and the calls in [`lfs`].
//! Smudge filters, merge drivers, replace refs and lazy fetches are off, because each either writes or changes what a
//! push would really send.

mod command;
mod error;
pub mod history;
pub mod lfs;
pub mod merge;
pub mod objects;
mod remote;
mod repo;
pub mod scan;
mod signing;
mod subjects;
pub mod worktree;

pub use error::{Error, Result};
pub use gix::ObjectId;
pub use gix::bstr::{BStr, BString, ByteSlice};
pub use gix::hashtable::{HashMap as IdMap, HashSet as IdSet};
pub use history::Range;
pub use lfs::pointer::LfsPointer;
pub use merge::TrialMerge;
pub use objects::attributes::{Attributes, is_binary};
pub use objects::changes::{Change, Changes};
pub use objects::ignores::Ignores;
pub use objects::likeness::RenameSources;
pub use objects::limits::MAX_REPEATED_PATHS;
pub use objects::store::{ObjectKind, Store};
pub use objects::totals::{Totals, TotalsCache};
pub use objects::tree::{EntryKind, Folders, Node, Snapshot};
pub use remote::url::Place;
pub use remote::{Depth, Remote, Tips};
pub use repo::{Origin, Repo, SharedRepo};
pub use signing::{SigningError, SigningKey};
pub use worktree::on_disk::link_blob;

/// An id as people read it.
pub fn short(id: ObjectId) -> String {
    id.to_hex_with_len(7).to_string()
}

/// An id for a command, long enough to stay unique in a large repository.
pub fn long_id(id: ObjectId) -> String {
    id.to_hex_with_len(12).to_string()
}
