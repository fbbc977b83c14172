//! The key `coverage`: the checks that show a supply's items at work.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use toml::de::DeValue;

use crate::policy::reader::{FromValue, Refusal};
use crate::support::text;

const ASPECTS: [&str; 3] = ["current", "fresh_task", "e2e"];

/// Each name under which coverage is reported, with the check that answers for it.
#[derive(Clone, Debug, Default)]
pub struct Coverage(pub Vec<(String, String)>);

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
