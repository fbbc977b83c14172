//! How far a tree is expanded. Ten small trees can spell a billion paths by naming one another, so
//! every walk that yields paths stops at one of these. The more it keeps of a path, the sooner.

use crate::git::{Error, ObjectId, Result};

/// git's default for `core.maxTreeDepth`.
pub(in crate::git) const MAX_DEPTH: usize = 2048;

/// For a comparison or a merge: paths from trees that it has already met at another path.
pub const MAX_REPEATED_PATHS: usize = 500_000;
/// The same for a scan of history, which keeps each path as a number.
pub(in crate::git) const MAX_REPEATED_SCANNED_PATHS: usize = 2_000_000;
pub(in crate::git) const MAX_REPEATED_SCANNED_BYTES: usize = 256 << 20;
/// For a listing that keeps every entry.
pub(in crate::git) const MAX_LISTED_ENTRIES: usize = 1_000_000;
/// For a digest, which keeps none.
pub(in crate::git) const MAX_HASHED_ENTRIES: usize = 20_000_000;

pub(in crate::git) fn check_depth(tree: ObjectId, depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        Err(too_deep(tree))
    } else {
        Ok(())
    }
}

pub(in crate::git) fn too_deep(tree: ObjectId) -> Error {
    let cause = format!("it lies more than {MAX_DEPTH} folders deep");
    Error::PastLimit { id: tree, cause }
}
