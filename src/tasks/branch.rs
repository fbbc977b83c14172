//! Describes the state of the branch for whoever resumes a task: uncommitted files, unpushed
//! commits and any unfinished Git operation.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::git::{self, Repo};
use crate::revision::{Candidate, short_name};
use crate::secrets;
use crate::support::{files, text};

const FILTER_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, Serialize, Deserialize)]
pub struct BranchState {
    /// `None` on a detached HEAD.
    pub name: Option<String>,
    pub commit: String,
    /// The git command that waits to be continued or aborted.
    pub operation: Option<String>,
    /// The number of paths that differ from HEAD, or may differ. `None` if the target is not a
    /// worktree.
    pub uncommitted: Option<usize>,
    /// The number of commits that no remote-tracking branch contains. `None` if there is no remote.
    pub unpushed: Option<usize>,
    /// All of this in one line.
    pub summary: String,
}

impl BranchState {
    /// Reads the state from the local repository, without contacting a remote.
    pub fn of(candidate: &Candidate) -> git::Result<Self> {
        let repo = &candidate.repo;
        let unborn = || git::Error::BadRevision(candidate.reference.clone());
        let tip = candidate.commit().ok_or_else(unborn)?;
        let (mut operation, mut uncommitted, mut unpushed) = (None, None, None);
        if candidate.is_worktree {
            operation = repo.working_tree().operation_in_progress()?;
            let status = repo.working_tree().status(tip, FILTER_TIMEOUT)?;
            let mut paths = status.paths();
            paths.extend(status.uncompared.values().flatten());
            uncommitted = Some(paths.len());
        }
        if !repo.remotes().all().is_empty() {
            let known = repo.refs().tips_under("refs/remotes/")?;
            unpushed = Some(repo.history().range(&[tip], &known)?.commits.len());
        }
        let rebased = || rebased_branch(repo).filter(|_| operation.is_some());
        let name = candidate.local_ref.clone().or_else(rebased);
        let mut state = Self {
            name: name.map(|name| secrets::redact(short_name(&name))),
            commit: tip.to_string(),
            operation: operation.map(|command| command.to_string()),
            uncommitted,
            unpushed,
            summary: String::new(),
        };
        state.summary = state.describe(&git::short(tip));
        Ok(state)
    }

    fn describe(&self, commit: &str) -> String {
        let operation = (self.operation.as_ref()).map(|name| format!("git {name} is under way"));
        let uncommitted = self.uncommitted.map(|paths| match paths {
            0 => "nothing uncommitted".to_owned(),
            _ => text::count(paths, "uncommitted path"),
        });
        let unpushed = match self.unpushed {
            None => "no remote".to_owned(),
            Some(0) => "nothing unpushed".to_owned(),
            Some(commits) => text::count(commits, "unpushed commit"),
        };
        let parts = Vec::from_iter(operation.into_iter().chain(uncommitted).chain([unpushed]));
        let name = self.name.as_deref().unwrap_or("no branch");
        format!("{name} at {commit}: {}", parts.join(", "))
    }
}

/// The branch that is being rebased. HEAD does not name it, because it is detached during a rebase.
fn rebased_branch(repo: &Repo) -> Option<String> {
    ["rebase-merge", "rebase-apply"].iter().find_map(|folder| {
        let name =
            files::read_bounded(&repo.git_dir().join(folder).join("head-name"), 4096).ok()?;
        let name = String::from_utf8_lossy(&name).trim().to_owned();
        name.starts_with("refs/").then_some(name)
    })
}
