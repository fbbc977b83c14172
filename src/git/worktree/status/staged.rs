//! How the index differs from a commit.

use std::collections::{BTreeMap, BTreeSet};

use gix::index::entry::Flags;

use super::view::kind_of;
use crate::git::objects::tree::{self, EntryKind, Node};
use crate::git::subjects::WorkingTree;
use crate::git::{BString, ByteSlice, ObjectId, Result};

/// Past this many paths, a folder that differs stands for its files.
const MAX_LISTED: usize = 100_000;

/// A path, and what the commit and the index have there. A folder's path ends with a slash.
type Difference = (BString, [Option<Node>; 2]);

impl WorkingTree<'_> {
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
        let mut differences = Vec::new();
        for entry in index.entries() {
            let (path, id, kind) = (entry.path(index), entry.id, kind_of(entry.mode));
            // A sparse index holds a whole folder as one entry.
            let name = path.strip_suffix(b"/").unwrap_or(path);
            let is_alike = |old: &Node| is_folder(old) == (kind == EntryKind::Folder);
            let (old, new) = (head.get(name)?.filter(is_alike), Some(Node { kind, id }));
            if old != new && !entry.flags.contains(Flags::INTENT_TO_ADD) {
                differences.push((path.to_owned(), [old, new]));
            }
        }
        let mut folders = vec![BString::default()];
        while let Some(folder) = folders.pop() {
            for (name, node) in head.list(&folder)?.iter() {
                let path = below(&folder, name, node);
                if index.entry_range(path.as_bstr()).is_some() {
                } else if is_folder(node) && index.prefixed_entries(path.as_bstr()).is_some() {
                    folders.push(path);
                } else {
                    differences.push((path, [Some(*node), None]));
                }
            }
        }
        self.files_of(differences)
    }

    fn files_of(&self, mut differences: Vec<Difference>) -> Result<BTreeSet<BString>> {
        let (mut files, mut listed) = (BTreeSet::new(), 0);
        while let Some((path, sides)) = differences.pop() {
            if !path.ends_with(b"/") || listed > MAX_LISTED {
                files.insert(path);
                continue;
            }
            let mut inside: BTreeMap<BString, [Option<Node>; 2]> = BTreeMap::new();
            for (side, folder) in sides.iter().enumerate() {
                let Some(folder) = folder else { continue };
                for entry in tree::entries(folder.id, &self.store().tree(folder.id)?) {
                    let entry = entry?;
                    let node = entry.node();
                    inside.entry(below(&path, entry.name(), &node)).or_default()[side] = Some(node);
                }
            }
            listed += inside.len();
            differences.extend(inside.into_iter().filter(|(_, [old, new])| old != new));
        }
        Ok(files)
    }
}

fn is_folder(node: &Node) -> bool {
    node.kind == EntryKind::Folder
}

fn below(folder: &[u8], name: &[u8], node: &Node) -> BString {
    let slash: &[u8] = if is_folder(node) { b"/" } else { b"" };
    [folder, name, slash].concat().into()
}
