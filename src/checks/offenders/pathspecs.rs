//! Finds a short list of pathspecs that match the given files of a tree, and no other file.

use std::collections::{BTreeSet, HashSet};

use super::causes::{common_folder, folders_above};
use crate::git::{self, BString, ByteSlice, EntryKind, ObjectId, Store};
use crate::support::text::{pathspec, shell_bytes};

/// Up to this many files are named individually, which makes a command easiest to understand.
const MAX_NAMED_ONE_BY_ONE: usize = 4;

/// Returns shell-quoted pathspecs for `paths`, to put after `--`. They match no other file of the
/// tree, and no path in `spared`.
pub fn pathspecs(
    store: &Store,
    tree: ObjectId,
    paths: &BTreeSet<&[u8]>,
    spared: &[&[u8]],
) -> git::Result<Vec<String>> {
    if paths.len() <= MAX_NAMED_ONE_BY_ONE {
        return Ok(paths.iter().map(|path| pathspec(path)).collect());
    }
    let top = common_folder(paths.iter().copied());
    let neighbours = files_under(store, tree, top)?;
    let others = (neighbours.iter().map(|path| path.as_slice()))
        .filter(|path| !paths.contains(path))
        .chain(spared.iter().copied());
    let (mut shared_folders, mut shared_extensions) = (HashSet::new(), HashSet::new());
    for path in others {
        shared_folders.extend(folders_above(path));
        shared_extensions.extend(extension(path));
    }
    let is_plain = |text: &[u8]| text.find_byteset("*?[\\:\n").is_none();
    let (mut by_folder, mut by_extension) = (BTreeSet::new(), BTreeSet::new());
    for path in paths {
        let whole_folder = folders_above(path)
            .find(|folder| folder.len() >= top.len() && !shared_folders.contains(folder));
        let word = pathspec(whole_folder.unwrap_or(path));
        let pattern = extension(path)
            .filter(|end| !shared_extensions.contains(end) && is_plain(end) && is_plain(top))
            .map(|end| shell_bytes(&[top, b"*", end].concat()));
        by_extension.insert(pattern.unwrap_or_else(|| word.clone()));
        by_folder.insert(word);
    }
    let words = std::cmp::min_by_key(by_folder, by_extension, BTreeSet::len);
    Ok(words.into_iter().collect())
}

fn files_under(store: &Store, tree: ObjectId, folder: &[u8]) -> git::Result<Vec<BString>> {
    let node = store.lookup(tree, folder)?;
    let Some(node) = node.filter(|node| node.kind == EntryKind::Folder) else {
        return Ok(Vec::new());
    };
    let files = store.changes(node.id, &[])?.list.into_iter();
    Ok(files
        .map(|file| [folder, &file.path].concat().into())
        .collect())
}

/// Returns the end of a file's name, starting at its last dot.
fn extension(path: &[u8]) -> Option<&[u8]> {
    let extension = &path[path.rfind_byte(b'.')?..];
    (!extension.contains(&b'/')).then_some(extension)
}
