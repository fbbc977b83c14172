//! Counts a tree's files and bytes, reading each distinct subtree once however often it repeats.

use super::limits::{MAX_DEPTH, too_deep};
use super::tree::{self, EntryKind};
use crate::git::{IdMap, IdSet, ObjectId, ObjectKind, Result, Store};

/// The files and links of a tree, as `git ls-tree -r -l` lists them. Submodules are not files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub files: u64,
    pub bytes: u64,
}

impl Totals {
    pub fn add(&mut self, other: Self) {
        self.files = self.files.saturating_add(other.files);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// The totals of the folders that were measured so far.
#[derive(Default)]
pub struct TotalsCache {
    with_bytes: IdMap<ObjectId, Totals>,
    files_only: IdMap<ObjectId, Totals>,
}

/// For each distinct tree: its subtrees, and the value computed from the blobs directly in it.
type DistinctFolders<T> = IdMap<ObjectId, (Vec<ObjectId>, T)>;

impl Store {
    /// Counts the files, and with `with_bytes` their bytes. Without it no blob is read, so this
    /// also works in a partial clone.
    pub fn totals(&self, root: ObjectId, with_bytes: bool) -> Result<Totals> {
        self.cached_totals(root, with_bytes, &mut TotalsCache::default())
    }

    /// The same as [`Self::totals`], but it reads no folder that is in `cache`.
    pub fn cached_totals(
        &self,
        root: ObjectId,
        with_bytes: bool,
        cache: &mut TotalsCache,
    ) -> Result<Totals> {
        let known = if with_bytes || cache.with_bytes.contains_key(&root) {
            &mut cache.with_bytes
        } else {
            &mut cache.files_only
        };
        let is_known = |id: &ObjectId| known.contains_key(id);
        let folders = self.distinct_folders(&[root], is_known, |store, blobs| {
            let mut sizes = store.sizes_on_this_thread(if with_bytes { &blobs } else { &[] });
            let bytes =
                sizes.try_fold(0_u64, |sum, size| size.map(|size| sum.saturating_add(size)))?;
            Ok(Totals {
                files: blobs.len() as u64,
                bytes,
            })
        })?;
        sum(root, &folders, known, 0)
    }

    /// Every blob in these trees and their subtrees.
    pub fn blobs_in(&self, roots: &[ObjectId]) -> Result<IdSet> {
        let folders = self.distinct_folders(roots, |_| false, |_, blobs| Ok(blobs))?;
        Ok(folders.into_values().flat_map(|(_, blobs)| blobs).collect())
    }

    fn distinct_folders<T: Send>(
        &self,
        roots: &[ObjectId],
        is_known: impl Fn(&ObjectId) -> bool,
        gather: impl Fn(&Store, Vec<ObjectId>) -> Result<T> + Sync,
    ) -> Result<DistinctFolders<T>> {
        let read = |store: &Store, id: &ObjectId| {
            let (mut children, mut blobs) = (Vec::new(), Vec::new());
            for entry in tree::entries(*id, &store.read(*id, ObjectKind::Tree)?) {
                let entry = entry?;
                match entry.kind() {
                    EntryKind::Folder => children.push(entry.id()),
                    EntryKind::Submodule => {}
                    _ => blobs.push(entry.id()),
                }
            }
            Ok((children, gather(store, blobs)?))
        };
        let (mut folders, mut seen) = (DistinctFolders::default(), IdSet::default());
        let mut level = roots.to_vec();
        while !level.is_empty() {
            level.retain(|id| !is_known(id) && seen.insert(*id));
            let results = self.map(&level, 16, read);
            for (id, folder) in std::mem::take(&mut level).into_iter().zip(results) {
                let folder: (Vec<ObjectId>, T) = folder?;
                level.extend(&folder.0);
                folders.insert(id, folder);
            }
        }
        Ok(folders)
    }
}

fn sum(
    id: ObjectId,
    folders: &DistinctFolders<Totals>,
    done: &mut IdMap<ObjectId, Totals>,
    depth: usize,
) -> Result<Totals> {
    if let Some(totals) = done.get(&id) {
        return Ok(*totals);
    }
    let Some((children, own)) = folders.get(&id).filter(|_| depth <= MAX_DEPTH) else {
        return Err(too_deep(id));
    };
    let mut totals = *own;
    for child in children {
        totals.add(sum(*child, folders, done, depth + 1)?);
    }
    done.insert(id, totals);
    Ok(totals)
}
