//! The `[checks.ID]` tables, and the three checks that exist without being declared.

use schemars::JsonSchema;

use super::reader::{Refusal, Table, check_name};
use crate::text;

const DEFAULT_OWNER: &str = "repo";

/// One question, and who answers for it.
#[derive(Clone, Debug, JsonSchema)]
pub struct Check {
    #[schemars(skip)]
    pub id: String,
    #[schemars(with = "Option<String>")]
    pub owner: String,
    /// `false` removes the check.
    #[schemars(with = "Option<bool>")]
    pub enabled: bool,
    #[schemars(flatten, with = "Option<Kind>")]
    pub kind: Kind,
}

#[derive(Clone, Debug, JsonSchema)]
#[schemars(tag = "kind", rename_all = "snake_case")]
pub enum Kind {
    Admission,
    Budget,
    Hook,
}

type ReadKind = fn(&Table<'_>) -> Option<Kind>;

/// Each kind's name, and the reader of its own keys.
const KINDS: &[(&str, ReadKind)] = &[
    ("admission", |_| Some(Kind::Admission)),
    ("budget", |_| Some(Kind::Budget)),
    ("hook", |_| Some(Kind::Hook)),
];

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Admission => "admission",
            Self::Budget => "budget",
            Self::Hook => "hook",
        }
    }

    /// Whether it bears on convergence at every stage, without being `required`.
    pub fn is_about_git(&self) -> bool {
        matches!(self, Self::Admission | Self::Budget)
    }

    fn default_owner(&self) -> &'static str {
        match self {
            Self::Admission | Self::Hook => "git",
            Self::Budget => DEFAULT_OWNER,
        }
    }
}

impl Check {
    fn of_kind(id: &str, kind: Kind) -> Self {
        Self {
            id: id.to_owned(),
            owner: kind.default_owner().to_owned(),
            enabled: true,
            kind,
        }
    }

    fn read(id: &str, table: &Table<'_>) -> Option<Self> {
        let enabled = table.get("enabled").unwrap_or(true);
        let owner: Option<String> = table.get("owner");
        if let Some(Err(refusal)) = owner.as_deref().map(check_name) {
            table.refuse("owner", refusal);
        }
        let mut check = Self::of_kind(id, read_kind(id, table)?);
        check.enabled = enabled;
        check.owner = owner.unwrap_or(check.owner);
        Some(check)
    }
}

fn read_kind(id: &str, table: &Table<'_>) -> Option<Kind> {
    let is_built_in = built_in().iter().any(|check| check.id == id);
    let name: Option<String> = if is_built_in {
        table.get("kind").or(Some(id.to_owned()))
    } else {
        table.require("kind", "\"recorded\", or another kind")
    };
    let name = name.map(|name| name.trim().to_lowercase());
    let known = KINDS
        .iter()
        .find(|(kind, _)| Some(*kind) == name.as_deref());
    match (known, name) {
        (Some((kind, read)), _) if !is_built_in || *kind == id => return read(table),
        (Some(_), _) => {
            let reason = format!("must be \"{id}\", since that check is built in");
            table.refuse("kind", Refusal::new(reason, "give this check another name"));
        }
        (None, Some(name)) => {
            let names: Vec<_> = KINDS.iter().map(|(kind, _)| *kind).collect();
            let reason = format!("cannot be \"{}\"", text::shorten(&name, 60));
            table.refuse("kind", Refusal::new(reason, text::suggest(&name, &names)));
        }
        (None, None) => {}
    }
    table.accept_all_keys();
    None
}

pub(super) fn built_in() -> Vec<Check> {
    [Kind::Admission, Kind::Budget, Kind::Hook]
        .map(|kind| Check::of_kind(kind.name(), kind))
        .into()
}

pub(super) fn read_all(root: &Table<'_>) -> Vec<Check> {
    let mut checks = built_in();
    for declared in root.named_tables("checks", Check::read) {
        match checks
            .iter_mut()
            .take(3)
            .find(|check| check.id == declared.id)
        {
            Some(built_in) => *built_in = declared,
            None => checks.push(declared),
        }
    }
    checks.retain(|check| check.enabled);
    checks
}
