//! What the other versions of a file say about a secret in it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::leaves_home;
use crate::checks::GitContext;
use crate::git::{self, ByteSlice, Change, ObjectId, Store};
use crate::support::secrets::{self, Exposure, MAX_SEARCHED_BYTES};

type Fingerprints = HashSet<u64>;

/// For each commit that was asked about, the secrets of the files that it changes or removes.
#[derive(Default)]
pub struct Replaced(HashMap<ObjectId, Fingerprints>);

impl Replaced {
    /// Leaves out what a change only takes over: from any parent's version of the file, from a file
    /// that it moved out of, or from a file of the base that it copies.
    pub fn keep_new(
        &mut self,
        context: &GitContext<'_>,
        change: &Change,
        found: &mut Vec<&Exposure>,
    ) -> git::Result<()> {
        let Some(commit) = change.commit else {
            return Ok(());
        };
        let replaced = match self.0.entry(commit) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(replaced_by(context, commit)?),
        };
        found.retain(|one| !replaced.contains(&one.fingerprint));
        if found.is_empty() || leaves_home(context) || !context.is_reused(change) {
            return Ok(());
        }
        let store = context.target.repo.store();
        for tree in context.target.starting_trees()? {
            let files = store.changes(tree, &[])?.list;
            for same in files.iter().filter(|file| file.id == change.id) {
                let old = fingerprints(store, &same.path, same.id);
                found.retain(|one| !old.contains(&one.fingerprint));
            }
        }
        Ok(())
    }
}

fn replaced_by(context: &GitContext<'_>, commit: ObjectId) -> git::Result<Fingerprints> {
    let repo = &context.target.repo;
    let (tree, mut found) = (repo.tree_of(commit)?, Fingerprints::new());
    for parent in &repo.commit(commit)?.parents {
        // What cannot be read excuses nothing.
        let gone = (repo.tree_of(*parent)).and_then(|before| repo.store().changes(before, &[tree]));
        for file in gone.iter().flat_map(|gone| &gone.list) {
            found.extend(fingerprints(repo.store(), &file.path, file.id));
        }
    }
    Ok(found)
}

/// An allowance may come in a later commit than the value that it is about.
pub fn excused_at_tip(context: &GitContext<'_>, change: &Change) -> git::Result<Fingerprints> {
    let later = context.at_tip(&change.path)?.filter(|id| *id != change.id);
    let store = context.target.repo.store();
    let found = later
        .into_iter()
        .flat_map(|id| exposures(store, &change.path, id));
    Ok(found
        .filter(|one| one.is_excused)
        .map(|one| one.fingerprint)
        .collect())
}

/// None for a blob that is too large or cannot be read.
fn exposures(store: &Store, path: &[u8], blob: ObjectId) -> Vec<Exposure> {
    let fits = store
        .size(blob)
        .is_ok_and(|size| size <= MAX_SEARCHED_BYTES);
    let content = fits.then(|| store.blob(blob).ok()).flatten();
    secrets::search(&path.to_str_lossy(), &content.unwrap_or_default())
}

pub fn fingerprints(store: &Store, path: &[u8], blob: ObjectId) -> Fingerprints {
    let found = exposures(store, path, blob);
    found.iter().map(|one| one.fingerprint).collect()
}
