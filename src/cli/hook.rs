//! The commands that other programs call as hooks.

use std::ffi::OsString;

use super::exit::{Enforce, Failure, Status};
use super::flags::Shared;
use super::{failures, output, spinner};
use crate::engine;
use crate::git::Repo;
use crate::hook::protocol;
use crate::report::{self, Format};
use crate::request::{Push, Request, Subject};
use crate::vocabulary::Stage;

#[derive(clap::Subcommand)]
pub enum Hook {
    /// The gate at stage push, on git's arguments and input
    #[command(after_help = "Example, in a pre-push hook:\n  closeout hook pre-push \"$@\"")]
    PrePush(PrePushArgs),
    /// Advise a coding agent when one of its tools keeps failing. It never blocks
    #[command(after_help = "Example, as a PostToolUseFailure hook:\n  closeout hook agent")]
    Agent(failures::AgentArgs),
}

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct PrePushArgs {
    /// The remote's name
    remote: Option<OsString>,
    /// The remote's URL
    url: Option<OsString>,
    /// Count warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(shared: &Shared, hook: Hook) -> Result<Status, Failure> {
    match hook {
        Hook::PrePush(args) => pre_push(shared, args),
        Hook::Agent(args) => failures::agent_hook(shared, &args),
    }
}

pub fn pre_push(shared: &Shared, args: PrePushArgs) -> Result<Status, Failure> {
    if shared.target.is_some()
        || shared.all_worktrees
        || shared.stage.is_some_and(|stage| stage != Stage::Push)
    {
        return Err(Failure::wrong_call(
            "the hook judges what git pushes; drop --target, --all-worktrees and --stage",
        ));
    }
    let text = |argument: OsString| argument.to_string_lossy().into_owned();
    let push = match (args.remote, args.url) {
        (Some(remote), Some(url)) => {
            protocol::read_push(text(remote), text(url), std::io::stdin().lock())
        }
        _ => push_from_manager(),
    };
    let push = push.map_err(Failure::wrong_call)?;
    let is_first_ref_only = push.is_first_ref_only;
    let request = Request {
        stage: Stage::Push,
        subject: Subject::Push(push),
        ..shared.request()
    };
    let format = shared.format_among(report::RECEIPT_FORMATS)?;
    let receipt = spinner::showing(&request.progress, || engine::run(&request))?;
    // stdout belongs to `git push --porcelain`, unless the caller asked for a document.
    match format {
        Format::Text => output::to_stderr(&output::fitted(
            report::render(&receipt, format),
            format,
            output::Stream::Stderr,
        )),
        format => output::print_receipt(&receipt, format),
    }
    if is_first_ref_only {
        output::say("this hook manager reveals only one ref of a push; any others were not judged");
    }
    Ok(Status::of(&receipt, Enforce::Both, args.strict))
}

fn push_from_manager() -> Result<Push, protocol::Error> {
    let repo = Repo::discover().ok();
    protocol::push_from_manager(
        |name| std::env::var(name).ok(),
        |revision| Some(repo.as_ref()?.resolve(revision).ok()?.0),
        |remote, name| {
            let branch = name.strip_prefix("refs/heads/")?;
            repo.as_ref()?
                .find_ref(&format!("refs/remotes/{remote}/{branch}"))
                .ok()?
        },
    )
}
