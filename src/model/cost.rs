//! What a change adds, as the `adds` fact of a budget check holds it.

use serde::{Deserialize, Serialize};

pub const FACT: &str = "adds";

#[derive(Default, Deserialize, Serialize)]
pub struct Cost {
    pub blobs: u64,
    pub bytes: u64,
    /// The few that weigh most, the heaviest first. Folders are those at the top of the tree.
    pub folders: Vec<Share>,
    pub files: Vec<Share>,
}

#[derive(Deserialize, Serialize)]
pub struct Share {
    pub path: String,
    pub bytes: u64,
}
