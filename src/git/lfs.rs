//! Git LFS.
