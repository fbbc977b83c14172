//! The keys of a `supply` check.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use toml::de::DeValue;

use super::mirror::{OneOrMore, folders};
use crate::policy::Patterns;
use crate::policy::reader::{FromValue, Refusal, Table};
use crate::policy::suspect::Syntax;
use crate::text;

const ASPECTS: [&str; 3] = ["current", "fresh_task", "e2e"];

/// A folder whose entries must be installed elsewhere, as copies or links.
#[derive(Clone, Debug, JsonSchema)]
pub struct Supply {
    pub source: String,
    /// Each of these folders must hold every item.
    #[schemars(with = "OneOrMore")]
    pub installed: Vec<String>,
    #[schemars(with = "Option<Coverage>")]
    pub coverage: Coverage,
    /// What an unfinished install leaves behind. The default is `*.pending`, `*.partial`, `*.tmp`.
    pub pending: Option<Patterns>,
    /// Entries that are not items, and files that are no part of one.
    #[schemars(with = "Option<Patterns>")]
    pub exclude: Patterns,
}

/// Each name under which coverage is reported, with the check that answers for it.
#[derive(Clone, Debug, Default)]
pub struct Coverage(pub Vec<(String, String)>);

impl Supply {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["source", "installed"]);
        let source = table.require("source", "\"skills\"");
        let installed = folders(table, "installed", "\"~/.claude/skills\"");
        let coverage = table.get("coverage").unwrap_or_default();
        let (pending, exclude) = (table.get("pending"), table.get("exclude"));
        Some(Self {
            source: source?,
            installed: installed?,
            coverage,
            pending,
            exclude: exclude.unwrap_or_default(),
        })
    }

    /// The checks that `coverage` names.
    pub fn coverage_checks(&self) -> Vec<&String> {
        self.coverage.0.iter().map(|(_, id)| id).collect()
    }
}

impl FromValue for Coverage {
    fn from_value(value: &DeValue<'_>) -> Result<Self, Refusal> {
        let Some(table) = value.as_table() else {
            let ids = Vec::<String>::from_value(value)?;
            return Ok(Self(ids.into_iter().map(|id| (id.clone(), id)).collect()));
        };
        let named = table.iter().map(|(aspect, id)| {
            let aspect: &str = aspect.get_ref();
            if !ASPECTS.contains(&aspect) {
                let reason = format!("has an unknown key `{}`", text::shorten(aspect, 60));
                return Err(Refusal::new(reason, text::suggest(aspect, &ASPECTS)));
            }
            Ok((aspect.to_owned(), String::from_value(id.get_ref())?))
        });
        named.collect::<Result<_, _>>().map(Self)
    }
}

impl JsonSchema for Coverage {
    fn schema_name() -> Cow<'static, str> {
        "Coverage".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The ids of the checks that show the items at work.",
            "type": ["string", "array", "object"],
            "items": {"type": "string"},
            "propertyNames": {"enum": ASPECTS},
            "additionalProperties": {"type": "string"},
        })
    }
}
