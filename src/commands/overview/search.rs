//! Finds the repositories below some folders, one level at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::OverviewRequest;
use super::report::{NotSearched, shown};
use crate::git::{ByteSlice, Repo};
use crate::support::repositories::is_repository;
use crate::support::{deadline, files, parallel, paths};

/// Counted from a starting folder, and anew from the top of each repository.
const MAX_DEPTH: usize = 8;
const MAX_FOLDERS: usize = 200_000;
const MAX_REPOSITORIES: usize = 10_000;
const MAX_POINTER_BYTES: u64 = 64 << 10;

/// Files by which a folder says that a tool made all of it.
const GENERATED_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

#[derive(Default)]
pub struct Discovered {
    pub clones: Vec<RepositoryPlace>,
    pub frozen: BTreeSet<PathBuf>,
    pub not_searched: Vec<NotSearched>,
}

/// One repository, however many of its worktrees were met.
pub struct RepositoryPlace {
    pub top: PathBuf,
    /// The folders that say that they are its linked worktrees.
    pub linked: Vec<PathBuf>,
}

#[derive(Clone)]
struct SearchFolder {
    path: PathBuf,
    depth: usize,
    is_in_repository: bool,
}

enum Mark {
    /// With the folder that its worktrees share.
    Main(PathBuf),
    Linked(PathBuf),
    Frozen,
}

#[derive(Default)]
struct FolderContents {
    mark: Option<Mark>,
    below: Vec<SearchFolder>,
}

pub fn below(question: &Arc<OverviewRequest>) -> Discovered {
    let mut found = Discovered::default();
    let mut clones: BTreeMap<PathBuf, RepositoryPlace> = BTreeMap::new();
    let mut seen = BTreeSet::new();
    let mut level: Vec<_> = question.folders.iter().map(|top| start(top)).collect();
    while !level.is_empty() {
        level.retain(|folder| seen.insert(folder.path.clone().into_os_string()));
        let frozen = level.extract_if(.., |folder| question.is_frozen(&folder.path));
        found.frozen.extend(frozen.map(|folder| folder.path));
        let asked = question.clone();
        let read = move |folder| list(&folder, &asked);
        let listings = deadline::map(level.clone(), parallel::cores(), question.timeout, read);
        for (SearchFolder { path, .. }, listing) in
            std::mem::take(&mut level).into_iter().zip(listings)
        {
            let listing = match listing {
                Some(Ok(listing)) => listing,
                Some(Err(error)) => found.pass_over(&path, error),
                None => found.pass_over(&path, "it gave no answer"),
            };
            match listing.mark {
                // A submodule's git directory must not replace its checkout as the top.
                Some(Mark::Main(common)) if common == path => _ = location(&mut clones, common),
                Some(Mark::Main(common)) => location(&mut clones, common).top = path,
                Some(Mark::Linked(common)) => location(&mut clones, common).linked.push(path),
                Some(Mark::Frozen) => drop(found.frozen.insert(path)),
                None => {}
            }
            for folder in listing.below {
                let limit = if folder.depth > MAX_DEPTH {
                    format!("it is over the limit of {MAX_DEPTH} folders deep")
                } else if seen.len() + level.len() >= MAX_FOLDERS {
                    format!("the search stopped at its limit of {MAX_FOLDERS} folders")
                } else if clones.len() >= MAX_REPOSITORIES {
                    format!("the search stopped at its limit of {MAX_REPOSITORIES} repositories")
                } else {
                    level.push(folder);
                    continue;
                };
                // A deep source tree is nothing unusual, and its own repository answers for it.
                if folder.depth <= MAX_DEPTH || !folder.is_in_repository {
                    found.pass_over(&folder.path, limit);
                    break;
                }
            }
        }
    }
    found.clones = clones.into_values().collect();
    found
}

fn start(path: &Path) -> SearchFolder {
    SearchFolder {
        path: path.to_owned(),
        depth: 0,
        is_in_repository: false,
    }
}

fn location(
    clones: &mut BTreeMap<PathBuf, RepositoryPlace>,
    common: PathBuf,
) -> &mut RepositoryPlace {
    clones.entry(common).or_insert_with_key(|common| {
        let worktree = common.parent().filter(|_| common.ends_with(".git"));
        RepositoryPlace {
            top: worktree.unwrap_or(common).to_owned(),
            linked: Vec::new(),
        }
    })
}

impl Discovered {
    fn pass_over(&mut self, path: &Path, reason: impl ToString) -> FolderContents {
        let (path, reason) = (shown(path), reason.to_string());
        self.not_searched.push(NotSearched { path, reason });
        FolderContents::default()
    }
}

fn list(folder: &SearchFolder, question: &OverviewRequest) -> io::Result<FolderContents> {
    let (mut folders, mut links) = (Vec::new(), Vec::new());
    let (mut dot_git, mut has_head, mut is_generated) = (None, false, false);
    for entry in folder.path.read_dir()? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        has_head |= name == "HEAD";
        is_generated |= GENERATED_MARKS.iter().any(|mark| name == *mark);
        if name == ".git" {
            dot_git = Some(kind);
        } else if kind.is_dir() && name != "node_modules" {
            folders.push(entry.path());
        } else if kind.is_symlink() {
            links.push(entry.path());
        }
    }
    let mark = match dot_git {
        Some(kind) if kind.is_dir() => Some(Mark::Main(folder.path.join(".git"))),
        Some(_) => Some(follow(&folder.path, question)),
        None if has_head && is_repository(&folder.path) => {
            if Repo::is_removed_submodule(&folder.path) {
                return Err(io::Error::other(
                    "it is the repository of a removed submodule, which git cannot open until core.worktree is taken out of its config file",
                ));
            }
            // Worktrees are often kept inside a bare repository, and its own list names them.
            folders.clear();
            links.clear();
            Some(Mark::Main(folder.path.clone()))
        }
        None if is_generated && folder.depth > 0 => return Ok(FolderContents::default()),
        None => None,
    };
    let is_in_repository = folder.is_in_repository || mark.is_some();
    if !is_in_repository {
        let targets = links.iter().flat_map(|link| paths::real(link));
        folders.extend(targets.filter(|to| question.is_frozen(to) || is_repository(to)));
    }
    if let Some(Mark::Main(common)) = &mark {
        // A worktree may lie outside the searched folders, and have repositories in it.
        folders.extend(linked_worktrees(common));
        // The repository of a submodule stays here after its checkout is removed.
        folders.extend(Some(common.join("modules")).filter(|modules| modules.is_dir()));
    }
    let depth = if mark.is_some() { 1 } else { folder.depth + 1 };
    let below = folders.into_iter().map(|path| SearchFolder {
        path,
        depth,
        is_in_repository,
    });
    Ok(FolderContents {
        mark,
        below: below.collect(),
    })
}

/// The folders of a repository's linked worktrees. If the list cannot be read, or a folder is gone,
/// reading the repository reports that.
fn linked_worktrees(common: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = common
        .join("worktrees")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    entries.filter_map(|entry| {
        let dot_git = pointer(&entry.path(), "gitdir", "")?;
        Some(dot_git.parent()?.to_owned())
    })
}

/// The existing path that one of git's files names, after `prefix`.
fn pointer(folder: &Path, file: &str, prefix: &str) -> Option<PathBuf> {
    let text = files::read_bounded(&folder.join(file), MAX_POINTER_BYTES).ok()?;
    let path = text.trim_ascii().strip_prefix(prefix.as_bytes())?;
    paths::real(&folder.join(path.to_path_lossy())).ok()
}

/// Where a `.git` that is a file or a link leads. If nowhere, opening the repository will say why.
fn follow(top: &Path, question: &OverviewRequest) -> Mark {
    let own = top.join(".git");
    let git_dir = pointer(top, ".git", "gitdir: ").or_else(|| paths::real(&own).ok());
    match git_dir.unwrap_or(own) {
        git_dir if question.is_frozen(&git_dir) => Mark::Frozen,
        git_dir => pointer(&git_dir, "commondir", "").map_or(Mark::Main(git_dir), Mark::Linked),
    }
}
