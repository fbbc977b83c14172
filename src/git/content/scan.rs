//! Lists the inputs in a worktree: what `git add --all` would stage of them.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;

use gix::dir::entry::{Kind, Status};
use gix::index::entry::{Flags, Mode, Stage, Stat, stat};
use gix::submodule::config::Ignore;

use super::blobs::{Blobs, unreadable};
use super::selection::Selection;
use crate::git::error::Reading;
use crate::git::tree::{self, MAX_DEPTH, Node};
use crate::git::{BStr, BString, ByteSlice, EntryKind, ObjectId, ObjectKind, Repo, Result};

pub(super) struct Input {
    pub node: Node,
    /// Tells that a file was written, even if with its old content.
    pub written: Option<(stat::Time, u32)>,
    pub is_untracked: bool,
    /// No commit can be expected to hold this id.
    pub is_uncommittable: bool,
}

pub(super) fn inputs(
    repo: &Repo,
    selection: &Selection,
    with_untracked: bool,
) -> Result<BTreeMap<BString, Input>> {
    let index = repo.gix.index_or_empty().reading("the index")?;
    let system = repo.gix.filesystem_options().reading("the configuration")?;
    let mut scan = Scan {
        repo,
        selection,
        index: &index,
        blobs: Blobs::new(repo, &index)?,
        has_symlinks: system.symlink,
        has_executable_bit: system.executable_bit,
        stat_options: stat::Options {
            use_nsec: true,
            ..repo.gix.stat_options().reading("the configuration")?
        },
        real_folders: HashMap::new(),
        files: BTreeMap::new(),
    };
    scan.tracked()?;
    if with_untracked {
        scan.untracked()?;
    }
    Ok(scan.files)
}

/// What the index says of a path.
#[derive(Clone, Copy)]
struct Staged {
    node: Node,
    /// The file had this stat when it held `node`, if that can be relied on.
    stat: Option<Stat>,
    /// A sparse checkout leaves it out, so its absence is no deletion.
    is_sparse: bool,
}

struct Scan<'a> {
    repo: &'a Repo,
    selection: &'a Selection,
    index: &'a gix::index::State,
    blobs: Blobs<'a>,
    has_symlinks: bool,
    has_executable_bit: bool,
    stat_options: stat::Options,
    real_folders: HashMap<Vec<u8>, bool>,
    files: BTreeMap<BString, Input>,
}

impl Scan<'_> {
    fn tracked(&mut self) -> Result<()> {
        let index = self.index;
        for entry in index.entries() {
            let kind = match entry.mode {
                Mode::FILE_EXECUTABLE => EntryKind::Executable,
                Mode::SYMLINK => EntryKind::Symlink,
                Mode::COMMIT => EntryKind::Submodule,
                Mode::DIR => EntryKind::Folder,
                _ => EntryKind::File,
            };
            let is_reliable = entry.stage() == Stage::Unconflicted
                && !entry.flags.contains(Flags::INTENT_TO_ADD)
                && !entry.stat.is_racy(index.timestamp(), self.stat_options)
                // git zeroes the size of an entry that it caught changing within one clock tick.
                && (entry.stat.size != 0 || entry.id.is_empty_blob());
            let staged = Staged {
                node: Node { kind, id: entry.id },
                stat: is_reliable.then_some(entry.stat),
                is_sparse: entry.flags.contains(Flags::SKIP_WORKTREE),
            };
            match kind {
                EntryKind::Folder => self.sparse_folder(entry.path(index), entry.id)?,
                _ => self.add(
                    entry.path(index),
                    Some(staged),
                    kind == EntryKind::Submodule,
                )?,
            }
        }
        Ok(())
    }

    /// A sparse index holds a whole folder as one entry, named with a slash.
    fn sparse_folder(&mut self, folder: &BStr, id: ObjectId) -> Result<()> {
        let mut folders = vec![(folder.to_vec(), id, 0)];
        while let Some((folder, id, depth)) = folders.pop() {
            if depth > MAX_DEPTH {
                return Err(tree::too_deep(id));
            }
            for entry in tree::entries(id, &self.repo.store().tree(id)?) {
                let entry = entry?;
                let (kind, id, path) = (entry.kind(), entry.id(), [&folder, entry.name()].concat());
                if kind == EntryKind::Folder {
                    folders.push(([&path[..], b"/"].concat(), id, depth + 1));
                    continue;
                }
                let staged = Staged {
                    node: Node { kind, id },
                    stat: None,
                    is_sparse: true,
                };
                self.add(path.as_bstr(), Some(staged), kind == EntryKind::Submodule)?;
            }
        }
        Ok(())
    }

    fn untracked(&mut self) -> Result<()> {
        let gix = &self.repo.gix;
        let options = gix.dirwalk_options().reading("the configuration")?;
        let options = options.emit_untracked(gix::dir::walk::EmissionMode::Matching);
        let mut found = gix::dir::walk::delegate::Collect::default();
        gix.dirwalk(
            self.index,
            None::<&BStr>,
            &false.into(),
            options,
            &mut found,
        )
        .reading("the worktree")?;
        for (entry, _) in found.unorded_entries {
            let path = entry.rela_path.as_bstr();
            let is_scratch = self.selection.scratch.iter().any(|glob| glob.matches(path));
            if entry.status == Status::Untracked && !is_scratch && !self.files.contains_key(path) {
                self.add(path, None, entry.disk_kind == Some(Kind::Repository))?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &BStr, staged: Option<Staged>, is_submodule: bool) -> Result<()> {
        let selection = self.selection;
        let is_input = |is_submodule| match is_submodule {
            true => selection.has_submodule(path),
            false => selection.has_file(path),
        };
        if is_input(is_submodule)
            && let Some(input) = self.look_at(path, staged)?
            && is_input(input.node.kind == EntryKind::Submodule)
        {
            self.files.insert(path.to_owned(), input);
        }
        Ok(())
    }

    /// git does not look through a link that has taken a folder's place.
    fn is_in_real_folder(&mut self, path: &[u8]) -> bool {
        let root = self.repo.root();
        memchr::memchr_iter(b'/', path).all(|end| {
            let folder = &path[..end];
            if let Some(is_real) = self.real_folders.get(folder) {
                return *is_real;
            }
            let is_real = match root.join(folder.to_path_lossy()).symlink_metadata() {
                Ok(metadata) => metadata.is_dir(),
                Err(error) => !is_absent(&error),
            };
            self.real_folders.insert(folder.to_vec(), is_real);
            is_real
        })
    }

    fn look_at(&mut self, path: &BStr, staged: Option<Staged>) -> Result<Option<Input>> {
        let input = |node| Input {
            node,
            written: None,
            is_untracked: staged.is_none(),
            is_uncommittable: false,
        };
        let file = self.repo.root().join(path.to_path_lossy());
        let metadata = self
            .is_in_real_folder(path)
            .then(|| gix::index::fs::Metadata::from_path_no_follow(&file));
        let metadata = match metadata {
            Some(Ok(metadata)) => metadata,
            Some(Err(error)) if !is_absent(&error) => return Err(unreadable(path)(error)),
            _ => {
                return Ok(staged
                    .filter(|staged| staged.is_sparse)
                    .map(|staged| input(staged.node)));
            }
        };
        let staged_kind = staged.map(|staged| staged.node.kind);
        let kind = match staged_kind {
            _ if metadata.is_dir() => {
                let gitlink = staged
                    .map(|staged| staged.node)
                    .filter(|node| node.kind == EntryKind::Submodule);
                let found = self.submodule(path, &file)?;
                let found = found.map(|(id, is_uncommittable)| Input {
                    is_uncommittable,
                    ..input(Node {
                        kind: EntryKind::Submodule,
                        id,
                    })
                });
                return Ok(found.or(gitlink.map(input)));
            }
            _ if metadata.is_symlink() => EntryKind::Symlink,
            _ if !metadata.is_file() => return Ok(None),
            Some(EntryKind::Symlink) if !self.has_symlinks => EntryKind::Symlink,
            Some(EntryKind::Executable) if !self.has_executable_bit => EntryKind::Executable,
            _ if self.has_executable_bit && metadata.is_executable() => EntryKind::Executable,
            _ => EntryKind::File,
        };
        let stat = Stat::from_fs(&metadata).unwrap_or_default();
        let is_unchanged = |staged: &Staged| {
            staged.node.kind == kind
                && staged
                    .stat
                    .is_some_and(|then| then.matches(&stat, self.stat_options))
        };
        let (id, is_uncommittable) = if let Some(staged) = staged.filter(is_unchanged) {
            (staged.node.id, false)
        } else if metadata.is_symlink() {
            let target = std::fs::read_link(&file).map_err(unreadable(path))?;
            let target = gix::path::to_unix_separators_on_windows(
                target.as_os_str().as_encoded_bytes().as_bstr(),
            );
            (self.repo.store().id_of(ObjectKind::Blob, &target)?, false)
        } else {
            let staged = staged
                .map(|staged| staged.node)
                .filter(|node| node.kind.is_blob());
            let blob = self.blobs.of(path, &file, staged.map(|node| node.id))?;
            (blob.id, blob.is_unfiltered)
        };
        Ok(Some(Input {
            written: Some((stat.mtime, stat.ino)),
            is_uncommittable,
            ..input(Node { kind, id })
        }))
    }

    /// The commit that is checked out in `folder`. Where its tracked files differ from that
    /// commit, their own digest stands in, so that what ran is never credited to the commit.
    fn submodule(&self, path: &BStr, folder: &Path) -> Result<Option<(ObjectId, bool)>> {
        if !folder.join(".git").exists() {
            return Ok(None);
        }
        let submodule = Repo::open(folder)?;
        let Some(head) = submodule.find_ref("HEAD")? else {
            return Ok(None);
        };
        let declared = self
            .repo
            .gix
            .submodules()
            .ok()
            .flatten()
            .into_iter()
            .flatten();
        let ignores_changes = declared
            .filter(|declared| declared.path().is_ok_and(|own| own == path))
            .any(|declared| matches!(declared.ignore(), Ok(Some(Ignore::Dirty | Ignore::All))));
        if ignores_changes {
            return Ok(Some((head, false)));
        }
        let digest = submodule.scan_inputs(&Selection::new(None), false)?.digest;
        let is_clean = digest == submodule.tree_of(head)?;
        Ok(Some(if is_clean {
            (head, false)
        } else {
            (digest, true)
        }))
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}
