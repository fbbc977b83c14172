//! The keys of a `task` check.

use crate::policy::reader::Table;
use crate::policy::suspect::Syntax;

/// A hand-over file, whose claims the evidence must confirm.
#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct Task {
    pub path: String,
}

impl Task {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["path"]);
        let path = table.require("path", "\"TASK.toml\"")?;
        Some(Self { path })
    }
}
