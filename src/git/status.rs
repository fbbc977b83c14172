//! What a worktree holds beyond its HEAD, found without refreshing the index or running a filter.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use gix::index::entry::{Flags, Mode};
use gix::state::InProgress;
use gix::status::plumbing::index_as_worktree::traits::{FastEq, SubmoduleStatus};
use gix::status::plumbing::index_as_worktree::{Change, EntryStatus};
use gix::status::plumbing::index_as_worktree_with_renames::{Entry, VisitEntry};
use sha2::{Digest, Sha256};

use super::error::Reading;
use super::tree::{EntryKind, Node};
use super::{BStr, BString, ByteSlice, LfsPointer, ObjectId, Repo, Result};

#[derive(Debug, Default)]
pub struct Status {
    pub staged: BTreeSet<BString>,
    pub modified: BTreeSet<BString>,
    /// A folder that is wholly untracked stands for its files.
    pub untracked: BTreeSet<BString>,
}

impl Status {
    pub fn paths(&self) -> BTreeSet<&BString> {
        let all = self.staged.iter().chain(&self.modified);
        all.chain(&self.untracked).collect()
    }
}

impl Repo {
    /// The git command that is waiting to be continued or aborted.
    pub fn operation_in_progress(&self) -> Result<Option<&'static str>> {
        let is_picking = |name| Ok(self.uses_reftable() && self.find_ref(name)?.is_some());
        Ok(match self.gix.state() {
            Some(InProgress::ApplyMailbox | InProgress::ApplyMailboxRebase) => Some("am"),
            Some(InProgress::Bisect) => Some("bisect"),
            Some(InProgress::CherryPick | InProgress::CherryPickSequence) => Some("cherry-pick"),
            Some(InProgress::Merge) => Some("merge"),
            Some(InProgress::Rebase | InProgress::RebaseInteractive) => Some("rebase"),
            Some(InProgress::Revert | InProgress::RevertSequence) => Some("revert"),
            None if is_picking("CHERRY_PICK_HEAD")? => Some("cherry-pick"),
            None if is_picking("REVERT_HEAD")? => Some("revert"),
            // Between two commits of a series, only the list of the rest is left.
            None if self.git_dir().join("sequencer/todo").exists() => Some("cherry-pick"),
            None => None,
        })
    }

    /// Whether the ignore rules cover a file, given by its path in the worktree.
    pub fn is_ignored(&self, path: &Path) -> Result<bool> {
        let no_index = gix::index::State::new(self.store().hash());
        let mut rules = self
            .gix
            .excludes(&no_index, None, Default::default())
            .reading("the ignore rules")?;
        Ok(rules
            .at_path(path, Some(Mode::FILE))
            .is_ok_and(|found| found.is_excluded()))
    }

    /// How the index and the files differ from `head`.
    pub fn status(&self, head: ObjectId) -> Result<Status> {
        let Some(worktree) = self.worktree() else {
            return Ok(Status::default());
        };
        let repo = self
            .without_external_programs()
            .reading("the configuration")?;
        let index = repo.index_or_empty().reading("the index")?;
        let mut seen = Seen::default();
        let walk = repo.dirwalk_options().reading("the configuration")?;
        let options = gix::status::index_worktree::Options {
            dirwalk_options: Some(
                walk.emit_untracked(gix::dir::walk::EmissionMode::CollapseDirectory),
            ),
            // Starting threads costs more than looking at a few files.
            thread_limit: (index.entries().len() < 1000).then_some(1),
            ..Default::default()
        };
        repo.index_worktree_status(
            &index,
            None::<&BStr>,
            &mut seen,
            FastEq,
            SkipSubmodules,
            &mut gix::progress::Discard,
            &AtomicBool::new(false),
            options,
        )
        .reading("the worktree")?;

        let mut status = seen.status;
        for (path, id) in seen.other_content {
            if !self.is_unchanged_lfs_file(&worktree.join(path.to_path_lossy()), id) {
                status.modified.insert(path);
            }
        }
        for entry in index.entries().iter().filter(|e| e.mode == Mode::COMMIT) {
            let path = entry.path(&index);
            if self.is_submodule_changed(&worktree.join(path.to_path_lossy()), path, entry.id)? {
                status.modified.insert(path.to_owned());
            }
        }
        status.staged = self.staged(&index, self.tree_of(head)?)?;
        Ok(status)
    }

    fn staged(&self, index: &gix::index::State, head_tree: ObjectId) -> Result<BTreeSet<BString>> {
        let cached = index.tree().filter(|tree| tree.num_entries.is_some());
        if cached.is_some_and(|tree| tree.id == head_tree) {
            return Ok(BTreeSet::new());
        }
        let head = self.store().snapshot(head_tree);
        let mut staged = BTreeSet::new();
        for entry in index.entries() {
            let kind = match entry.mode {
                Mode::DIR => EntryKind::Folder,
                Mode::COMMIT => EntryKind::Submodule,
                Mode::SYMLINK => EntryKind::Symlink,
                Mode::FILE_EXECUTABLE => EntryKind::Executable,
                _ => EntryKind::File,
            };
            let (path, id) = (entry.path(index), entry.id);
            let is_promised = entry.flags.contains(Flags::INTENT_TO_ADD);
            if !is_promised && head.get(path)? != Some(Node { kind, id }) {
                staged.insert(path.to_owned());
            }
        }
        // Deletions. A sparse index holds a whole folder as one entry, named with a slash.
        let mut folders = vec![BString::default()];
        while let Some(folder) = folders.pop() {
            for (name, node) in head.list(&folder)?.iter() {
                let slash = if node.kind == EntryKind::Folder {
                    "/"
                } else {
                    ""
                };
                let path: BString = [&folder[..], name, slash.as_bytes()].concat().into();
                if index.entry_range(path.as_bstr()).is_some() {
                } else if node.kind != EntryKind::Folder {
                    staged.insert(path);
                } else if index.prefixed_entries(path.as_bstr()).is_some() {
                    folders.push(path);
                } else if !node.id.is_empty_tree() {
                    staged.insert(path);
                }
            }
        }
        Ok(staged)
    }

    /// With the LFS filter off, a file that was merely touched differs from its pointer.
    fn is_unchanged_lfs_file(&self, file: &Path, staged: ObjectId) -> bool {
        let Ok(Some(pointer)) = LfsPointer::read(self.store(), staged) else {
            return false;
        };
        file.metadata().is_ok_and(|m| m.len() == pointer.size)
            && sha256_of(file).is_ok_and(|digest| digest == pointer.sha256)
    }

    fn is_submodule_changed(&self, folder: &Path, path: &BStr, staged: ObjectId) -> Result<bool> {
        use gix::submodule::config::Ignore;
        if !folder.join(".git").exists() {
            return Ok(false);
        }
        let mut declared = self.gix.submodules().ok().flatten().into_iter().flatten();
        let ignore = declared
            .find(|submodule| submodule.path().is_ok_and(|own| own == path))
            .and_then(|submodule| submodule.ignore().ok().flatten());
        if ignore == Some(Ignore::All) {
            return Ok(false);
        }
        let submodule = Repo::open(folder)?;
        if submodule.find_ref("HEAD")? != Some(staged) {
            return Ok(true);
        }
        if ignore == Some(Ignore::Dirty) {
            return Ok(false);
        }
        let mut status = submodule.status(staged)?;
        if ignore == Some(Ignore::Untracked) {
            status.untracked.clear();
        }
        Ok(!status.paths().is_empty())
    }
}

fn sha256_of(file: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(file)?;
    let (mut digest, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(crate::text::hex(&digest.finalize())),
            length => digest.update(&buffer[..length]),
        }
    }
}

#[derive(Default)]
struct Seen {
    status: Status,
    /// Files whose content alone differs from the staged blob.
    other_content: Vec<(BString, ObjectId)>,
}

impl<'index> VisitEntry<'index> for Seen {
    type ContentChange = ();
    type SubmoduleStatus = ();

    fn visit_entry(&mut self, found: Entry<'index, (), ()>) {
        if found.summary().is_none() {
            return;
        }
        let path = found.destination_rela_path().to_owned();
        match found {
            Entry::Modification {
                entry,
                status:
                    EntryStatus::Change(Change::Modification {
                        executable_bit_changed: false,
                        ..
                    }),
                ..
            } => self.other_content.push((path, entry.id)),
            Entry::DirectoryContents { .. } => drop(self.status.untracked.insert(path)),
            _ => drop(self.status.modified.insert(path)),
        }
    }
}

/// gix would open each submodule with its filters on, so they are looked at separately.
#[derive(Clone)]
struct SkipSubmodules;

impl SubmoduleStatus for SkipSubmodules {
    type Output = ();

    fn status(&mut self, _: &gix::index::Entry, _: &BStr) -> gix::Result<Option<()>> {
        Ok(None)
    }
}
