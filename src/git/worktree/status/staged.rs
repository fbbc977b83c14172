//! Finds the staged changes, by comparing the tree that the index would make with a commit's tree.

use std::collections::{BTreeMap, BTreeSet};

use gix::index::entry::Stage;

use crate::git::subjects::WorkingTree;
use crate::git::worktree::pending::index::files_in;
use crate::git::{BString, ObjectId, Repo, Result};

impl WorkingTree<'_> {
    /// The paths at which `index` differs from `head_tree`, and those that are in conflict.
    pub(super) fn staged(
        &self,
        index: &gix::index::State,
        head_tree: ObjectId,
    ) -> Result<BTreeSet<BString>> {
        let cached = index.tree().filter(|tree| tree.num_entries.is_some());
        if cached.is_some_and(|tree| tree.id == head_tree) {
            return Ok(BTreeSet::new());
        }
        // The index's trees go into a separate store. In the shared one, they would hide from
        // other checks that a tree with the same id is missing from the repository.
        let scratch = Repo::from_gix(self.gix.clone(), Default::default(), Default::default())?;
        let store = if scratch.store().has(head_tree) {
            scratch.store()
        } else {
            // The commit exists only in the shared store's memory, or else this read fails.
            self.store().tree(head_tree)?;
            self.store()
        };
        let index_tree = store.tree_in_memory(&files_in(index))?;
        let only_in = |tree, other| -> Result<BTreeMap<_, _>> {
            let changes = store.changes(tree, &[other])?.list.into_iter();
            Ok(changes.map(|one| (one.path, (one.kind, one.id))).collect())
        };
        let new = only_in(index_tree, head_tree)?;
        let old = only_in(head_tree, index_tree)?;
        // An old tree may give a file the mode 100664, which the index turns into 100644. That
        // file is on both sides, but has not changed.
        let paths = new.keys().chain(old.keys());
        let changed = paths.filter(|path| new.get(*path) != old.get(*path));
        let conflicts = (index.entries().iter())
            .filter(|entry| entry.stage() != Stage::Unconflicted)
            .map(|entry| entry.path(index).to_owned());
        Ok(changed.cloned().chain(conflicts).collect())
    }
}
