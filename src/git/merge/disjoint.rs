//! Merges two sides that changed different files, where no rename or attribute can matter.

use super::NewObjects;
use crate::git::objects::encode::{append_entry, mode_of};
use crate::git::objects::tree::{self, Node};
use crate::git::{BString, EntryKind, ObjectId, ObjectKind, Result, Store};

/// A merge that opens more folders than this, or deeper ones, is left to git.
const MAX_FOLDERS: usize = 10_000;
const MAX_DEPTH: usize = 64;

/// The merged tree of `[fork, ours, theirs]`, or `None` if both sides changed the same file, or git
/// must decide for another reason.
pub(super) fn merge(
    store: &Store,
    trees: [ObjectId; 3],
    made: &mut NewObjects,
) -> Result<Option<ObjectId>> {
    folder(store, trees, made, 0)
}

fn folder(
    store: &Store,
    trees: [ObjectId; 3],
    made: &mut NewObjects,
    depth: usize,
) -> Result<Option<ObjectId>> {
    if depth > MAX_DEPTH || made.len() > MAX_FOLDERS {
        return Ok(None);
    }
    let rows = store.differing_names(&trees.map(Some))?;
    let mut entries: Vec<(BString, Node)> = Vec::new();
    for entry in tree::entries(trees[0], &store.tree(trees[0])?) {
        let entry = entry?;
        if !rows.contains_key(entry.name()) {
            entries.push((entry.name().into(), entry.node()));
        }
    }
    for (name, row) in rows {
        let (old, ours, theirs) = (row[0], row[1], row[2]);
        let folders = [old, ours, theirs].map(|node| node.filter(|n| n.kind == EntryKind::Folder));
        let node = match folders {
            _ if old == ours => theirs,
            _ if old == theirs => ours,
            [Some(old), Some(ours), Some(theirs)] => {
                match folder(store, [old.id, ours.id, theirs.id], made, depth + 1)? {
                    Some(id) => Some(Node { id, ..old }),
                    None => return Ok(None),
                }
            }
            _ => return Ok(None),
        };
        entries.extend(node.map(|node| (name, node)));
    }
    // git drops a folder that the two sides have emptied between them, so that case is left to git.
    if entries.is_empty() {
        return Ok(None);
    }
    // git sorts a folder as if its name ended in a slash.
    entries.sort_by_cached_key(|(name, node)| {
        let slash = (node.kind == EntryKind::Folder).then_some(&b'/');
        Vec::from_iter(name.iter().chain(slash).copied())
    });
    let mut data = Vec::new();
    for (name, node) in entries {
        append_entry(&mut data, mode_of(node.kind), &name, node.id);
    }
    let id = store.id_of(ObjectKind::Tree, &data)?;
    made.push((id, ObjectKind::Tree, data));
    Ok(Some(id))
}
