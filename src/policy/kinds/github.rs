//! The keys of the checks that ask GitHub.

use schemars::JsonSchema;

use crate::policy::reader::Table;
use crate::policy::suspect::Syntax;

/// A check run that must have succeeded for this commit.
#[derive(Clone, Debug, JsonSchema)]
pub struct CheckRun {
    pub name: String,
}

/// A published release of this commit.
#[derive(Clone, Debug, JsonSchema)]
pub struct Release {
    /// The default is the target's tag.
    #[schemars(with = "Option<String>")]
    pub tag: String,
    /// Names of assets that it must have. `*` matches any text.
    #[schemars(with = "Option<super::mirror::OneOrMore>")]
    pub assets: Vec<String>,
}

/// A successful deployment of this commit.
#[derive(Clone, Debug, JsonSchema)]
pub struct Deployment {
    pub environment: String,
}

impl CheckRun {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["name"]);
        table.require("name", "\"test\"").map(|name| Self { name })
    }
}

impl Release {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["tag"]);
        table.doubt(Syntax::Names, &["assets"]);
        Some(Self {
            tag: table.get("tag").unwrap_or_else(|| "{tag}".to_owned()),
            assets: table.get("assets").unwrap_or_default(),
        })
    }
}

impl Deployment {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["environment"]);
        table
            .require("environment", "\"production\"")
            .map(|environment| Self { environment })
    }
}
