//! The keys of a `task` check.

use crate::policy::reader::Table;

#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct Task {}

impl Task {
    pub(super) fn read(_: &Table<'_>) -> Option<Self> {
        Some(Self {})
    }
}
