//! Tells work that has not begun from work that is finished. The base contains both.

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
    let log = repo.reflog(name)?;
    // `git worktree add -B` and `git switch -C` start an old branch anew.
    let messages = log.iter().map(|(_, message)| message);
    let mut since_start = messages.take_while(|message| !message.starts_with("branch: Reset to "));
    if since_start.any(|message| shows_work(name, message)) {
        return Ok(false);
    }
    // A new worktree may also start from another topic, which the base has since merged.
    Ok(is_checked_out && !log.is_empty() || is_first_parent_ancestor(repo, tip, base)?)
}

/// Whether a reflog message says that a commit was made, or that the branch is a remote's topic.
fn shows_work(name: &str, message: &str) -> bool {
    let source = message.strip_prefix("branch: Created from ");
    let is_copy_of_remote = match (source, name.strip_prefix("refs/heads/")) {
        (Some(source), Some(branch)) => {
            let source = source.trim_start_matches("refs/remotes/");
            source
                .split_once('/')
                .is_some_and(|(_, rest)| rest == branch)
        }
        _ => false,
    };
    is_copy_of_remote
        || COMMITTING_COMMANDS
            .iter()
            .any(|command| message.starts_with(command))
        || message.contains(": Merge made by ")
}

fn is_first_parent_ancestor(repo: &Repo, tip: ObjectId, base: ObjectId) -> git::Result<bool> {
    let oldest = repo.commit(tip)?.time.saturating_sub(CLOCK_SKEW_SECONDS);
    let mut id = base;
    while id != tip {
        let commit = repo.commit(id)?;
        match commit.parents.first() {
            Some(parent) if commit.time >= oldest => id = *parent,
            _ => return Ok(false),
        }
    }
    Ok(true)
}
