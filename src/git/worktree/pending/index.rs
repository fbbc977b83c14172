//! Builds, in memory, the commit that `git commit` would make from the index.

use gix::index::entry::{Flags, Stage};

use super::NodesByPath;
use crate::git::error::Reading;
use crate::git::subjects::WorkingTree;
use crate::git::worktree::status::view::kind_of;
use crate::git::{Node, ObjectId, Result};

impl WorkingTree<'_> {
    /// Whether the index is the temporary one that `git commit -a` or `git commit PATH` creates.
    /// Such an index is a lock file, which git removes if a hook rejects the commit.
    pub fn has_temporary_index(&self) -> bool {
        (self.gix.index_path().extension()).is_some_and(|extension| extension == "lock")
    }

    /// Builds the commit from the current index. During `git commit -a` or `git commit PATH`, that
    /// is the temporary index named by `GIT_INDEX_FILE`.
    pub fn commit_of_index(&self) -> Result<ObjectId> {
        let index = self.gix.index_or_empty().reading("the index")?;
        let tree = self.store().tree_in_memory(&files_in(&index))?;
        self.commit_in_memory(tree, &self.next_parents()?)
    }
}

/// Lists the files that a commit of `index` would contain. For a path in conflict, our side is
/// used.
pub(in crate::git::worktree) fn files_in(index: &gix::index::State) -> NodesByPath {
    let entries = index.entries().iter().filter(|entry| {
        matches!(entry.stage(), Stage::Unconflicted | Stage::Ours)
            && !entry.flags.intersects(Flags::INTENT_TO_ADD | Flags::REMOVE)
    });
    let files = entries.map(|entry| {
        let (kind, id) = (kind_of(entry.mode), entry.id);
        (entry.path(index).to_owned(), Node { kind, id })
    });
    files.collect()
}
