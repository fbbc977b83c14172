//! The keys of a `supply` check.

use crate::policy::reader::Table;

#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct Supply {}

impl Supply {
    pub(super) fn read(_: &Table<'_>) -> Option<Self> {
        Some(Self {})
    }

    /// The checks that `coverage` names.
    pub fn coverage_checks(&self) -> Vec<&String> {
        Vec::new()
    }
}
