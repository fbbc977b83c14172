//! Counts what a tree holds, reading each distinct tree and blob once however often it repeats.

use super::tree::{self, EntryKind, MAX_DEPTH};
use super::{IdMap, IdSet, ObjectId, Result, Store};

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

/// One tree's direct children.
#[derive(Default)]
struct Folder {
    blobs: Vec<ObjectId>,
    folders: Vec<ObjectId>,
}

impl Store {
    /// Without `with_bytes` no blob is looked at, so a partial clone can answer too.
    pub fn totals(&self, root: ObjectId, with_bytes: bool) -> Result<Totals> {
        let folders = self.distinct_folders(&[root])?;
        let mut sizes = Vec::new();
        if with_bytes {
            let blobs: Vec<_> = folders.values().flat_map(|f| &f.blobs).copied().collect();
            sizes = self.sizes(&blobs).into_iter().collect::<Result<_>>()?;
        }
        let mut sizes = sizes.into_iter();
        let own = folders.iter().map(|(id, folder)| {
            let files = folder.blobs.len();
            let bytes = sizes.by_ref().take(files).fold(0, u64::saturating_add);
            let files = files as u64;
            (*id, Totals { files, bytes })
        });
        let own: IdMap<_, _> = own.collect();
        sum(root, &folders, &own, &mut IdMap::default(), 0)
    }

    /// Every blob that these trees hold.
    pub fn blobs_in(&self, roots: &[ObjectId]) -> Result<IdSet> {
        let folders = self.distinct_folders(roots)?;
        Ok(folders.into_values().flat_map(|f| f.blobs).collect())
    }

    fn distinct_folders(&self, roots: &[ObjectId]) -> Result<IdMap<ObjectId, Folder>> {
        let mut folders = IdMap::default();
        let mut seen = IdSet::default();
        let mut level = roots.to_vec();
        while !level.is_empty() {
            level.retain(|id| seen.insert(*id));
            let read = self.map(&level, 64, |store, id| store.folder(*id));
            for (id, folder) in std::mem::take(&mut level).into_iter().zip(read) {
                let folder = folder?;
                level.extend(&folder.folders);
                folders.insert(id, folder);
            }
        }
        Ok(folders)
    }

    fn folder(&self, id: ObjectId) -> Result<Folder> {
        let mut folder = Folder::default();
        for entry in tree::entries(id, &self.read(id, super::ObjectKind::Tree)?) {
            let entry = entry?;
            match entry.kind() {
                EntryKind::Folder => folder.folders.push(entry.id()),
                EntryKind::Submodule => {}
                _ => folder.blobs.push(entry.id()),
            }
        }
        Ok(folder)
    }
}

fn sum(
    id: ObjectId,
    folders: &IdMap<ObjectId, Folder>,
    own: &IdMap<ObjectId, Totals>,
    done: &mut IdMap<ObjectId, Totals>,
    depth: usize,
) -> Result<Totals> {
    if let Some(totals) = done.get(&id) {
        return Ok(*totals);
    }
    if depth > MAX_DEPTH {
        return Err(tree::too_deep(id));
    }
    let mut totals = own.get(&id).copied().unwrap_or_default();
    for child in folders.get(&id).into_iter().flat_map(|f| &f.folders) {
        totals.add(sum(*child, folders, own, done, depth + 1)?);
    }
    done.insert(id, totals);
    Ok(totals)
}
