//! Opens a repository that a policy names or a search found, without blocking on a special file
//! such as a FIFO.

use std::path::{Path, PathBuf};

use crate::git::{Error, Repo, Result};

const OPENED_FIRST: [&str; 9] = [
    ".git",
    ".git/HEAD",
    ".git/config",
    ".git/index",
    ".git/packed-refs",
    ".git/shallow",
    ".git/info/exclude",
    ".gitignore",
    ".gitattributes",
];

impl Repo {
    /// Fails if one of the files that gix and git open first is a special file. Both would
    /// otherwise block on a FIFO until something writes to it.
    pub fn refuse_special_files(folder: &Path) -> Result<()> {
        let is_special = |path: &PathBuf| {
            path.metadata()
                .is_ok_and(|found| !found.is_file() && !found.is_dir())
        };
        let mut paths = OPENED_FIRST.iter().map(|name| folder.join(name));
        paths.find(is_special).map_or(Ok(()), |path| {
            Err(Error::unreadable(
                path.display(),
                "it is a special file, such as a FIFO",
            ))
        })
    }

    /// Opens the innermost worktree that contains `path`, and returns it with the path relative to
    /// its root. `path` must not contain symbolic links.
    pub fn around(path: &Path) -> Result<Option<(Self, PathBuf)>> {
        let Some(top) = path.ancestors().find(|top| top.join(".git").exists()) else {
            return Ok(None);
        };
        let above = path.ancestors().skip(1).take_while(|folder| *folder != top);
        let mut folders = above.filter(|folder| folder.starts_with(top)).chain([top]);
        folders.try_for_each(Self::refuse_special_files)?;
        let within = path.strip_prefix(top).unwrap_or(path);
        let repo = Self::open(&crate::support::paths::ordinary(top))?;
        Ok(Some((repo, within.to_owned())))
    }
}
