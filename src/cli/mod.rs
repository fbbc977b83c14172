//! The command line: flags and the environment in, text and an exit status out.

mod exit;
mod flags;
mod gate;
mod hook;
mod lookup;
mod output;
mod setup;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use exit::{Failure, Status};
use flags::Shared;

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
    #[command(after_help = "Example:\n  closeout install")]
    Install,
    /// Take the pre-push hook out, and restore the one that was there before
    #[command(after_help = "Example:\n  closeout uninstall")]
    Uninstall,
    /// List the checks, with their owners
    #[command(after_help = "Example:\n  closeout checks --owner git")]
    Checks,
    /// Explain a finding code, or list them all
    #[command(after_help = "Example:\n  closeout explain file_too_large")]
    Explain(lookup::ExplainArgs),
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
    exit::guard(|| {
        let Cli { shared, command } = Cli::try_parse()?;
        enter(shared.directory.as_ref())?;
        match command.unwrap_or(Command::Doctor) {
            Command::Doctor => gate::doctor(&shared),
            Command::Gate(args) => gate::gate(&shared, &args),
            Command::Hook(hook) => hook::run(&shared, hook),
            Command::Init(args) => setup::init(&shared, &args),
            Command::Install => setup::install(),
            Command::Uninstall => setup::uninstall(),
            Command::Checks => lookup::checks(&shared),
            Command::Explain(args) => lookup::explain(&shared, &args),
        }
    })
}

pub fn pre_push_main() -> ExitCode {
    exit::guard(|| {
        let PrePushCli { shared, args } = PrePushCli::try_parse()?;
        enter(shared.directory.as_ref())?;
        hook::pre_push(&shared, args)
    })
}

/// As with git, every other path is then relative to this folder.
fn enter(directory: Option<&PathBuf>) -> Result<(), Failure> {
    let Some(directory) = directory else {
        return Ok(());
    };
    std::env::set_current_dir(directory).map_err(|error| {
        let folder = crate::text::plain(&directory.to_string_lossy());
        Failure::new(
            Status::WrongCall,
            format!("cannot enter {folder}: {error}; check the folder given to -C"),
        )
    })
}
