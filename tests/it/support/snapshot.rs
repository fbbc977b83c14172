//! The state of a folder, exact enough to show that nothing was written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

/// Every path under a folder. Folders are included, because their modification times reveal a file
/// that was created and deleted again.
pub struct Snapshot {
    root: PathBuf,
    entries: BTreeMap<PathBuf, Entry>,
}

#[derive(PartialEq)]
struct Entry {
    content: Vec<u8>,
    permissions: fs::Permissions,
    kind: fs::FileType,
    modified: SystemTime,
}

impl Snapshot {
    pub fn of(root: &Path) -> Self {
        let entries = WalkDir::new(root).into_iter().map(|entry| {
            let path = entry.unwrap().into_path();
            let name = path.strip_prefix(root).unwrap().to_owned();
            (name, Entry::read(&path))
        });
        Self {
            root: root.to_owned(),
            entries: entries.collect(),
        }
    }

    /// The paths that were added, removed, rewritten or touched since.
    pub fn changes(&self) -> Vec<PathBuf> {
        let now = Self::of(&self.root).entries;
        let names: BTreeSet<_> = self.entries.keys().chain(now.keys()).collect();
        let changed = |name: &&PathBuf| self.entries.get(*name) != now.get(*name);
        names.into_iter().filter(changed).cloned().collect()
    }

    #[track_caller]
    pub fn assert_unchanged(&self) {
        let changes = self.changes();
        let root = self.root.display();
        assert!(changes.is_empty(), "written under {root}: {changes:?}");
    }
}

impl Entry {
    fn read(path: &Path) -> Self {
        let metadata = fs::symlink_metadata(path).unwrap();
        let content = if metadata.is_symlink() {
            fs::read_link(path)
                .unwrap()
                .into_os_string()
                .into_encoded_bytes()
        } else if metadata.is_file() {
            fs::read(path).unwrap()
        } else {
            Vec::new()
        };
        Self {
            content,
            permissions: metadata.permissions(),
            kind: metadata.file_type(),
            modified: metadata.modified().unwrap(),
        }
    }
}
