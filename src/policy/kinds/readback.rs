//! The keys of the checks that look at a live fact.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde_json::Value;
use toml::de::DeValue;

use crate::policy::reader::{FromValue, Refusal, Table};
use crate::policy::suspect::Syntax;
use crate::policy::values::Arguments;

/// A read-only probe that must exit 0 now.
#[derive(Clone, Debug, JsonSchema)]
pub struct Command {
    pub run: Arguments,
    /// Text that it must print.
    pub contains: Option<String>,
}

/// A file that must be there.
#[derive(Clone, Debug, JsonSchema)]
pub struct File {
    /// Relative to the policy. `~` and environment variables expand.
    pub path: String,
    pub contains: Option<String>,
    /// A file in the target that it must equal.
    pub same_as: Option<String>,
}

/// A URL whose live answer must match.
#[derive(Clone, Debug, JsonSchema)]
pub struct Http {
    #[schemars(pattern("^[Hh][Tt][Tt][Pp][Ss]?://"))]
    pub url: String,
    /// The default is any status from 200 to 299, after redirects.
    #[schemars(range(min = 100, max = 599))]
    pub status: Option<u64>,
    pub contains: Option<String>,
    /// JSON pointers, and the values that must stand there.
    #[schemars(with = "Option<BTreeMap<String, Value>>", extend("propertyNames" = {"pattern": "^(/|$)"}))]
    pub json: BTreeMap<String, Value>,
}

/// A branch or tag of the home remote that must point at the target.
#[derive(Clone, Debug, JsonSchema)]
pub struct GitRef {
    #[schemars(rename = "ref")]
    pub name: String,
}

/// An owner's own program, which answers in JSON.
#[derive(Clone, Debug, JsonSchema)]
pub struct Provider {
    pub run: Arguments,
}

impl Command {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["contains"]);
        let contains = table.get("contains");
        let run = table.require("run", "[\"app\", \"--version\"]")?;
        Some(Self { run, contains })
    }
}

impl File {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["path", "contains", "same_as"]);
        let (contains, same_as) = (table.get("contains"), table.get("same_as"));
        let path = table.require("path", "\"CHANGELOG.md\"")?;
        Some(Self {
            path,
            contains,
            same_as,
        })
    }
}

impl Http {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["url", "contains"]);
        let (status, contains) = (table.get("status"), table.get("contains"));
        if status.is_some_and(|status| !(100..600).contains(&status)) {
            table.refuse(
                "status",
                Refusal::new("is not an HTTP status", "write one like 200"),
            );
        }
        let json = table.table("json", read_pointers).unwrap_or_default();
        let url: String = table.require("url", "\"https://app.example/version\"")?;
        if !["http://", "https://"]
            .iter()
            .any(|scheme| url.to_lowercase().starts_with(scheme))
        {
            table.refuse(
                "url",
                Refusal::new("is not an HTTP URL", "start it with https:// or http://"),
            );
        }
        Some(Self {
            url,
            status,
            contains,
            json,
        })
    }
}

fn read_pointers(table: &Table<'_>) -> BTreeMap<String, Value> {
    table.doubt(Syntax::Text, &table.keys());
    let pointers = table.keys().into_iter().filter_map(|pointer| {
        if !pointer.is_empty() && !pointer.starts_with('/') {
            table.refuse(
                pointer,
                Refusal::new("is not a JSON pointer", "write it like \"/build/commit\""),
            );
        }
        Some((pointer.to_owned(), table.get(pointer)?))
    });
    pointers.collect()
}

impl FromValue for Value {
    fn from_value(value: &DeValue<'_>) -> Result<Self, Refusal> {
        let not_a_number = || {
            Refusal::new(
                "is not a number that JSON can hold",
                "write it like 3 or 1.5",
            )
        };
        Ok(match value {
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Boolean(flag) => (*flag).into(),
            DeValue::Datetime(moment) => moment.to_string().into(),
            DeValue::Integer(n) => i64::from_str_radix(n.as_str(), n.radix())
                .map_err(|_| not_a_number())?
                .into(),
            DeValue::Float(n) => {
                let number = n
                    .as_str()
                    .parse()
                    .ok()
                    .and_then(serde_json::Number::from_f64);
                number.ok_or_else(not_a_number)?.into()
            }
            DeValue::Array(_) => Vec::<Self>::from_value(value)?.into(),
            DeValue::Table(table) => {
                let fields = table.iter().map(|(key, v)| {
                    Ok((key.get_ref().to_string(), Self::from_value(v.get_ref())?))
                });
                Self::Object(fields.collect::<Result<_, _>>()?)
            }
        })
    }
}

impl GitRef {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["ref"]);
        table
            .require("ref", "\"refs/tags/{tag}\"")
            .map(|name| Self { name })
    }
}

impl Provider {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table
            .require("run", "[\"./check-ports\"]")
            .map(|run| Self { run })
    }
}
