//! The `[documents.ID]` tables.

use super::reader::Table;

#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct Document {
    #[schemars(skip)]
    pub id: String,
}

impl Document {
    pub(super) fn read(id: &str, _: &Table<'_>) -> Option<Self> {
        Some(Self { id: id.to_owned() })
    }
}
