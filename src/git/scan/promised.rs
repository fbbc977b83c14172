//! Tells a commit's tree that a partial clone left on the remote from one that was lost.

use super::{catalog, pack};
use crate::git::{Error, ObjectId, Repo, Result};

impl Repo {
    /// The trees of these commits, for [`super::Graph::history_of_trees`].
    ///
    /// A tree may be absent only if a promisor remote sent a commit that names it. The tree of a
    /// commit that was made here cannot be fetched, so its absence is damage.
    pub fn trees_to_scan(&self, commits: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let (mut trees, mut lacking) = (Vec::new(), Vec::new());
        for commit in commits {
            let tree = self.history().tree_of(*commit)?;
            if !tree.is_empty_tree() && !self.store().has(tree) {
                lacking.push((*commit, tree));
            }
            trees.push(tree);
        }
        if lacking.is_empty() {
            return Ok(trees);
        }
        let mut indexes = catalog::list_indexes(&self.object_folders()?)?;
        indexes.retain(|path| path.with_extension("promisor").exists());
        let indexes = (indexes.iter()).map(|path| pack::open_index(path, self.store().hash()));
        let indexes = indexes.collect::<Result<Vec<_>>>()?;
        for (mut commit, tree) in lacking {
            while !indexes.iter().any(|index| index.lookup(commit).is_some()) {
                // An empty commit on top of a fetched one has the same tree.
                match self.history().commit(commit)?.parents.first() {
                    Some(parent) if self.history().tree_of(*parent)? == tree => commit = *parent,
                    _ => return Err(Error::Missing(tree)),
                }
            }
        }
        Ok(trees)
    }
}
