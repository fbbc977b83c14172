//! The keys of a `mirror` check.

use schemars::JsonSchema;

use crate::policy::Patterns;
use crate::policy::reader::{Refusal, Table};
use crate::policy::suspect::Syntax;

const MAX_FOLDERS: usize = 100;

/// A folder and its backups, each of which must hold what the one before it does.
#[derive(Clone, Debug, JsonSchema)]
pub struct Mirror {
    pub source: String,
    /// The first follows `source`, the second follows the first, and so on.
    #[schemars(with = "OneOrMore")]
    pub copies: Vec<String>,
    /// What is left out on both sides.
    #[schemars(with = "Option<Patterns>")]
    pub exclude: Patterns,
}

/// One text, or a list of them.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "it only describes a shape to the schema")]
pub enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl Mirror {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["source", "copies"]);
        let source = table.require("source", "\"~/photos\"");
        let copies = folders(table, "copies", "[\"/mnt/backup/photos\"]");
        let exclude = table.get("exclude").unwrap_or_default();
        Some(Self {
            source: source?,
            copies: copies?,
            exclude,
        })
    }
}

/// A key that names at least one folder, since with none the check could not fail.
pub(super) fn folders(table: &Table<'_>, key: &'static str, example: &str) -> Option<Vec<String>> {
    let folders: Vec<String> = table.require(key, example)?;
    if !(1..=MAX_FOLDERS).contains(&folders.len()) {
        let reason = format!("must name from 1 to {MAX_FOLDERS} folders");
        table.refuse(
            key,
            Refusal::new(reason, format!("write it like {example}")),
        );
    }
    Some(folders)
}
