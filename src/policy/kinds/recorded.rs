//! The keys of the checks that look up what `closeout record` saved.

use schemars::JsonSchema;

use crate::policy::Patterns;
use crate::policy::reader::Table;
use crate::policy::suspect::Syntax;
use crate::policy::values::{Arguments, Period};

/// A command whose newest record on this content must have passed.
#[derive(Clone, Debug, JsonSchema)]
pub struct Recorded {
    pub run: Arguments,
    /// The files that the result depends on. The default is everything not ignored.
    pub inputs: Option<Patterns>,
    pub max_age: Option<Period>,
    /// The JUnit report that the command writes. With `*`, several.
    pub junit: Option<String>,
}

/// Something that a person saw on this content.
#[derive(Clone, Debug, JsonSchema)]
pub struct Attested {
    /// The files that it depends on. The default is everything not ignored.
    pub inputs: Option<Patterns>,
    pub max_age: Option<Period>,
}

impl Recorded {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Files, &["junit"]);
        let (inputs, max_age, junit) = (
            table.get("inputs"),
            table.get("max_age"),
            table.get("junit"),
        );
        let run = table.require("run", "[\"cargo\", \"test\"]")?;
        Some(Self {
            run,
            inputs,
            max_age,
            junit,
        })
    }
}

impl Attested {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        Some(Self {
            inputs: table.get("inputs"),
            max_age: table.get("max_age"),
        })
    }
}
