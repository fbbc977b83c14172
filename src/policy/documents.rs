//! Reads the `[documents.ID]` tables, which declare the documents that `closeout context` lists.

use super::reader::{Table, check_name};
use crate::model::vocabulary::Named;

/// Whether a document is always to be read, or only in some cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Primary,
    Conditional,
}

impl Named for Role {}

/// How a reader is to take what a document says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Fact,
    Principle,
    Example,
}

impl Named for Class {}

/// Something that an owner has written down, for `closeout context` to list.
#[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Document {
    #[schemars(skip)]
    pub id: String,
    #[schemars(with = "Option<String>")]
    pub owner: String,
    pub path: String,
    pub summary: Option<String>,
    /// The default is `conditional` with `when`, and `primary` without.
    #[schemars(with = "Option<Role>")]
    pub role: Role,
    /// The case in which it is worth opening.
    pub when: Option<String>,
    pub class: Option<Class>,
}

impl Document {
    pub(super) fn read(id: &str, table: &Table<'_>) -> Option<Self> {
        let owner: String = table.get("owner").unwrap_or_else(|| "repo".to_owned());
        if let Err(refusal) = check_name(&owner) {
            table.refuse("owner", refusal);
        }
        let when: Option<String> = table.get("when");
        let implied = when.as_ref().map_or(Role::Primary, |_| Role::Conditional);
        Some(Self {
            id: id.to_owned(),
            owner,
            summary: table.get("summary"),
            role: table.get("role").unwrap_or(implied),
            when,
            class: table.get("class"),
            path: table.require("path", "\"docs/rules.md\"")?,
        })
    }
}
