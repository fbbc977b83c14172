//! Lists the inputs in a worktree: what `git add --all` would stage of them.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use gix::dir::entry::{Kind, Status};
use gix::index::entry::{Flags, Stage, Stat, stat};

use super::blobs::{Blobs, unreadable};
use super::selection::Selection;
use crate::git::error::Reading;
use crate::git::objects::limits::check_depth;
use crate::git::objects::tree::{self, Node};
use crate::git::worktree::filters::{Filter, Filters};
use crate::git::worktree::on_disk::FileSystem;
use crate::git::worktree::status;
use crate::git::worktree::status::view::{View, kind_of, may_be_unchanged};
use crate::git::{BStr, BString, ByteSlice, EntryKind, ObjectId, Repo, Result};
use crate::support::files::is_absent;

pub(super) struct Input {
    pub node: Node,
    /// Tells that a file was written, even if with its old content.
    pub written: Option<(stat::Time, u32)>,
    pub is_untracked: bool,
    /// No commit can be expected to hold this id.
    pub is_uncommittable: bool,
}

/// The inputs, and the names of the clean filters that were run to tell them.
pub(super) fn inputs(
    repo: &Repo,
    selection: &Selection,
    with_untracked: bool,
) -> Result<(BTreeMap<BString, Input>, BTreeSet<String>)> {
    let view = View::of(repo)?;
    let filters = Filters::of(repo, Duration::MAX);

    let mut scan = Scan {
        repo,
        selection,
        view: &view,
        blobs: Blobs::new(repo, &view, &filters)?,
        file_system: FileSystem::of(repo)?,
        stat_options: stat::Options {
            use_nsec: true,
            ..repo.gix.stat_options().reading("the configuration")?
        },
        real_folders: HashMap::new(),
        files: BTreeMap::new(),
        touched: Vec::new(),
        filters_run: BTreeSet::new(),
    };
    scan.tracked()?;
    if with_untracked {
        scan.untracked()?;
    }
    scan.filter_touched(&filters);
    Ok((scan.files, scan.filters_run))
}

/// What the index says of a path.
#[derive(Clone, Copy)]
struct Staged {
    node: Node,
    /// The file had this stat when it held `node`, if that can be relied on.
    stat: Option<Stat>,
    /// The file's size then. 0 if it is not known.
    size: u32,
    /// A sparse checkout leaves it out, so its absence is no deletion.
    is_sparse: bool,
}

struct Scan<'a> {
    repo: &'a Repo,
    selection: &'a Selection,
    view: &'a View,
    blobs: Blobs<'a>,
    file_system: FileSystem,
    stat_options: stat::Options,
    real_folders: HashMap<Vec<u8>, bool>,
    files: BTreeMap<BString, Input>,
    /// Files under a filter that may be as they were staged, each with its staged blob.
    touched: Vec<(&'a Filter, BString, ObjectId)>,
    filters_run: BTreeSet<String>,
}

impl Input {
    fn of(node: Node, is_untracked: bool) -> Self {
        Self {
            node,
            written: None,
            is_untracked,
            is_uncommittable: false,
        }
    }
}

impl<'a> Scan<'a> {
    fn known_status(&self) -> Option<&'a status::Status> {
        self.repo.store().in_memory.status.get()
    }

    fn tracked(&mut self) -> Result<()> {
        let index = self.view.index();
        for entry in index.entries() {
            let kind = kind_of(entry.mode);
            let is_reliable = entry.stage() == Stage::Unconflicted
                && !entry.flags.contains(Flags::INTENT_TO_ADD)
                && !entry.stat.is_racy(index.timestamp(), self.stat_options)
                // git zeroes the size of an entry that it caught changing within one clock tick.
                && (entry.stat.size != 0 || entry.id.is_empty_blob());
            let staged = Staged {
                node: Node { kind, id: entry.id },
                stat: is_reliable.then_some(entry.stat),
                size: entry.stat.size,
                is_sparse: entry.flags.contains(Flags::SKIP_WORKTREE),
            };
            let path = entry.path(index);
            let is_vouched_for = |status: &status::Status| {
                !(entry.flags).intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID)
                    && !status.modified.contains(path)
                    && !status.unsettled.values().any(|paths| paths.contains(path))
            };
            match kind {
                EntryKind::File | EntryKind::Executable
                    if is_reliable && self.known_status().is_some_and(is_vouched_for) =>
                {
                    if self.selection.has_file(path) {
                        self.files
                            .insert(path.to_owned(), Input::of(staged.node, false));
                    }
                }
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
            check_depth(id, depth)?;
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
                    size: 0,
                    is_sparse: true,
                };
                self.add(path.as_bstr(), Some(staged), kind == EntryKind::Submodule)?;
            }
        }
        Ok(())
    }

    fn untracked(&mut self) -> Result<()> {
        let repo = self.repo;
        let worktrees = LazyCell::new(|| repo.worktrees().unwrap_or_default());
        for (path, is_repository) in self.untracked_paths()? {
            // Coding agents keep their own worktrees below the top, and no commit will hold one.
            let folder = || gix::path::realpath(repo.root().join(path.to_path_lossy()));
            if is_repository && folder().is_ok_and(|folder| worktrees.contains(&folder)) {
                continue;
            }
            if !self.selection.needs_tracking(path.as_bstr()) && !self.files.contains_key(&path) {
                self.add(path.as_bstr(), None, is_repository)?;
            }
        }
        Ok(())
    }

    /// Each with whether it is a repository.
    fn untracked_paths(&self) -> Result<Vec<(BString, bool)>> {
        if let Some(status) = self.known_status() {
            let is_folder = |path: &BString| {
                let about = self
                    .repo
                    .root()
                    .join(path.to_path_lossy())
                    .symlink_metadata();
                about.is_ok_and(|about| about.is_dir())
            };
            let paths = status.untracked_files.iter();
            return Ok(paths.map(|path| (path.clone(), is_folder(path))).collect());
        }
        let gix = &self.view.gix;
        let options = gix.dirwalk_options().reading("the configuration")?;
        let options = options.emit_untracked(gix::dir::walk::EmissionMode::Matching);
        let mut found = gix::dir::walk::delegate::Collect::default();
        gix.dirwalk(
            &self.view.index_to_walk(),
            None::<&BStr>,
            &false.into(),
            options,
            &mut found,
        )
        .reading("the worktree")?;
        let entries = found.unorded_entries.into_iter().map(|(entry, _)| entry);
        let untracked = entries.filter(|entry| entry.status == Status::Untracked);
        Ok(untracked
            .map(|entry| (entry.rela_path, entry.disk_kind == Some(Kind::Repository)))
            .collect())
    }

    fn add(&mut self, path: &BStr, staged: Option<Staged>, is_submodule: bool) -> Result<()> {
        let selection = self.selection;
        let is_input = |is_submodule| {
            if is_submodule {
                selection.has_submodule(path)
            } else {
                selection.has_file(path)
            }
        };
        if is_input(is_submodule)
            && let Some(input) = self.look_at(path, staged)?
            && is_input(input.node.kind == EntryKind::Submodule)
        {
            self.files.insert(path.to_owned(), input);
        }
        Ok(())
    }

    /// Runs the filters that `git status` would. Where one fails, the unfiltered content stands.
    fn filter_touched(&mut self, filters: &Filters) {
        let touched = std::mem::take(&mut self.touched);
        let ran = filters.clean(&touched, |(_, path, staged), content| {
            let id = content.map(|content| {
                self.blobs
                    .of_content(path.as_bstr(), &content, Some(*staged))
            });
            if let (Ok(Ok(id)), Some(input)) = (id, self.files.get_mut(path)) {
                input.node.id = id;
                input.is_uncommittable = false;
            }
        });
        self.filters_run.extend(ran);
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
        let input = |node| Input::of(node, staged.is_none());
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
        if metadata.is_dir() {
            let gitlink = staged
                .map(|staged| staged.node)
                .filter(|node| node.kind == EntryKind::Submodule);
            let found = self.submodule(&file)?;
            let found = found.map(|(id, is_uncommittable)| Input {
                is_uncommittable,
                ..input(Node {
                    kind: EntryKind::Submodule,
                    id,
                })
            });
            return Ok(found.or(gitlink.map(input)));
        }
        let staged_kind = staged.map(|staged| staged.node.kind);
        let Some(kind) = self.file_system.kind_of(&metadata, staged_kind) else {
            return Ok(None);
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
            (self.blobs.of_link(path, &file)?, false)
        } else {
            let staged = staged.filter(|staged| staged.node.kind.is_blob());
            let staged_id = staged.map(|staged| staged.node.id);
            let filter = self.blobs.filter_of(path)?;
            if let (Some(filter), Some(staged)) = (filter, staged)
                && may_be_unchanged(staged.size, metadata.len())
            {
                self.touched.push((filter, path.to_owned(), staged.node.id));
            }
            let id = self.blobs.of(path, &file, staged_id)?;
            (id, filter.is_some() && Some(id) != staged_id)
        };
        Ok(Some(Input {
            written: Some((stat.mtime, stat.ino)),
            is_uncommittable,
            ..input(Node { kind, id })
        }))
    }

    /// The commit that is checked out in `folder`. Where its tracked files differ from that
    /// commit, their own digest stands in, so that what ran is never credited to the commit.
    /// `ignore = dirty` quiets `git status`, but the command still reads those files.
    fn submodule(&mut self, folder: &Path) -> Result<Option<(ObjectId, bool)>> {
        if !folder.join(".git").exists() {
            return Ok(None);
        }
        let submodule = Repo::open(folder)?;
        let Some(head) = submodule.refs().find_ref("HEAD")? else {
            return Ok(None);
        };
        let content = submodule
            .working_tree()
            .scan_inputs(&Selection::new(None), false)?;
        self.filters_run.extend(content.filters_run);
        let digest = content.digest;
        let is_clean = digest == submodule.history().tree_of(head)?;
        Ok(Some(if is_clean {
            (head, false)
        } else {
            (digest, true)
        }))
    }
}
