//! `hook agent`: a runtime's payload in, and its reply out.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{AgentArgs, piped_input};
use crate::cli::exit::{Failure, Status};
use crate::cli::flags::Shared;
use crate::cli::output;
use crate::commands::agent::notes::Notes;
use crate::commands::agent::payload::{Event, Payload};
use crate::commands::agent::reply::Reply;
use crate::commands::agent::{start, stop, tools};
use crate::git::{self, Repo};
use crate::origins::agent::Worktree;
use crate::report;

/// Its own errors go to stderr, which the agent does not see, and its exit status is always 0.
pub fn run(shared: &Shared, args: &AgentArgs) -> Result<Status, Failure> {
    let payload = Payload::read(piped_input("a hook's payload")?).map_err(Failure::wrong_call)?;
    let Some(reply) = answer(shared, args, &payload)? else {
        return Ok(Status::Clear);
    };
    if let Reply::Tell(text) = &reply {
        output::to_stderr(&format!("{text}\n"));
    }
    if let Some(json) = reply.json(payload.dialect(), payload.event_name()) {
        output::to_stdout(&report::json::render(&json));
    }
    Ok(Status::Clear)
}

fn answer(shared: &Shared, args: &AgentArgs, payload: &Payload) -> Result<Option<Reply>, Failure> {
    let (event, session) = (payload.event(), payload.session());
    let mut notes = Notes {
        folder: state_folder().map(|state| state.join("closeout").join("agents")),
    };
    match event {
        Event::Start | Event::Compacted | Event::Stop => {}
        Event::Prompt | Event::Tool
            if payload.can_follow_compaction() && start::take_pending_brief(session, &notes) => {}
        Event::Compacting => {
            start::owe(session, &notes).map_err(Failure::wrong_call)?;
            return Ok(None);
        }
        Event::Tool => {
            let limits = args.limits(shared)?;
            let copilot = folder_in("COPILOT_HOME").or_else(|| in_home(".copilot"));
            let Some(call) = payload
                .call(copilot.as_deref())
                .map_err(Failure::wrong_call)?
            else {
                return Ok(None);
            };
            let advice = tools::advise(&call, limits, &notes);
            return advice.map_err(|unread| Failure::wrong_call(unread.message()));
        }
        Event::Prompt | Event::Other => return Ok(None),
    }
    let Some(worktree) = worktree(shared, payload.folder())? else {
        return Ok(None);
    };
    notes.keep_out_of(&worktree.repo);
    match event {
        Event::Stop => stop::answer(&worktree, session, &notes),
        Event::Start => {
            stop::note_start(&worktree, session, &notes).and_then(|()| start::brief(&worktree))
        }
        _ => start::brief(&worktree),
    }
    .map_err(Failure::wrong_call)
}

/// `None` where the agent works in no worktree.
fn worktree(shared: &Shared, folder: Option<&Path>) -> Result<Option<Worktree>, Failure> {
    let mut request = shared.request();
    request.policy_file =
        (request.policy_file).map(|file| std::path::absolute(&file).unwrap_or(file));
    // A runtime may start its hooks in another folder than the agent's.
    if let Some(folder) = folder.filter(|_| shared.directory.is_none())
        && std::env::set_current_dir(folder).is_ok()
    {
        request.shell_folder = crate::cli::flags::shell_folder();
    }
    let repo = match Repo::discover() {
        Err(git::Error::NoRepository(_)) => return Ok(None),
        repo => repo?,
    };
    Ok((repo.worktree().is_some()).then(|| Worktree::new(Rc::new(repo), request)))
}

fn state_folder() -> Option<PathBuf> {
    folder_in("XDG_STATE_HOME")
        .or_else(|| folder_in("LOCALAPPDATA").filter(|_| cfg!(windows)))
        .or_else(|| in_home(".local/state"))
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    (std::env::var_os(variable).map(PathBuf::from)).filter(|folder| folder.is_absolute())
}

fn in_home(name: &str) -> Option<PathBuf> {
    let home = folder_in(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
    Some(home?.join(name))
}
