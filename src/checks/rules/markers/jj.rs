//! Commits in which jj keeps an unresolved conflict. To git they show one side, and no markers.

use std::collections::HashSet;

use crate::checks::pass::{ChangeRule, File, Hits};
use crate::checks::{Answer, Draft, GitContext};
use crate::git::{self, ByteSlice, ObjectId, Store};
use crate::model::codes::Code;

/// Names the conflict's trees.
const HEADER: &str = "jj:trees";
/// Folders at the top of the commit, which keep those trees from being pruned.
const FOLDERS: [&str; 2] = [".jjconflict-side-", ".jjconflict-base-"];

/// The folder of jj's that holds this path.
pub fn folder_of(path: &[u8]) -> Option<&[u8]> {
    let rest = FOLDERS
        .iter()
        .find_map(|start| path.strip_prefix(start.as_bytes()))?;
    let (number, inner) = rest.split_once_str("/")?;
    (number.iter().all(u8::is_ascii_digit)).then(|| &path[..path.len() - inner.len() - 1])
}

#[derive(Default)]
pub struct JjConflicts;

impl ChangeRule for JjConflicts {
    type Hit = ();

    fn inspect(file: &File<'_>) -> git::Result<Option<()>> {
        Ok(folder_of(&file.change.path).map(drop))
    }

    fn picks_commit(store: &Store, commit: ObjectId) -> git::Result<bool> {
        let trees = store.commit_header(commit, HEADER)?;
        Ok(trees.is_some_and(|trees| trees.contains(&b' ')))
    }

    fn report(
        &mut self,
        context: &GitContext<'_>,
        hits: Hits<'_, ()>,
        answer: &mut Answer,
    ) -> git::Result<()> {
        let target = context.target;
        let mut conflicted = Vec::new();
        for change in hits.changes() {
            conflicted.push((change.commit.or(target.commit()), folder_of(&change.path)));
        }
        for commit in hits.commits() {
            conflicted.push((Some(commit?), None));
        }
        let mut reported = HashSet::new();
        for (commit, folder) in conflicted {
            if !reported.insert(commit) {
                continue;
            }
            let (subject, revision) = match commit {
                Some(commit) => (context.describe(commit)?, git::short(commit)),
                None => (target.reference.clone(), "REVISION".to_owned()),
            };
            let mut draft = Draft::new(
                Code::ConflictMarkers,
                format!("{subject} holds a conflict that jj has not resolved"),
                "resolve it in a new commit",
            );
            let in_place = format!("resolve it in that commit, as with `jj resolve -r {revision}`");
            draft.next_if_blocked = Some(in_place.into());
            draft.path = folder.map(Into::into);
            answer.add(draft.commit(commit));
        }
        Ok(())
    }
}
