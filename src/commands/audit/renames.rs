//! Drops the duplicate finding that a renamed file gets because the rules see a rename as an
//! addition.

use std::collections::HashMap;

use super::{commit_of, path_of, paths_of_group};
use crate::git::{self, ObjectId, Repo};
use crate::model::codes::Subject;
use crate::model::receipt::Finding;

/// Removes the findings that only repeat an earlier one after a rename. A finding is kept if the
/// objects that would show the rename cannot be read.
pub(super) fn drop_repeats(repo: &Repo, history: &mut Vec<Finding>) {
    let mut by_blob: HashMap<_, Vec<_>> = HashMap::new();
    for (at, finding) in history.iter().enumerate() {
        if let Some(code) = finding
            .known_code()
            .filter(|code| code.properties().subject == Subject::Blob)
            && paths_of_group(finding).is_none()
            && let (Some(commit), Some(path)) = (commit_of(finding), path_of(finding))
            && let Ok(Some(blob)) = blob_at(repo, commit, &path)
        {
            by_blob
                .entry((code.to_string(), blob))
                .or_default()
                .push((at, commit, path));
        }
    }
    let mut is_repeat = vec![false; history.len()];
    for ((_, blob), alike) in &by_blob {
        for (at, commit, _) in alike {
            is_repeat[*at] = alike.iter().any(|(earlier, its_commit, path)| {
                its_commit != commit
                    && history[*earlier].worst_effect() >= history[*at].worst_effect()
                    && removes(repo, *commit, path, *blob).unwrap_or(false)
                    // The first finding must stay when a file is renamed back and forth.
                    && repo.history().is_reachable(*its_commit, &[*commit]).unwrap_or(false)
            });
        }
    }
    let mut is_repeat = is_repeat.into_iter();
    history.retain(|_| is_repeat.next() != Some(true));
}

fn removes(repo: &Repo, commit: ObjectId, path: &[u8], blob: ObjectId) -> git::Result<bool> {
    let Some(parent) = repo.history().commit(commit)?.parents.first().copied() else {
        return Ok(false);
    };
    Ok(blob_at(repo, parent, path)? == Some(blob) && blob_at(repo, commit, path)? != Some(blob))
}

fn blob_at(repo: &Repo, commit: ObjectId, path: &[u8]) -> git::Result<Option<ObjectId>> {
    let node = repo.store().lookup(repo.history().tree_of(commit)?, path)?;
    Ok(node.map(|node| node.id))
}
