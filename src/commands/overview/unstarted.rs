//! Tells a new branch with no commits yet from a branch whose work has been merged. The base
//! contains the tips of both, but only the merged one should be offered for deletion.

use crate::git::{self, ObjectId, Repo};

/// How the reflog's message starts when git has made a commit.
const COMMITTING_COMMANDS: [&str; 4] = ["commit", "cherry-pick", "revert", "am:"];
/// How much older than its parent a commit may claim to be.
const CLOCK_SKEW_SECONDS: i64 = 24 * 60 * 60;

/// Whether a branch, or a detached `HEAD`, has no commit of its own. `name` is the ref's full name.
pub fn is_unstarted(
    repo: &Repo,
    name: &str,
    tip: ObjectId,
    base: ObjectId,
    is_checked_out: bool,
) -> git::Result<bool> {
    let log = repo.local_state().reflog(name)?;
    // `git worktree add -B` and `git switch -C` start an old branch anew.
    let since_start =
        (log.iter()).take_while(|(_, message)| !message.starts_with("branch: Reset to "));
    let (mut was_reset, mut is_copy) = (false, false);
    for (id, message) in since_start {
        was_reset |= message.starts_with("reset: ");
        is_copy |= copies_remote_branch(name, message);
        // A later reset may have undone the commit.
        if makes_commit(message)
            && (!was_reset || repo.store().has(*id) && repo.history().is_reachable(*id, &[tip])?)
        {
            return Ok(false);
        }
    }
    // A new worktree may also start from another topic, which the base has since merged. A copy of
    // a remote's branch has that branch's commits, unless it only points into the base's own line.
    Ok(is_checked_out && !log.is_empty() && !is_copy || is_first_parent_ancestor(repo, tip, base)?)
}

fn makes_commit(message: &str) -> bool {
    (COMMITTING_COMMANDS.iter()).any(|command| message.starts_with(command))
        || message.contains(": Merge made by ")
}

/// Whether a reflog message says that the branch was created from a remote's branch of its name.
fn copies_remote_branch(name: &str, message: &str) -> bool {
    let Some(source) = message.strip_prefix("branch: Created from ") else {
        return false;
    };
    let source = source.trim_start_matches("refs/remotes/").split_once('/');
    source.is_some_and(|(_, branch)| name.strip_prefix("refs/heads/") == Some(branch))
}

fn is_first_parent_ancestor(repo: &Repo, tip: ObjectId, base: ObjectId) -> git::Result<bool> {
    let oldest = repo
        .history()
        .commit(tip)?
        .time
        .saturating_sub(CLOCK_SKEW_SECONDS);
    let mut id = base;
    while id != tip {
        let commit = repo.history().commit(id)?;
        match commit.parents.first() {
            Some(parent) if commit.time >= oldest => id = *parent,
            _ => return Ok(false),
        }
    }
    Ok(true)
}
