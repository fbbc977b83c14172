//! The `[checks.ID]` tables, and the three checks that exist without being declared.

use std::collections::HashMap;
use std::time::Duration;

use schemars::JsonSchema;

use super::kinds::{self, Kind};
use super::reader::{Problem, Refusal, Table, check_name};
use super::values::{Period, Size};
use crate::process::Bounds;
use crate::text;
use crate::vocabulary::{Layer, Stage};

const BUILT_IN: [&str; 3] = ["admission", "budget", "hook"];
const DEFAULT_TIMEOUT: Period = Period(Duration::from_secs(60));
const DEFAULT_MAX_OUTPUT: Size = Size(262_144);
const MAX_CHECKS: usize = 500;

/// One question, and who answers for it.
#[derive(Clone, Debug, JsonSchema)]
// A wrong `kind`, or a mistake in its keys, matches no kind and so leaves `kind` unevaluated.
#[schemars(extend(
    "unevaluatedProperties" = false,
    "if" = {"not": {"required": ["kind"]}},
    "then" = {"properties": {"path": {"type": "string"}}},
))]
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
    pub layer: Option<Layer>,
    /// The stages at which anything but a pass blocks.
    #[schemars(with = "Option<Vec<Stage>>", extend(
        "type" = ["array", "string"],
        "if" = {"type": "string"},
        "then" = {"$ref": "#/$defs/Stage"},
    ))]
    pub required: Vec<Stage>,
    /// Checks that must pass before this one is tried.
    #[schemars(with = "Option<kinds::mirror::OneOrMore>")]
    pub needs: Vec<String>,
    /// Records or attestations of the fact that this check sees live.
    #[schemars(with = "Option<kinds::mirror::OneOrMore>")]
    pub confirms: Vec<String>,
    /// Why the check is not run. It cannot then be required.
    pub skip: Option<String>,
    /// For each command or request. The default is 60 seconds.
    #[schemars(with = "Option<Period>")]
    pub timeout: Period,
    /// For each command or request. The default is 262,144 bytes.
    #[schemars(with = "Option<Size>")]
    pub max_output: Size,
    /// Where it is declared in the policy.
    #[schemars(skip)]
    pub line: Option<usize>,
}

impl Check {
    pub fn of_kind(id: &str, kind: Kind) -> Self {
        Self {
            id: id.to_owned(),
            owner: kind.default_owner().to_owned(),
            enabled: true,
            kind,
            layer: None,
            required: Vec::new(),
            needs: Vec::new(),
            confirms: Vec::new(),
            skip: None,
            timeout: DEFAULT_TIMEOUT,
            max_output: DEFAULT_MAX_OUTPUT,
            line: None,
        }
    }

    pub fn is_built_in(&self) -> bool {
        BUILT_IN.contains(&self.id.as_str()) && self.kind.other_repository().is_none()
    }

    pub fn bounds(&self) -> Bounds {
        Bounds {
            timeout: self.timeout.0,
            max_output: self.max_output.0,
        }
    }

    /// The checks whose outcomes this one reads.
    pub fn awaits(&self) -> impl Iterator<Item = &String> {
        self.needs
            .iter()
            .chain(&self.confirms)
            .chain(self.kind.covered_by())
    }

    fn read(id: &str, table: &Table<'_>) -> Option<Self> {
        let owner: Option<String> = table.get("owner");
        if let Some(Err(refusal)) = owner.as_deref().map(check_name) {
            table.refuse("owner", refusal);
        }
        let kind = read_kind(id, table);
        let check = Self {
            owner: owner
                .or(kind.as_ref().map(|kind| kind.default_owner().to_owned()))
                .unwrap_or_default(),
            enabled: table.get("enabled").unwrap_or(true),
            layer: table.get("layer"),
            required: table.get("required").unwrap_or_default(),
            needs: table.get("needs").unwrap_or_default(),
            confirms: table.get("confirms").unwrap_or_default(),
            skip: table.get("skip"),
            timeout: table.get("timeout").unwrap_or(DEFAULT_TIMEOUT),
            max_output: table.get("max_output").unwrap_or(DEFAULT_MAX_OUTPUT),
            line: Some(table.line()),
            id: id.to_owned(),
            kind: kind?,
        };
        check.refuse_contradictions(table);
        Some(check)
    }

    fn refuse_contradictions(&self, table: &Table<'_>) {
        let refuse = |key, reason: &str, hint: &str| table.refuse(key, Refusal::new(reason, hint));
        if self.skip.is_some() && !self.required.is_empty() {
            refuse(
                "skip",
                "cannot stand beside `required`",
                "remove one of the two",
            );
        }
        if !self.confirms.is_empty() && (self.kind.is_stored() || self.kind.is_about_git()) {
            refuse(
                "confirms",
                "is for a check that looks at the live fact",
                "move it to that check",
            );
        }
        for key in ["skip", "needs"]
            .into_iter()
            .filter(|key| table.has(key) && self.kind.is_about_git())
        {
            refuse(
                key,
                "does not apply to a check about Git",
                "remove it; `enabled = false` turns the check off",
            );
        }
    }
}

fn read_kind(id: &str, table: &Table<'_>) -> Option<Kind> {
    let is_built_in = BUILT_IN.contains(&id);
    let name: Option<String> = match is_built_in {
        true => table.get("kind").or(Some(id.to_owned())),
        false => table.require("kind", "\"recorded\", or another kind"),
    };
    let name = name.map(|name| name.trim().to_lowercase());
    let known = kinds::READERS
        .iter()
        .find(|(kind, _)| Some(*kind) == name.as_deref());
    match (known, name) {
        (Some((kind, read)), _) if !is_built_in || *kind == id => return read(table),
        (Some(_), _) => {
            let reason = format!("must be \"{id}\", since that check is built in");
            table.refuse("kind", Refusal::new(reason, "give this check another name"));
        }
        (None, Some(name)) => {
            let names: Vec<_> = kinds::READERS.iter().map(|(kind, _)| *kind).collect();
            let reason = format!("cannot be \"{}\"", text::shorten(&name, 60));
            table.refuse("kind", Refusal::new(reason, text::suggest(&name, &names)));
        }
        (None, None) => {}
    }
    table.accept_all_keys();
    None
}

pub(super) fn built_in() -> Vec<Check> {
    [
        Kind::Admission { path: None },
        Kind::Budget { path: None },
        Kind::Hook,
    ]
    .map(|kind| Check::of_kind(kind.name(), kind))
    .into()
}

pub(super) fn read_all(root: &Table<'_>) -> Vec<Check> {
    let mut checks = built_in();
    // A check with a mistake of its own still exists for those that name it.
    let mut broken = Vec::new();
    let read = |id, table: &Table<'_>| {
        let check = Check::read(id, table);
        broken.extend(check.is_none().then_some(id));
        check
    };
    for declared in root.named_tables("checks", read) {
        match BUILT_IN.iter().position(|id| *id == declared.id) {
            Some(position) => checks[position] = declared,
            None => checks.push(declared),
        }
    }
    checks.retain(|check| check.enabled);
    if checks.len() > MAX_CHECKS {
        let reason = format!("holds more than the limit of {MAX_CHECKS} checks");
        root.refuse(
            "checks",
            Refusal::new(reason, "split them over several policies"),
        );
    } else {
        reference_problems(&checks, &broken).for_each(|problem| root.add_problem(problem));
    }
    checks
}

/// Checks that name one that does not exist, one of the wrong kind, or in the end themselves.
fn reference_problems<'c>(
    checks: &'c [Check],
    broken: &'c [&str],
) -> impl Iterator<Item = Problem> {
    let by_id: HashMap<_, _> = checks
        .iter()
        .map(|check| (check.id.as_str(), check))
        .collect();
    let ids: Vec<_> = checks.iter().map(|check| &check.id).collect();
    checks.iter().flat_map(move |check| {
        let mut found = Vec::new();
        for name in check
            .awaits()
            .filter(|name| !broken.contains(&name.as_str()))
            .take(MAX_CHECKS)
        {
            match by_id.get(name.as_str()) {
                None => {
                    let shown = text::shorten(name, 60);
                    found.push((
                        format!("names `{shown}`, which is not a check"),
                        text::suggest(name, &ids),
                    ));
                }
                Some(other) if check.confirms.contains(name) && !other.kind.is_stored() => found
                    .push((
                        format!("confirms `{name}`, which is neither recorded nor attested"),
                        "use `needs` to depend on another live check".to_owned(),
                    )),
                Some(_) => {}
            }
        }
        if let Some(cycle) = cycle_through(check, &by_id) {
            found.push((
                format!("is in a cycle: {}", cycle.join(" → ")),
                "remove one of these `needs`".to_owned(),
            ));
        }
        found.into_iter().map(|(what, hint)| Problem {
            line: check.line.unwrap_or(1),
            column: 1,
            message: format!("[checks.{}] {what}", check.id),
            hint,
        })
    })
}

fn cycle_through<'c>(start: &'c Check, by_id: &HashMap<&str, &'c Check>) -> Option<Vec<&'c str>> {
    let mut reached_from: HashMap<&str, &str> = HashMap::new();
    let mut pending = vec![start];
    while let Some(check) = pending.pop() {
        for next in check.awaits().filter_map(|id| by_id.get(id.as_str())) {
            if next.id == start.id {
                let back = std::iter::successors(Some(check.id.as_str()), |id| {
                    reached_from.get(id).copied()
                });
                let mut cycle: Vec<_> = [start.id.as_str()].into_iter().chain(back).collect();
                cycle.reverse();
                return Some(cycle);
            }
            if !reached_from.contains_key(next.id.as_str()) {
                reached_from.insert(&next.id, &check.id);
                pending.push(next);
            }
        }
    }
    None
}
