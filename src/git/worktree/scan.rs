//! Looks at the files of a worktree the way `git add` does.
//!
//! The status, the digest of a check's inputs and the commit of uncommitted work all learn from
//! here which files are untracked and what is at a path, so that they agree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gix::dir::entry::{Kind, Status};
use gix::dir::walk::{EmissionMode, delegate::Collect};
use gix::index::State;
use gix::index::fs::Metadata;

use super::content::blobs::unreadable;
use crate::git::error::Reading;
use crate::git::{BStr, BString, ByteSlice, EntryKind, ObjectId, Repo, Result};
use crate::support::files::is_absent;

/// What is at a path in the worktree.
pub(super) enum OnDisk {
    Absent,
    /// A FIFO, a socket or a device, none of which git can store.
    Special,
    Folder(PathBuf),
    /// A regular file or a symbolic link, with the kind that `git add` would give it.
    File {
        file: PathBuf,
        kind: EntryKind,
        metadata: Metadata,
    },
}

/// Looks up paths in one worktree. Each thread needs its own clone.
#[derive(Clone)]
pub(super) struct Scanner {
    root: PathBuf,
    /// The value of `core.symlinks`.
    has_symlinks: bool,
    /// The value of `core.fileMode`.
    has_executable_bit: bool,
    /// For each parent folder seen so far, whether it is a folder on disk too.
    real_folders: HashMap<Vec<u8>, bool>,
}

impl Scanner {
    pub fn new(repo: &Repo) -> Result<Self> {
        let system = repo.gix.filesystem_options().reading("the configuration")?;
        Ok(Self {
            root: repo.root().to_owned(),
            has_symlinks: system.symlink,
            has_executable_bit: system.executable_bit,
            real_folders: HashMap::new(),
        })
    }

    /// Finds what is at `path`. If the file system has no links or no executable bit, a file keeps
    /// the kind with which it is `staged`.
    pub fn look(&mut self, path: &BStr, staged: Option<EntryKind>) -> Result<OnDisk> {
        if !self.is_in_real_folder(path) {
            return Ok(OnDisk::Absent);
        }
        let file = self.root.join(path.to_path_lossy());
        let metadata = match Metadata::from_path_no_follow(&file) {
            Err(error) if is_absent(&error) => return Ok(OnDisk::Absent),
            metadata => metadata.map_err(unreadable(path))?,
        };
        let kind = match staged {
            _ if metadata.is_symlink() => EntryKind::Symlink,
            _ if metadata.is_dir() => return Ok(OnDisk::Folder(file)),
            _ if !metadata.is_file() => return Ok(OnDisk::Special),
            Some(EntryKind::Symlink) if !self.has_symlinks => EntryKind::Symlink,
            Some(EntryKind::Executable) if !self.has_executable_bit => EntryKind::Executable,
            _ if self.has_executable_bit && metadata.is_executable() => EntryKind::Executable,
            _ => EntryKind::File,
        };
        Ok(OnDisk::File {
            file,
            kind,
            metadata,
        })
    }

    /// When a symbolic link has replaced a folder, git treats the folder's files as deleted.
    fn is_in_real_folder(&mut self, path: &[u8]) -> bool {
        memchr::memchr_iter(b'/', path).all(|end| {
            let folder = &path[..end];
            if let Some(is_real) = self.real_folders.get(folder) {
                return *is_real;
            }
            let is_real = match self.root.join(folder.to_path_lossy()).symlink_metadata() {
                Ok(metadata) => metadata.is_dir(),
                Err(error) => !is_absent(&error),
            };
            self.real_folders.insert(folder.to_vec(), is_real);
            is_real
        })
    }
}

/// Opens the repository in `folder` and reads its HEAD, which is what `git add` would stage for it.
/// Returns `None` for a plain folder, and for a repository without commits.
pub(super) fn nested_repository(folder: &Path) -> Result<Option<(Repo, ObjectId)>> {
    if !folder.join(".git").exists() {
        return Ok(None);
    }
    let repo = Repo::open(folder)?;
    let head = repo.refs().find_ref("HEAD")?;
    Ok(head.map(|head| (repo, head)))
}

/// Lists the untracked files, each with whether it is a nested repository.
pub(super) fn untracked(repo: &gix::Repository, index: &State) -> Result<Vec<(BString, bool)>> {
    let entries = walk(repo, index, None)?.into_iter();
    Ok(entries
        .filter(|entry| entry.status == Status::Untracked)
        .filter(|entry| entry.disk_kind != Some(Kind::Untrackable))
        .map(|entry| (entry.rela_path, entry.disk_kind == Some(Kind::Repository)))
        .collect())
}

/// Lists the ignored files. A folder that an ignore rule matches is listed without its contents.
pub(super) fn ignored(repo: &gix::Repository, index: &State) -> Result<Vec<BString>> {
    let entries = walk(repo, index, Some(EmissionMode::Matching))?.into_iter();
    let ignored = entries.filter(|entry| matches!(entry.status, Status::Ignored(_)));
    Ok(ignored.map(|entry| entry.rela_path).collect())
}

fn walk(
    repo: &gix::Repository,
    index: &State,
    ignored: Option<EmissionMode>,
) -> Result<Vec<gix::dir::Entry>> {
    let options = repo.dirwalk_options().reading("the configuration")?;
    let options = options
        .emit_untracked(EmissionMode::Matching)
        .emit_ignored(ignored);
    let mut found = Collect::default();
    repo.dirwalk(index, None::<&BStr>, &false.into(), options, &mut found)
        .reading("the worktree")?;
    let entries = found.into_entries_by_path().into_iter();
    Ok(entries.map(|(entry, _)| entry).collect())
}

/// The content of the blob that git stores for a symbolic link to `target`.
pub fn link_blob(target: &Path) -> Vec<u8> {
    let target = target.as_os_str().as_encoded_bytes().as_bstr();
    gix::path::to_unix_separators_on_windows(target).to_vec()
}
