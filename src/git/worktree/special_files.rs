//! Opens the repositories that a policy or a search names, without waiting on a special file.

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
    /// Opening a FIFO waits for a writer, in gix as in git. This looks at the files that both
    /// open first.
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

    /// The nearest worktree that holds `path`, which has no links in it, and the path within that.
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
