//! The command line: flags and the environment in, text and an exit status out.

mod agent_setup;
mod audit;
mod ci;
mod context;
mod evidence;
mod exit;
mod failures;
mod flags;
mod gate;
mod generate;
mod hook;
mod lfs;
mod lookup;
mod output;
mod overview;
mod pre_receive;
mod reach;
mod record;
mod report;
mod resume;
mod setup;
mod size;
mod spinner;
mod trust;
mod wrap;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::model::vocabulary::Named;
use exit::{Failure, Status};
use flags::Shared;
use reach::Flag;

/// A read-only gate for Git: is this healthy, and can it be pushed, merged or released now?
#[derive(Parser)]
#[command(
    name = "closeout",
    version,
    max_term_width = 100,
    after_help = "\
Example:
  closeout install    check every push from now on
  closeout            see where this worktree stands

Exit status: 0 nothing enforced blocks, 1 convergence blocks, 2 wrong call, 3 health blocks."
)]
struct Cli {
    #[command(flatten)]
    shared: Shared,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Diagnose. Exits non-zero only when health blocks (the default command)
    #[command(after_help = "Example:\n  closeout doctor --freshness probe")]
    Doctor,
    /// Enforce. Exits non-zero when either verdict blocks
    #[command(after_help = "Example:\n  closeout gate --stage release --target v1.2.0")]
    Gate(gate::Args),
    /// Run as a hook
    #[command(subcommand, after_help = "Example:\n  closeout hook pre-push \"$@\"")]
    Hook(hook::Hook),
    /// Write a commented policy that this repository passes today
    #[command(after_help = "Example:\n  closeout init --template strict")]
    Init(setup::InitArgs),
    /// Put the pre-push hook in. A hook that is already there keeps running
    #[command(
        after_help = "Example:\n  closeout install\n  closeout install --pre-commit\n  closeout install --server\n  closeout install --agent claude\n  closeout install --policy ~/policies/team.toml"
    )]
    Install(setup::InstallArgs),
    /// Take closeout's hooks out, and restore those that were there before
    #[command(after_help = "Example:\n  closeout uninstall")]
    Uninstall(setup::InstallArgs),
    /// The gate for the current GitHub Actions event or GitLab pipeline, with annotations
    #[command(after_help = "Example:\n  closeout ci --enforce convergence")]
    Ci(ci::Args),
    /// Show the policy's commands and approve them
    #[command(after_help = "Example:\n  closeout trust")]
    Trust(trust::Args),
    /// Run a check's declared command and keep the result as evidence
    #[command(after_help = "Example:\n  closeout record unit")]
    Record(record::Args),
    /// Carry records to a remote and back, through refs
    #[command(subcommand, after_help = "Example:\n  closeout evidence push")]
    Evidence(evidence::Evidence),
    /// Run the rules over the whole tree and all of history
    #[command(after_help = "Example:\n  closeout audit")]
    Audit(audit::Args),
    /// Show what exists only here, and what is safe to delete, in every repository below a folder
    #[command(after_help = "Example:\n  closeout overview ~/code")]
    Overview(overview::Args),
    /// Show where the weight is, in the tree and in history
    #[command(after_help = "Example:\n  closeout size --format html > size.html")]
    Size(size::Args),
    /// Show which tool keeps failing in an event log
    #[command(after_help = "Example:\n  closeout failures ~/.claude/projects/my-app")]
    Failures(failures::Args),
    /// Hold a hand-over file's claims against present evidence
    #[command(after_help = "Example:\n  closeout resume TASK.toml")]
    Resume(resume::Args),
    /// List owners' documents by their metadata
    #[command(after_help = "Example:\n  closeout context --owner web")]
    Context(context::Args),
    /// Merge saved receipts and render them. Exits as gate does
    #[command(after_help = "Example:\n  closeout report receipts/*.json --format markdown")]
    Report(report::Args),
    /// List the checks, with their owners
    #[command(after_help = "Example:\n  closeout checks --owner git")]
    Checks,
    /// Explain a finding code, or list them all
    #[command(after_help = "Example:\n  closeout explain file_too_large")]
    Explain(lookup::ExplainArgs),
    /// Print the JSON Schema of a policy, a receipt, a provider's reply or a task file
    #[command(after_help = "Example:\n  closeout schema policy > closeout.schema.json")]
    Schema(generate::SchemaArgs),
    /// Print a script that completes closeout's commands in a shell
    #[command(
        after_help = "Example:\n  closeout completions bash > ~/.local/share/bash-completion/completions/closeout"
    )]
    Completions(generate::CompletionsArgs),
    /// Print the man page, or write them all
    #[command(after_help = "Example:\n  closeout man --into ~/.local/share/man/man1")]
    Man(generate::ManArgs),
}

impl Command {
    /// The shared flags that act on this command, but not with the rest of this call.
    fn idle_flags(&self, shared: &Shared) -> &'static [Flag] {
        // Where no check runs, a target only says whose policy to read.
        let counts_failures = matches!(self, Self::Failures(_) | Self::Hook(hook::Hook::Agent(_)));
        let only_reads_policy = counts_failures || matches!(self, Self::Checks | Self::Trust(_));
        match self {
            Self::Init(args) => args.idle_flags(),
            Self::Trust(args) if args.revoke => Flag::ALL,
            _ if only_reads_policy && shared.policy.is_some() => &[Flag::Target],
            _ if counts_failures && shared.check.is_empty() => &[Flag::Target],
            _ if only_reads_policy && !reach::finds_target(shared) => &[Flag::Target],
            _ => &[],
        }
    }
}

/// The gate at stage push, on the arguments and input that git gives a pre-push hook.
#[derive(Parser)]
#[command(name = "closeout-pre-push", version, max_term_width = 100)]
#[command(after_help = "Example, in a pre-push hook:\n  closeout-pre-push \"$@\"")]
struct PrePushCli {
    #[command(flatten)]
    shared: Shared,
    #[command(flatten)]
    args: hook::PrePushArgs,
}

pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    let is_agent_hook = words
        .windows(2)
        .any(|pair| pair[0] == "hook" && pair[1] == "agent");
    let status = run_command();
    // An agent takes exit status 2 as a refusal, so even a wrong flag must not produce it.
    if is_agent_hook {
        ExitCode::SUCCESS
    } else {
        status
    }
}

fn run_command() -> ExitCode {
    exit::guard(|| {
        let matches = Cli::command().try_get_matches()?;
        let Cli {
            mut shared,
            command,
        } = Cli::from_arg_matches(&matches)?;
        enter(shared.directory.as_ref())?;
        let levels = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
        let name = levels.map(|(name, _)| name).collect::<Vec<_>>().join(" ");
        if let Some(command) = &command {
            let idle = command.idle_flags(&shared);
            reach::drop_idle_flags(&mut shared, &name, idle);
        }
        match command.unwrap_or(Command::Doctor) {
            Command::Doctor => gate::doctor(&shared),
            Command::Gate(args) => gate::gate(&shared, &args),
            Command::Hook(hook) => hook::run(&shared, hook),
            Command::Init(args) => setup::init(&shared, &args),
            Command::Install(args) => setup::install(&shared, &args),
            Command::Uninstall(args) => setup::uninstall(&args),
            Command::Evidence(evidence) => evidence::run(&shared, &evidence),
            Command::Audit(args) => audit::run(&shared, &args),
            Command::Overview(args) => overview::run(&shared, &args),
            Command::Ci(args) => ci::run(&shared, &args),
            Command::Trust(args) => trust::run(&shared, &args),
            Command::Record(args) => record::run(&shared, &args),
            Command::Size(args) => size::run(&shared, &args),
            Command::Failures(args) => failures::run(&shared, &args),
            Command::Resume(args) => resume::run(&shared, &args),
            Command::Context(args) => context::run(&shared, &args),
            Command::Report(args) => report::run(&shared, &args),
            Command::Schema(args) => generate::schema(&args),
            Command::Completions(args) => generate::completions(&args),
            Command::Man(args) => generate::man(&args),
            Command::Checks => lookup::checks(&shared),
            Command::Explain(args) => lookup::explain(&shared, &args),
        }
    })
}

pub fn pre_push_main() -> ExitCode {
    exit::guard(|| {
        if let Some(args) = hook::PrePushArgs::of_shim() {
            return hook::pre_push(&Shared::unflagged(), args);
        }
        let PrePushCli { mut shared, args } = PrePushCli::try_parse()?;
        enter(shared.directory.as_ref())?;
        reach::drop_idle_flags(&mut shared, reach::PRE_PUSH, &[]);
        hook::pre_push(&shared, args)
    })
}

/// As with git, every other path is then relative to this folder.
fn enter(directory: Option<&PathBuf>) -> Result<(), Failure> {
    let Some(directory) = directory else {
        return Ok(());
    };
    std::env::set_current_dir(directory).map_err(|error| {
        let folder = crate::support::text::plain(&directory.to_string_lossy());
        Failure::new(
            Status::WrongCall,
            format!("cannot enter {folder}: {error}; check the folder given to -C"),
        )
    })
}
