//! Handles a coding agent's attempt to stop. The agent is sent back to work (a "hold") while its
//! work is not shown to be done, but at most `MAX_HOLDS` times for the same state and findings.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::notes::{Note, Notes, digest};
use super::open_work::{Error, OpenWork, base_of, listed};
use super::reply::Reply;
use crate::checks::Policy;
use crate::engine::{self, Run};
use crate::git::ObjectId;
use crate::model::codes::Code;
use crate::model::receipt::Finding;
use crate::model::vocabulary::Stage;
use crate::origins::agent::Worktree;

const MAX_HOLDS: usize = 2;
const MAX_STATES_KEPT: usize = 64;

/// What is remembered about one agent session in one worktree.
#[derive(Default, Serialize, Deserialize)]
struct StopSession {
    start: Option<Start>,
    /// The state of the work when the agent was last allowed to stop.
    settled: Option<WorkState>,
    /// A digest of the state and findings for each time that the agent was sent back, oldest first.
    holds: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Start {
    state: WorkState,
    head: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct WorkState {
    tree: String,
    /// A digest of the task files. Git may ignore them, in which case they are not part of `tree`.
    tasks: String,
    /// A digest of the state of the files that Git was told to overlook, since evidence may depend
    /// on them.
    hidden: String,
}

impl WorkState {
    fn of(worktree: &Worktree) -> Result<Self, Error> {
        let commit = worktree.candidate.object.clone()?.map(|(id, _)| id);
        let tree = commit
            .map(|id| worktree.repo.history().tree_of(id))
            .transpose()?;
        Ok(Self {
            tree: tree.map(|id| id.to_string()).unwrap_or_default(),
            tasks: digest(&Vec::from_iter(worktree.tasks.iter().map(Vec::as_slice))),
            hidden: digest(&[worktree
                .repo
                .working_tree()
                .stamp_of_hidden_files()?
                .as_bytes()]),
        })
    }
}

fn open(worktree: &Worktree, session: &str, notes: &Notes) -> io::Result<Note<StopSession>> {
    let root = worktree.repo.root().canonicalize()?;
    notes.open(&[
        b"stops",
        session.as_bytes(),
        root.as_os_str().as_encoded_bytes(),
    ])
}

/// Records the state in which a session starts, so that the agent is not sent back for problems
/// that were already there. A resumed session keeps its first record.
pub fn note_start(worktree: &Worktree, session: &str, notes: &Notes) -> Result<(), Error> {
    if worktree.is_blank()? {
        return Ok(());
    }
    let head = worktree.repo.refs().find_ref("HEAD")?;
    if let Ok(mut note) = open(worktree, session, notes)
        && (note.value.start.is_none() && note.value.holds.is_empty() || session.is_empty())
    {
        note.value.start = Some(Start {
            state: WorkState::of(worktree)?,
            head: head.map(|id| id.to_string()),
        });
        // A failure to save is tolerated. Without the record, the work is compared only with the
        // base.
        let _ = note.save();
    }
    Ok(())
}

/// Decides what to reply when the agent wants to stop. `None` lets it stop without a message.
pub fn answer(worktree: &Worktree, session: &str, notes: &Notes) -> Result<Option<Reply>, Error> {
    if worktree.is_blank()? {
        return Ok(None);
    }
    let (state, note) = (WorkState::of(worktree)?, open(worktree, session, notes));
    let known = note.as_ref().ok().map(|note| &note.value);
    let start = known.and_then(|known| known.start.as_ref());
    if start.is_some_and(|start| start.state == state)
        || known.is_some_and(|known| known.settled.as_ref() == Some(&state))
    {
        return Ok(None);
    }
    let work = find_open_work(worktree, &state, start)?;
    let lost_task =
        start.is_some_and(|start| start.state.tasks != state.tasks) && worktree.tasks.is_empty();
    let holds = note.and_then(|mut note| {
        let holds = note.value.count(state, &work);
        note.save().map(|()| holds)
    });
    let lead = match holds {
        _ if work.holding.is_empty() && work.remarks.is_empty() && !lost_task => return Ok(None),
        _ if work.holding.is_empty() => "nothing holds the agent, but see this".to_owned(),
        Ok(Some(number)) => {
            let close = match number {
                MAX_HOLDS => {
                    "You will not be held again for this. Settle it, or tell the user plainly what is still open."
                }
                _ => {
                    "Settle this before you finish. If you cannot, or the user asked for it, say so."
                }
            };
            let list = [&[listed(&work.holding)], &work.advice[..]]
                .concat()
                .join("\n");
            let reason = format!("closeout: this work is not shown to be done.\n{list}\n{close}");
            return Ok(Some(Reply::Hold(reason)));
        }
        Ok(None) => "the agent has stopped, and this is still open".to_owned(),
        Err(error) => format!(
            "the agent was not held, because the count of holds cannot be kept ({error}; set XDG_STATE_HOME to a writable folder). This is still open"
        ),
    };
    let lost = lost_task.then_some("- the task file that this session started with is gone\n");
    let list =
        lost.unwrap_or_default().to_owned() + &listed(work.holding.iter().chain(&work.remarks));
    Ok(Some(Reply::Tell(format!(
        "closeout: {lead}:\n{}",
        list.trim_end()
    ))))
}

impl StopSession {
    /// Counts another hold for this state and these findings, and returns its number. Returns
    /// `None` if the agent may stop.
    fn count(&mut self, state: WorkState, work: &OpenWork) -> Option<usize> {
        let causes = work
            .holding
            .iter()
            .flat_map(|finding| [&finding.check, &finding.code]);
        let parts = [&state.tree, &state.tasks, &state.hidden]
            .into_iter()
            .chain(causes);
        let key = digest(&Vec::from_iter(parts.map(String::as_bytes)));
        let earlier = self.holds.iter().filter(|held| **held == key).count();
        if work.holding.is_empty() || earlier >= MAX_HOLDS {
            self.settled = Some(state);
            return None;
        }
        self.holds.push(key);
        self.holds
            .drain(..self.holds.len().saturating_sub(MAX_STATES_KEPT));
        Some(earlier + 1)
    }
}

fn find_open_work(
    worktree: &Worktree,
    state: &WorkState,
    start: Option<&Start>,
) -> Result<OpenWork, Error> {
    let (repo, mut work) = (&worktree.repo, OpenWork::default());
    let mut run = worktree.rules(None);
    let mut rules = engine::run(&run)?;
    let (head, mut base) = (repo.refs().find_ref("HEAD")?, base_of(&rules));
    // An invalid policy runs no checks and gives no base, so find the base with the default policy.
    if rules.checks.is_empty() {
        let by_default = run.clone().about_git_under(Arc::new(Policy::defaults()));
        base = base_of(&engine::run(&by_default)?);
    }
    let is_in_base = match head.zip(base) {
        Some((head, base)) => repo.history().is_reachable(head, &[base])?,
        None => true,
    };
    if is_in_base && let Some(head) = head {
        // The base already contains HEAD. Commits that the session made on the base still count as
        // its work, but commits that it pulled do not.
        let first_head = start.and_then(|start| start.head.as_ref()?.parse::<ObjectId>().ok());
        let own_since = first_head.filter(|first| {
            *first != head
                && repo
                    .history()
                    .is_reachable(*first, &[head])
                    .unwrap_or(false)
                && repo.refs().head_was_committed_here().unwrap_or(false)
        });
        let is_clean = worktree.candidate.commit() == Some(head);
        let differs_outside_git = start.is_some_and(|start| start.state.tree == state.tree);
        if is_clean && own_since.is_none() && !differs_outside_git {
            return Ok(work);
        }
        if own_since.is_some() || base.is_none() {
            run = worktree.rules(own_since.or(Some(head)));
            rules = engine::run(&run)?;
        }
    }
    work.add(worktree, &rules);
    explain_weakening(&mut work, run)?;
    if let Some(evidence) = worktree.evidence() {
        work.add(worktree, &engine::run(&evidence)?);
    }
    Ok(work)
}

/// Adds detail to a finding about a loosened policy. If the base's policy would find nothing more
/// at the merge stage, this tries the push stage, where it might.
fn explain_weakening(work: &mut OpenWork, mut run: Run) -> Result<(), Error> {
    let is_weakening = |finding: &Finding| finding.known_code() == Some(Code::PolicyWeakened);
    let mut findings = work.holding.iter_mut().chain(&mut work.remarks);
    if let Some(at_merge) = findings.find(|one| is_weakening(one) && !one.hides_findings()) {
        run.request.stage = Stage::Push;
        let mut at_push = engine::run(&run)?.findings.into_iter();
        if let Some(at_push) = at_push.find(|one| is_weakening(one) && one.hides_findings()) {
            at_merge.detail = at_push.detail;
        }
    }
    Ok(())
}
