//! Finds unsaved notes, and the other refs that `git push` sends only when it is given their names.

use std::collections::BTreeSet;
use std::time::Duration;

use super::report::{OtherRef, State};
use crate::git::{self, ObjectId, Repo};
use crate::revision::{AllRemotes, RemoteState};

/// Refs that the overview lists in another place.
const LISTED_ELSEWHERE: [&str; 4] = ["heads/", "tags/", "remotes/", "worktree/"];
/// Refs that tools keep for themselves. `original/` is what `git filter-branch` was told to remove.
const KEPT_BY_TOOLS: [&str; 7] = [
    "bisect/",
    "rewritten/",
    "prefetch/",
    "original/",
    "closeout/",
    "jj/",
    "branchless/",
];

/// The refs that all worktrees share and that are no branch, tag or stash, by their full names.
pub fn all(repo: &Repo) -> git::Result<Vec<(String, ObjectId)>> {
    let is_other = |name: &str| {
        let mut folders = LISTED_ELSEWHERE.iter().chain(&KEPT_BY_TOOLS);
        name != "stash" && !folders.any(|folder| name.starts_with(folder))
    };
    let refs = repo.refs().refs_under("refs/")?.into_iter();
    let others = refs.filter(|(name, _)| is_other(name));
    Ok(others
        .map(|(name, id)| (format!("refs/{name}"), id))
        .collect())
}

/// Those of `refs` that are not known to be saved. A ref needs no saving if it only points into the
/// history of `kept`, which are the tips of the branches here and on the remotes.
pub fn unsaved(
    repo: &Repo,
    refs: &[(String, ObjectId)],
    kept: &[ObjectId],
    remotes: &AllRemotes,
    timeout: Duration,
) -> git::Result<Vec<OtherRef>> {
    let refs = not_contained_in(repo, refs, kept)?;
    if refs.is_empty() {
        return Ok(Vec::new());
    }
    let patterns = BTreeSet::from_iter(refs.iter().map(|(name, _)| pattern_for(name)));
    let patterns = Vec::from_iter(patterns.iter().map(String::as_str));
    let (mut listings, mut their_commits) = (Vec::new(), Vec::new());
    for (remote, address) in remotes.answered() {
        let listing = repo.local_state().live_refs(&address, &patterns, timeout)?;
        for id in listing.values() {
            their_commits.extend(repo.store().local_commit(*id)?);
        }
        let is_fetched_from = remote == address;
        listings.push((remote, is_fetched_from, listing));
    }
    let has_all_answers = (remotes.views.iter()).all(|one| one.state == RemoteState::Confirmed);
    let mut unsaved = Vec::new();
    for (name, id) in not_contained_in(repo, &refs, &their_commits)? {
        if listings
            .iter()
            .flat_map(|(_, _, listing)| listing.values())
            .any(|theirs| *theirs == id)
        {
            continue;
        }
        let (mut unfetched_on, mut diverged_on) = (Vec::new(), Vec::new());
        for (remote, is_fetched_from, listing) in &listings {
            let Some(theirs) = listing.get(&name).copied() else {
                continue;
            };
            // The remote's ref may contain ours, if it has moved to a commit that was never fetched.
            if *is_fetched_from && !repo.store().has(theirs) {
                unfetched_on.push(remote.clone());
            }
            if !fast_forwards(repo, theirs, id)? {
                diverged_on.push(remote.clone());
            }
        }
        unsaved.push(OtherRef {
            name,
            object: id.to_string(),
            state: if has_all_answers && unfetched_on.is_empty() {
                State::OnlyHere
            } else {
                State::Unknown
            },
            diverged_on,
            unfetched_on,
        });
    }
    Ok(unsaved)
}

/// `refs/notes/*` for `refs/notes/commits`, since the remote may have the commit under another name.
fn pattern_for(name: &str) -> String {
    match name.match_indices('/').nth(1) {
        Some((slash, _)) => format!("{}/*", &name[..slash]),
        None => format!("{name}*"),
    }
}

fn fast_forwards(repo: &Repo, old: ObjectId, new: ObjectId) -> git::Result<bool> {
    match (
        repo.store().local_commit(old)?,
        repo.store().local_commit(new)?,
    ) {
        (Some(old), Some(new)) => repo.history().is_reachable(old, &[new]),
        _ => Ok(false),
    }
}

/// The refs that name anything but a commit in the history of `tips`.
fn not_contained_in(
    repo: &Repo,
    refs: &[(String, ObjectId)],
    tips: &[ObjectId],
) -> git::Result<Vec<(String, ObjectId)>> {
    let mut commits = git::IdSet::default();
    for (_, id) in refs {
        commits.extend(
            repo.store()
                .local_commit(*id)?
                .filter(|commit| commit == id),
        );
    }
    let outside = repo
        .history()
        .reachable_only_from(&Vec::from_iter(commits.iter().copied()), tips)?;
    let is_outside = |id: &ObjectId| !commits.contains(id) || outside.contains(id);
    Ok(refs
        .iter()
        .filter(|(_, id)| is_outside(id))
        .cloned()
        .collect())
}
