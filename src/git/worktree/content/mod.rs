//! The content of a worktree or a commit, as git would store it.
//!
//! The digest of some inputs is the id that a tree of those files alone would have. A worktree and
//! the commit that is later made from it therefore agree, and nothing has to be written.

pub(in crate::git) mod blobs;
mod digest;
mod inputs;
mod selection;
mod worktree;

pub use digest::Anchor;
pub use selection::Selection;
pub use worktree::Content;
