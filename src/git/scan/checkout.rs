//! What a tree expands to, summed without expanding it.

use super::shard::Label;
use crate::git::EntryKind;

/// The sums stop at the largest number that they can hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checkout {
    /// Regular files, and their bytes.
    pub files: u64,
    pub bytes: u64,
    pub links: u64,
    pub link_bytes: u64,
    /// The folders below the top one.
    pub folders: u64,
    pub submodules: u64,
    /// The most names in one path, and the most bytes.
    pub depth: u32,
    pub length: u32,
}

impl Checkout {
    /// The files and their bytes as a budget counts them, which is with links.
    pub fn with_links(&self) -> (u64, u64) {
        let files = self.files.saturating_add(self.links);
        (files, self.bytes.saturating_add(self.link_bytes))
    }

    /// One entry that is not a folder, or is a folder of which nothing is known.
    pub(super) fn of_entry(label: Label, bytes: u64) -> Self {
        let mut one = Self {
            depth: 1,
            length: label.name_bytes,
            ..Self::default()
        };
        match label.kind {
            EntryKind::File | EntryKind::Executable => (one.files, one.bytes) = (1, bytes),
            EntryKind::Symlink => (one.links, one.link_bytes) = (1, bytes),
            EntryKind::Folder => one.folders = 1,
            EntryKind::Submodule => one.submodules = 1,
        }
        one
    }

    /// This tree, as a folder in another.
    pub(super) fn under(self, label: Label) -> Self {
        let below = self.length.saturating_add((self.length > 0).into());
        Self {
            folders: self.folders.saturating_add(1),
            depth: self.depth.saturating_add(1),
            length: below.saturating_add(label.name_bytes),
            ..self
        }
    }

    #[inline]
    pub(super) fn add(&mut self, other: &Self) {
        self.files = self.files.saturating_add(other.files);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.links = self.links.saturating_add(other.links);
        self.link_bytes = self.link_bytes.saturating_add(other.link_bytes);
        self.folders = self.folders.saturating_add(other.folders);
        self.submodules = self.submodules.saturating_add(other.submodules);
        self.depth = self.depth.max(other.depth);
        self.length = self.length.max(other.length);
    }
}
