//! Builds the commit that would be made from the index or the worktree. It can be read like any
//! other commit, but exists only in memory.

pub(super) mod index;
mod worktree;

use std::collections::BTreeMap;

use super::content::blobs::unreadable;
use crate::git::error::Reading;
use crate::git::objects::encode::tree_of_files;
use crate::git::subjects::WorkingTree;
use crate::git::{BString, Node, ObjectId, ObjectKind, Result, Store};

/// Files sorted by path, which is git's order. A path that ends in a slash is a whole folder from a
/// sparse index.
type NodesByPath = BTreeMap<BString, Node>;

impl WorkingTree<'_> {
    /// The parents that `git commit` would give a commit now: none, HEAD, or those of a merge.
    fn next_parents(&self) -> Result<Vec<ObjectId>> {
        let mut parents = Vec::from_iter(self.refs().find_ref("HEAD")?);
        let merging = match std::fs::read_to_string(self.git_dir().join("MERGE_HEAD")) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
            text => text.map_err(unreadable("MERGE_HEAD".into()))?,
        };
        for line in merging.split_whitespace() {
            let id = line.parse::<ObjectId>().reading("MERGE_HEAD")?;
            parents.push(self.store().peel(id)?.0);
        }
        Ok(parents)
    }

    /// Creates an in-memory commit of `tree`, dated one second after its newest parent.
    pub fn commit_in_memory(&self, tree: ObjectId, parents: &[ObjectId]) -> Result<ObjectId> {
        let (mut text, mut time) = (format!("tree {tree}\n"), 0);
        for parent in parents {
            text += &format!("parent {parent}\n");
            time = self
                .history()
                .commit(*parent)?
                .time
                .saturating_add(1)
                .max(time);
        }
        let person = format!("closeout <> {time} +0000");
        text += &format!("author {person}\ncommitter {person}\n\nNot committed\n");
        self.store()
            .insert_one_in_memory(ObjectKind::Commit, text.into())
    }
}

impl Store {
    fn insert_one_in_memory(&self, kind: ObjectKind, content: Vec<u8>) -> Result<ObjectId> {
        let id = self.id_of(kind, &content)?;
        self.insert_in_memory(vec![(id, kind, content)]);
        Ok(id)
    }

    pub(super) fn tree_in_memory(&self, files: &NodesByPath) -> Result<ObjectId> {
        let files = files.iter().map(|(path, node)| (path.as_slice(), *node));
        let mut insert_in_memory = |data| self.insert_one_in_memory(ObjectKind::Tree, data);
        tree_of_files(&Vec::from_iter(files), &mut insert_in_memory)
    }
}
