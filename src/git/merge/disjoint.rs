//! Merges two sides that changed different files, where no rename or attribute can matter.

use gix::objs::tree::{self, EntryKind as Mode};
use gix::objs::{Tree, WriteTo};

use super::Made;
use super::inputs::rows;
use crate::git::objects::tree::Node;
use crate::git::{EntryKind, Error, ObjectId, ObjectKind, Result, Store};

/// A merge that opens more folders than this, or deeper ones, is left to git.
const MAX_FOLDERS: usize = 10_000;
const MAX_DEPTH: usize = 64;

/// The merged tree of `[fork, ours, theirs]`, or `None` if the sides meet anywhere.
pub(super) fn merge(
    store: &Store,
    trees: [ObjectId; 3],
    made: &mut Made,
) -> Result<Option<ObjectId>> {
    folder(store, trees, made, 0)
}

fn folder(
    store: &Store,
    trees: [ObjectId; 3],
    made: &mut Made,
    depth: usize,
) -> Result<Option<ObjectId>> {
    if depth > MAX_DEPTH || made.len() > MAX_FOLDERS {
        return Ok(None);
    }
    let mut entries = Vec::new();
    for (filename, row) in rows(store, &trees.map(Some))? {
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
        let Some(Node { kind, id: oid }) = node else {
            continue;
        };
        let mode = match kind {
            EntryKind::File => Mode::Blob,
            EntryKind::Executable => Mode::BlobExecutable,
            EntryKind::Symlink => Mode::Link,
            EntryKind::Folder => Mode::Tree,
            EntryKind::Submodule => Mode::Commit,
        };
        entries.push(tree::Entry {
            mode: mode.into(),
            filename,
            oid,
        });
    }
    // git drops a folder that the two sides have emptied between them.
    if entries.is_empty() {
        return Ok(None);
    }
    entries.sort();
    let mut data = Vec::new();
    (Tree { entries }.write_to(&mut data)).map_err(|error| Error::corrupt(trees[1], error))?;
    let id = store.id_of(ObjectKind::Tree, &data)?;
    made.push((id, ObjectKind::Tree, data));
    Ok(Some(id))
}
