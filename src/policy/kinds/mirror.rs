//! The keys of a `mirror` check.

use crate::policy::reader::Table;

#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct Mirror {}

impl Mirror {
    pub(super) fn read(_: &Table<'_>) -> Option<Self> {
        Some(Self {})
    }
}
