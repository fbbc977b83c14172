//! Computes a digest of a check's input files, in a worktree or in a commit.
//!
//! The digest is the id that a tree containing only those files would have. A worktree and a commit
//! that is later made from it therefore have the same digest, and nothing has to be written.

pub(in crate::git) mod blobs;
mod digest;
mod inputs;
mod selection;
mod worktree;

pub use digest::Anchor;
pub use selection::Selection;
pub use worktree::Content;
