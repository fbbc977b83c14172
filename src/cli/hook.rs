//! The commands that other programs call as hooks.

use std::ffi::OsString;
use std::io::IsTerminal;

use clap::CommandFactory;

use super::exit::{Enforce, Failure, Status};
use super::flags::Shared;
use super::{PrePushCli, failures, lfs, output, spinner};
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
    let (push, remote_and_url, input) = match (args.remote, args.url) {
        (Some(_), Some(_)) if std::io::stdin().is_terminal() => return Err(usage()),
        (Some(remote), Some(url)) => {
            let text = |argument: &OsString| argument.to_string_lossy().into_owned();
            let input = protocol::read_input(std::io::stdin().lock())?;
            let push = protocol::parse_push(text(&remote), text(&url), &input)?;
            (push, [remote, url], input)
        }
        _ => {
            let push = match push_from_manager() {
                Err(protocol::Error::NoRemote) if std::io::stdin().is_terminal() => {
                    return Err(usage());
                }
                push => push?,
            };
            let remote_and_url = [&push.remote, &push.url].map(OsString::from);
            let input = protocol::input_of(&push);
            (push, remote_and_url, input)
        }
    };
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
    match (
        Status::of(&receipt, Enforce::Both, args.strict),
        request.push(),
    ) {
        // Nothing is uploaded for a push that is about to be stopped.
        (Status::Clear, Some(push)) if output::lost().is_none() => {
            lfs::upload(push, &remote_and_url, &input)
        }
        (status, _) => Ok(status),
    }
}

impl From<protocol::Error> for Failure {
    fn from(error: protocol::Error) -> Self {
        Self::wrong_call(error)
    }
}

fn usage() -> Failure {
    Failure::wrong_call(format!(
        "this is a hook: git runs it during a push, and writes the pushed refs to its input\n\
         {}\n\
         to judge a push by hand: closeout gate --stage push",
        PrePushCli::command().render_usage()
    ))
}

fn push_from_manager() -> Result<Push, protocol::Error> {
    let repo = Repo::discover().ok();
    protocol::push_from_manager(
        |name| std::env::var(name).ok(),
        |revision| Some(repo.as_ref()?.resolve(revision).ok()?.0),
        |remote, name| {
            let branch = name.strip_prefix("refs/heads/")?;
            repo.as_ref()?
                .find_ref(&repo.as_ref()?.tracking_ref(remote, branch))
                .ok()?
        },
    )
}
