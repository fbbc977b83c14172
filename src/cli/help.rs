//! The command line as help, man pages and completions show it: commands in groups, and under each
//! only the flags that act on it. A normal run builds none of this.

use clap::builder::{PossibleValue, Resettable};
use clap::error::ErrorKind;
use clap::{Arg, Command, CommandFactory};

use super::Cli;
use super::reach::{self, Flag};
use crate::model::vocabulary::Named;
use crate::report::Format;

#[rustfmt::skip]
const GROUPS: &[(&str, &[&str])] = &[
    ("Set up a repository", &["install", "uninstall", "init", "trust"]),
    ("Check a push, a merge or a release", &["doctor", "gate", "ci", "report", "hook"]),
    ("See what is already there", &["audit", "size", "overview"]),
    ("Keep test results as evidence", &["record", "evidence"]),
    ("Work with coding agents", &["resume", "context", "failures"]),
    ("Look things up", &["explain", "checks", "schema", "completions", "man"]),
];

/// What a shared flag does on the commands where that is not what it does on `gate`.
#[rustfmt::skip]
const MEANINGS: &[(Flag, &[&str], &str)] = &[
    (Flag::Policy, &["init"], "Write the policy to this file [default: .closeout.toml]"),
    (Flag::Policy, &["install"], "Have the hook judge by this file; on a server, as a floor"),
    (Flag::Policy, &["hook pre-receive"], "A floor: every push must pass this policy too"),
    (Flag::Policy, &["failures", "hook agent"], "Take the thresholds from this policy"),
    (Flag::Check, &["failures", "hook agent"], "Take the thresholds from this tool_failures check"),
    (Flag::Owner, &["checks", "trust"], "Only these owners' checks"),
    (Flag::Owner, &["context"], "Only these owners' documents"),
    (Flag::Check, &["checks", "trust"], "Only these checks"),
    (Flag::Stage, &["ci"], "How the target is to be closed out [default: the event's]"),
    (Flag::Stage, &["report"], "Refuse receipts of another stage"),
    (Flag::Target, &["checks", "trust", "failures", "hook agent"], "Read this revision's policy"),
    (Flag::Target, &["audit"], "Only this revision's history and tree [default: all refs]"),
    (Flag::Target, &["record"], "The tag for {tag}, where several point at HEAD"),
    (Flag::Target, &["size"], "Measure what this revision reaches"),
    (Flag::Base, &["size"], "Measure only what was added since this revision"),
    (Flag::Freshness, &["overview"], "probe and live ask the remotes, and fetch nothing [default: cached]"),
    (Flag::EvidenceDir, &["evidence push"], "Push the records in this folder [default: the clone's own]"),
];

/// What becomes of a shared flag under a command that it does not act on.
#[derive(Clone, Copy, PartialEq)]
pub enum Idle {
    /// It still parses, as it must before `--help`.
    Hidden,
    /// For completion scripts, which would offer a hidden flag.
    Absent,
}

pub fn closeout(idle: Idle) -> Command {
    let root = Cli::command();
    let shared = shared_flags(&root);
    let list = grouped_commands(&root);
    root.mut_args(|flag| fit(flag, "doctor"))
        .mut_subcommands(|command| with_flags(command, "", &shared, idle))
        .help_template(format!(
            "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{{options}}{{after-help}}"
        ))
}

/// For the launcher's man page. It takes the flags of the subcommand that it runs.
pub fn pre_push() -> Command {
    let root = closeout(Idle::Absent);
    let hook = root.find_subcommand("hook");
    let pre_push = hook.and_then(|hook| hook.find_subcommand("pre-push"));
    (pre_push.cloned().unwrap_or_default())
        .name("closeout-pre-push")
        .version(env!("CARGO_PKG_VERSION"))
}

/// Where clap has answered with help, the help that `shown` gives for the same call.
pub fn reworded(answer: clap::Error, shown: fn() -> Command) -> clap::Error {
    let kind = answer.kind();
    if !matches!(
        kind,
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
    ) {
        return answer;
    }
    let help = shown().try_get_matches().err();
    help.filter(|help| help.kind() == kind).unwrap_or(answer)
}

fn shared_flags(root: &Command) -> Vec<Arg> {
    let flags = root.get_arguments().filter(|flag| flag.is_global_set());
    flags.cloned().collect()
}

fn with_flags(command: Command, parent: &str, shared: &[Arg], idle: Idle) -> Command {
    let path = format!("{parent} {}", command.get_name());
    let path = path.trim_start();
    let flags = shared.iter().map(|flag| fit(flag.clone(), path));
    command
        .args(flags.filter(|flag| idle == Idle::Hidden || !flag.is_hide_set()))
        .mut_subcommands(|inner| with_flags(inner, path, shared, idle))
}

/// A flag as `command` shows it. It is no longer global, so that each command has its own copy.
fn fit(arg: Arg, command: &str) -> Arg {
    let flag = arg.get_long().and_then(Flag::from_name);
    let arg = arg.global(false);
    let Some(flag) = flag else {
        return arg;
    };
    // The flag that it conflicts with may be absent.
    let arg = arg
        .conflicts_with(Resettable::Reset)
        .hide(!reach::acts_on(flag, command));
    if flag == Flag::Format {
        let value = |format: &Format| {
            PossibleValue::new(format.name()).hide(!reach::formats(command).contains(format))
        };
        return arg.value_parser(Format::ALL.iter().map(value).collect::<Vec<_>>());
    }
    let mut meanings = MEANINGS.iter();
    match meanings.find(|(of, commands, _)| *of == flag && commands.contains(&command)) {
        Some((_, _, meaning)) => arg.help(*meaning),
        None => arg,
    }
}

/// The groups, and then the heading of the options.
fn grouped_commands(root: &Command) -> String {
    let styles = root.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let names = root.get_subcommands().map(Command::get_name);
    let width = names.map(str::len).max().unwrap_or_default();
    let mut text = String::new();
    for (purpose, names) in GROUPS {
        text += &format!("{header}{purpose}:{header:#}\n");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about());
            let about = about.map(ToString::to_string).unwrap_or_default();
            text += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
        }
        text.push('\n');
    }
    text + &format!("{header}Options:{header:#}\n")
}
