//! What `git add` takes a path in the worktree for.

use std::path::Path;

use gix::index::fs::Metadata;

use crate::git::error::Reading;
use crate::git::{ByteSlice, EntryKind, Repo, Result};

/// What git trusts the worktree's file system to keep.
pub(in crate::git) struct FileSystem {
    has_symlinks: bool,
    has_executable_bit: bool,
}

impl FileSystem {
    pub fn of(repo: &Repo) -> Result<Self> {
        let system = repo.gix.filesystem_options().reading("the configuration")?;
        Ok(Self {
            has_symlinks: system.symlink,
            has_executable_bit: system.executable_bit,
        })
    }

    /// What it cannot keep stays as it is `staged`. `None` for a folder or a special file.
    pub fn kind_of(&self, metadata: &Metadata, staged: Option<EntryKind>) -> Option<EntryKind> {
        Some(match staged {
            _ if metadata.is_symlink() => EntryKind::Symlink,
            _ if !metadata.is_file() => return None,
            Some(EntryKind::Symlink) if !self.has_symlinks => EntryKind::Symlink,
            Some(EntryKind::Executable) if !self.has_executable_bit => EntryKind::Executable,
            _ if self.has_executable_bit && metadata.is_executable() => EntryKind::Executable,
            _ => EntryKind::File,
        })
    }
}

/// The blob that stands for a link to `target`.
pub fn link_blob(target: &Path) -> Vec<u8> {
    let target = target.as_os_str().as_encoded_bytes().as_bstr();
    gix::path::to_unix_separators_on_windows(target).to_vec()
}
