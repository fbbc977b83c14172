//! The stashes, and whether a remote has them.

use super::report::{Stash, State};
use crate::git::{self, BString, ObjectId, Repo};
use crate::support::secrets::redact;

/// `held` are the commits that the remotes have.
pub fn all(repo: &Repo, held: &[ObjectId]) -> git::Result<Vec<Stash>> {
    let stashes = repo.stashes()?;
    let ids = Vec::from_iter(stashes.iter().map(|(id, _)| *id));
    // A stash is never counted as integrated, because a merge would overlook its untracked files.
    let unpushed = repo.reachable_only_from(&ids, held)?;
    let mut all = Vec::new();
    for (at, (id, message)) in stashes.into_iter().enumerate() {
        let is_only_here = unpushed.contains(&id);
        all.push(Stash {
            name: format!("stash@{{{at}}}"),
            commit: id.to_string(),
            message: redact(&message),
            state: if is_only_here {
                State::OnlyHere
            } else {
                State::Pushed
            },
            ignored: ignored_files(repo, id)?,
        });
    }
    Ok(all)
}

fn ignored_files(repo: &Repo, stash: ObjectId) -> git::Result<Vec<String>> {
    // The third parent of a stash holds the files that were not tracked.
    let untracked = repo.commit(stash)?.parents.get(2).copied();
    let Some(untracked) = untracked.filter(|_| repo.worktree().is_some()) else {
        return Ok(Vec::new());
    };
    let files = repo.store().changes(repo.tree_of(untracked)?, &[])?.list;
    let paths: Vec<BString> = files.into_iter().map(|file| file.path).collect();
    let verdicts = paths.iter().zip(repo.would_ignore(&paths)?);
    let ignored = verdicts.filter(|(_, is_ignored)| *is_ignored);
    Ok(ignored.map(|(path, _)| path.to_string()).collect())
}
