//! Which shared flags act on which command. A run says so when it is given one that does not.

use super::exit::Failure;
use super::flags::Shared;
use super::output;
use crate::git::Repo;
use crate::model::vocabulary::Named;
use crate::report;

/// The shared flags by their long names. `-C` acts on every command.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Flag {
    Policy,
    Owner,
    Check,
    Stage,
    Target,
    AllWorktrees,
    Base,
    Freshness,
    Format,
    TrustCommands,
    EvidenceDir,
    Item,
}

impl Named for Flag {}

use Flag::*;

struct Reach {
    command: &'static str,
    acts: &'static [Flag],
    /// The command calls these a wrong call, and says why, unless they ask for what it does anyway.
    refuses: &'static [Flag],
}

const fn row(command: &'static str, acts: &'static [Flag], refuses: &'static [Flag]) -> Reach {
    Reach {
        command,
        acts,
        refuses,
    }
}

/// A flag that a row does not name has no effect on that command.
#[rustfmt::skip]
const TABLE: &[Reach] = &[
    row("doctor", Flag::ALL, &[]),
    row("gate", Flag::ALL, &[]),
    row("hook pre-push", &[Policy, Owner, Check, Base, Freshness, Format, TrustCommands, EvidenceDir, Item], &[Stage, Target, AllWorktrees]),
    row("hook pre-receive", &[Policy, Format], &[]),
    row("hook agent", &[Policy, Check, Target], &[]),
    row("hook pre-commit", &[Policy, Format], &[]),
    row("audit", &[Policy, Target, Format], &[]),
    row("overview", &[Policy, Base, Freshness, Format], &[]),
    row("evidence push", &[EvidenceDir], &[]),
    row("evidence fetch", &[], &[]),
    row("init", &[Policy, Base], &[]),
    row("install", &[Policy], &[]),
    row("uninstall", &[], &[]),
    row("ci", &[Policy, Owner, Check, Stage, Base, Freshness, Format, TrustCommands, EvidenceDir, Item], &[Target, AllWorktrees]),
    row("trust", &[Policy, Owner, Check, Target], &[]),
    row("record", &[Policy, Target, EvidenceDir], &[AllWorktrees, Format]),
    row("size", &[Policy, Target, Base, Format], &[]),
    row("failures", &[Policy, Check, Target, Format], &[]),
    row("resume", &[Policy, Owner, Check, Stage, Target, Base, Freshness, Format, TrustCommands, EvidenceDir, Item], &[AllWorktrees]),
    row("context", &[Policy, Owner, Format], &[Check, Target, AllWorktrees]),
    row("report", &[Stage, Format], &[Owner, Check]),
    row("checks", &[Policy, Owner, Check, Target, Format], &[]),
    row("explain", &[Format], &[]),
    row("schema", &[], &[]),
    row("completions", &[], &[]),
    row("man", &[], &[]),
];

pub fn formats(command: &str) -> &'static [report::Format] {
    use report::Format::{Html, Json, Markdown, Text};
    match command {
        "checks" | "context" | "failures" | "overview" => &[Text, Json],
        "explain" => &[Text, Json, Markdown],
        "size" => &[Text, Json, Html],
        "record" => &[Text],
        _ => report::RECEIPT_FORMATS,
    }
}

pub fn check_format(shared: &Shared, command: &str) -> Result<(), Failure> {
    if formats(command).contains(&shared.format) {
        return Ok(());
    }
    let names = Vec::from_iter(formats(command).iter().map(|format| format.name()));
    Err(Failure::wrong_call(format!(
        "this command has no format {}; use one of: {}",
        shared.format,
        names.join(", ")
    )))
}

pub fn acts_on(flag: Flag, command: &str) -> bool {
    (TABLE.iter()).any(|reach| reach.command == command && reach.acts.contains(&flag))
}

/// Names the given flags that have no effect on `command`, and drops them so that it is true.
/// `idle` are those that the rest of this call leaves with nothing to do.
pub fn drop_idle_flags(shared: &mut Shared, command: &str, idle: &[Flag]) {
    let reach = TABLE.iter().find(|reach| reach.command == command);
    let is_read = |flag: &Flag| {
        reach.is_some_and(|reach| reach.acts.contains(flag) || reach.refuses.contains(flag))
    };
    let dropped = Flag::ALL
        .iter()
        .filter(|flag| !is_read(flag) || idle.contains(flag))
        .filter(|flag| take(shared, **flag));
    say_idle(
        dropped.map(|flag| flag.name()),
        &format!("on `{command}` here"),
    );
}

/// Whether `--target`, if given, names a commit. It says so when not.
pub fn finds_target(shared: &Shared) -> bool {
    let Some(target) = &shared.target else {
        return true;
    };
    let found = Repo::discover().and_then(|repo| repo.refs().resolve(target));
    found
        .inspect_err(|error| output::say(&error.to_string()))
        .is_ok()
}

pub fn say_idle<'a>(flags: impl IntoIterator<Item = &'a str>, circumstance: &str) {
    let flags: Vec<_> = flags.into_iter().map(|flag| format!("--{flag}")).collect();
    let verb = match flags.len() {
        0 => return,
        1 => "has",
        _ => "have",
    };
    output::say(&format!(
        "{} {verb} no effect {circumstance}",
        flags.join(", ")
    ));
}

/// Unsets a flag, and tells whether it was given.
fn take(shared: &mut Shared, flag: Flag) -> bool {
    use std::mem::{replace, take};
    match flag {
        Policy => shared.policy.take().is_some(),
        Owner => !take(&mut shared.owner).is_empty(),
        Check => !take(&mut shared.check).is_empty(),
        Stage => shared.stage.take().is_some(),
        Target => shared.target.take().is_some(),
        AllWorktrees => take(&mut shared.all_worktrees),
        Base => shared.base.take().is_some(),
        Freshness => shared.freshness.take().is_some(),
        Format => replace(&mut shared.format, report::Format::Text) != report::Format::Text,
        TrustCommands => take(&mut shared.trust_commands),
        EvidenceDir => shared.evidence_dir.take().is_some(),
        // It stays, because a scope with no supply check is a wrong call wherever one is planned.
        Item => shared.item.is_some(),
    }
}
