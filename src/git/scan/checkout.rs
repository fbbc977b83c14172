//! Adds up what checking out a tree would create, without listing its paths.

use super::shard::Label;
use crate::git::EntryKind;

/// The totals of a tree and all its subtrees. They saturate instead of overflowing.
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
    /// The depth of the deepest path, and the length in bytes of the longest.
    pub depth: u32,
    pub length: u32,
}

impl Checkout {
    /// The number of files and their bytes including symlinks, which is how a budget counts them.
    pub fn with_links(&self) -> (u64, u64) {
        let files = self.files.saturating_add(self.links);
        (files, self.bytes.saturating_add(self.link_bytes))
    }

    /// The totals of a single entry. A folder counts as empty, which is for one that was not
    /// fetched.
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

    /// This tree's totals as seen from its parent, in which it is the entry `label`.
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
