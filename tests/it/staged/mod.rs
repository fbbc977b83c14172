//! The gate before a commit.
