//! The gate before a commit.

mod hook;
mod index;

const TOO_LARGE: &str = "file_too_large";
const CONFLICT: &str = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n";
