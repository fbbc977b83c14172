//! The size that a change adds to the repository, in the form in which a budget check stores it as
//! its `adds` fact.

use serde::{Deserialize, Serialize};

pub const FACT: &str = "adds";

/// The number and the total size of the blobs that a change adds.
#[derive(Default, Deserialize, Serialize)]
pub struct Cost {
    pub blobs: u64,
    pub bytes: u64,
    /// The few top-level folders that add the most bytes, largest first. `files` lists files
    /// likewise.
    pub folders: Vec<Share>,
    pub files: Vec<Share>,
}

/// The bytes that one file or folder adds.
#[derive(Deserialize, Serialize)]
pub struct Share {
    pub path: String,
    pub bytes: u64,
}
