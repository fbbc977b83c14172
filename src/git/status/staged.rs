//! How the index differs from a commit.

use std::collections::BTreeSet;

use gix::index::entry::Flags;

use super::view::kind_of;
use crate::git::tree::{EntryKind, Node};
use crate::git::{BString, ByteSlice, ObjectId, Repo, Result};

/// Past this many paths, a removed folder stands for its files.
const MAX_LISTED: usize = 100_000;

impl Repo {
    pub(super) fn staged(
        &self,
        index: &gix::index::State,
        head_tree: ObjectId,
    ) -> Result<BTreeSet<BString>> {
        let cached = index.tree().filter(|tree| tree.num_entries.is_some());
        if cached.is_some_and(|tree| tree.id == head_tree) {
            return Ok(BTreeSet::new());
        }
        let head = self.store().snapshot(head_tree);
        let mut staged = BTreeSet::new();
        for entry in index.entries() {
            let (path, id, kind) = (entry.path(index), entry.id, kind_of(entry.mode));
            let is_promised = entry.flags.contains(Flags::INTENT_TO_ADD);
            let name = path.strip_suffix(b"/").unwrap_or(path);
            if !is_promised && head.get(name)? != Some(Node { kind, id }) {
                staged.insert(path.to_owned());
            }
        }
        // Deletions. A sparse index holds a whole folder as one entry, named with a slash.
        let mut folders = vec![BString::default()];
        let mut removed_folders = 0;
        while let Some(folder) = folders.pop() {
            for (name, node) in head.list(&folder)?.iter() {
                let slash = if node.kind == EntryKind::Folder {
                    "/"
                } else {
                    ""
                };
                let path: BString = [&folder[..], name, slash.as_bytes()].concat().into();
                if index.entry_range(path.as_bstr()).is_some() {
                } else if node.kind != EntryKind::Folder {
                    staged.insert(path);
                } else if index.prefixed_entries(path.as_bstr()).is_some() {
                    folders.push(path);
                } else if staged.len() + removed_folders < MAX_LISTED {
                    removed_folders += 1;
                    folders.push(path);
                } else if !node.id.is_empty_tree() {
                    staged.insert(path);
                }
            }
        }
        Ok(staged)
    }
}
