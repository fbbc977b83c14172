//! Tells the agent its task when a session starts and after its context is compacted. The text
//! comes from the task file and the checks, so that the agent need not rely on its own summary.

use std::io;

use super::notes::Notes;
use super::open_work::{Error, OpenWork, listed, tasks_in};
use super::reply::Reply;
use crate::engine;
use crate::model::codes::Code;
use crate::model::vocabulary::Outcome;
use crate::origins::agent::Worktree;
use crate::revision::Candidate;
use crate::tasks::task_state::TaskState;
use crate::tasks::{BranchState, Direction};

/// Remembers that the reply to the session's next event must repeat the task.
pub fn mark_brief_pending(session: &str, notes: &Notes) -> io::Result<()> {
    notes.open::<()>(&pending_brief_key(session)).map(drop)
}

pub fn take_pending_brief(session: &str, notes: &Notes) -> bool {
    notes.take(&pending_brief_key(session))
}

fn pending_brief_key(session: &str) -> [&[u8]; 2] {
    [b"brief", session.as_bytes()]
}

/// A summary of the worktree's tasks, or `None` if it has none.
pub fn brief(worktree: &Worktree) -> Result<Option<Reply>, Error> {
    if worktree.tasks.is_empty() {
        return Ok(None);
    }
    let receipt = worktree
        .evidence()
        .map(|run| engine::run(&run))
        .transpose()?;
    let mut tasks = Vec::from_iter(receipt.iter().flat_map(tasks_in).map(|(_, task)| task));
    // If the claims could not be checked, still tell the agent the goal.
    if tasks.is_empty() {
        let directions = worktree
            .tasks
            .iter()
            .filter_map(|content| Direction::read(content));
        tasks.extend(directions.map(TaskState::unchecked));
    }
    for claim in tasks.iter_mut().flat_map(|task| &mut task.claims) {
        for evidence in &mut claim.work.evidence {
            if evidence.outcome == Outcome::Pass && worktree.awaiting_live.contains(&evidence.check)
            {
                evidence.outcome = Outcome::Unknown;
            }
        }
        claim.status = claim.work.status();
    }
    if let Some(last) = tasks.last_mut() {
        last.branch = BranchState::of(&Candidate::of_worktree(worktree.repo.clone())).ok();
    }
    let mut text: String = tasks.iter().map(TaskState::brief).collect();
    let mut work = OpenWork::default();
    receipt
        .iter()
        .for_each(|receipt| work.add(worktree, receipt));
    work.holding
        .retain(|finding| finding.known_code() == Some(Code::TaskInvalid));
    let mut unconfirmed = work.remarks;
    unconfirmed.retain(|finding| finding.known_code() == Some(Code::DirectionChanged));
    if !unconfirmed.is_empty() {
        text += &format!(
            "These edits may not be the user's:\n{}\n",
            listed(&unconfirmed)
        );
    }
    text += &if work.holding.is_empty() {
        "For all of it, with the live checks: closeout resume".to_owned()
    } else {
        format!("closeout cannot judge the task:\n{}", listed(&work.holding))
    };
    Ok(Some(Reply::Context(text)))
}
