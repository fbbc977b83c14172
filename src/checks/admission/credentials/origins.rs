//! Finds the files that a change takes a secret over from, by moving, merging or copying.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::leaves_home;
use crate::checks::GitContext;
use crate::git::{self, BString, ByteSlice, Change, IdMap, ObjectId, Store};
use crate::support::secrets::{self, Exposure, MAX_SEARCHED_BYTES};

/// More files than this with one secret tell nothing new, and would be looked at for every copy.
const MAX_SOURCES: usize = 64;

/// The files that contain each secret, by its fingerprint.
#[derive(Default)]
struct Sources(HashMap<u64, Vec<(BString, Exposure)>>);

impl Sources {
    fn add(&mut self, store: &Store, path: &BString, blob: ObjectId) {
        for one in exposures_in(store, path, blob) {
            let sources = self.0.entry(one.fingerprint).or_default();
            if sources.len() < MAX_SOURCES {
                sources.push((path.clone(), one));
            }
        }
    }

    fn of(&self, fingerprint: u64) -> impl Iterator<Item = (&[u8], &Exposure)> {
        let sources = self.0.get(&fingerprint).into_iter().flatten();
        sources.map(|(path, one)| (path.as_slice(), one))
    }
}

/// Each answer is kept, so that no tree is listed and no file is searched twice in a run.
#[derive(Default)]
pub struct Origins {
    /// For a commit, the secrets in its parents' versions of the files that it changes or removes.
    replaced: HashMap<ObjectId, Sources>,
    /// For a tree that a range starts from, the paths of each blob.
    paths: HashMap<ObjectId, IdMap<ObjectId, Vec<BString>>>,
    /// For such a tree and one of its blobs, the secrets at those paths.
    copied: HashMap<(ObjectId, ObjectId), Sources>,
}

impl Origins {
    /// Where a secret was before this change: in any parent's version of the file, in a file that
    /// it moved out of, or in a file of the base that the change copies.
    pub fn of(
        &mut self,
        context: &GitContext<'_>,
        change: &Change,
        fingerprint: u64,
    ) -> git::Result<Vec<(&[u8], &Exposure)>> {
        let Some(commit) = change.commit else {
            return Ok(Vec::new());
        };
        if let Entry::Vacant(unknown) = self.replaced.entry(commit) {
            unknown.insert(replaced_by(context, commit)?);
        }
        let store = context.target.repo.store();
        let mut keys = Vec::new();
        if context.is_reused(change) && !leaves_home(context) {
            for tree in context.target.starting_trees()? {
                self.search_copies(store, tree, change.id)?;
                keys.push((tree, change.id));
            }
        }
        let copied = keys.iter().filter_map(|key| self.copied.get(key));
        let all = self.replaced.get(&commit).into_iter().chain(copied);
        Ok(all.flat_map(|sources| sources.of(fingerprint)).collect())
    }

    fn search_copies(&mut self, store: &Store, tree: ObjectId, blob: ObjectId) -> git::Result<()> {
        let paths = match self.paths.entry(tree) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let mut paths: IdMap<_, Vec<_>> = IdMap::default();
                for file in store.changes(tree, &[])?.list {
                    paths.entry(file.id).or_default().push(file.path);
                }
                unknown.insert(paths)
            }
        };
        self.copied.entry((tree, blob)).or_insert_with(|| {
            let mut sources = Sources::default();
            for path in paths.get(&blob).into_iter().flatten() {
                sources.add(store, path, blob);
            }
            sources
        });
        Ok(())
    }
}

fn replaced_by(context: &GitContext<'_>, commit: ObjectId) -> git::Result<Sources> {
    let repo = &context.target.repo;
    let (tree, mut sources) = (repo.tree_of(commit)?, Sources::default());
    for parent in &repo.commit(commit)?.parents {
        // What cannot be read excuses nothing.
        let gone = (repo.tree_of(*parent)).and_then(|before| repo.store().changes(before, &[tree]));
        for file in gone.iter().flat_map(|gone| &gone.list) {
            sources.add(repo.store(), &file.path, file.id);
        }
    }
    Ok(sources)
}

/// A blob that is too large or cannot be read gives none, and so excuses no secret in another.
pub fn exposures_in(store: &Store, path: &[u8], blob: ObjectId) -> Vec<Exposure> {
    let fits = store
        .size(blob)
        .is_ok_and(|size| size <= MAX_SEARCHED_BYTES);
    let content = fits.then(|| store.blob(blob).ok()).flatten();
    secrets::search(&path.to_str_lossy(), &content.unwrap_or_default())
}
