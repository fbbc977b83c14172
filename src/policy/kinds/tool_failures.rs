//! The keys of a `tool_failures` check.

use crate::policy::reader::Table;

#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct ToolFailures {}

impl ToolFailures {
    pub(super) fn read(_: &Table<'_>) -> Option<Self> {
        Some(Self {})
    }
}
