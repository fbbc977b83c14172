//! Recognises a repository by its files, and finds the repositories that a pattern matches.

use std::path::{Path, PathBuf};

use super::files::is_absent;
use super::glob::{Search, WILDCARDS};
use super::paths::{self, Unset};

/// The most folders that `**` matches.
const MAX_DEPTH: usize = 8;

pub fn is_repository(folder: &Path) -> bool {
    let has = |name| folder.join(name).symlink_metadata().is_ok();
    has(".git") || ["HEAD", "objects", "refs"].into_iter().all(has)
}

/// A folder that a policy's path names.
#[derive(Clone)]
pub struct NamedFolder {
    /// The path as written, with its wildcards filled in.
    pub shown: String,
    pub folder: PathBuf,
    pub is_match: bool,
}

/// Returns the folder that a plain path names, or the sorted repositories that a pattern matches. A
/// folder for which `is_closed` is true is never looked into, and is returned if its path matches.
pub fn named_by(
    written: &str,
    start: &Path,
    is_closed: &dyn Fn(&Path) -> bool,
) -> Result<Vec<NamedFolder>, Unset> {
    let whole = paths::resolve(written, start)?;
    let wildcard = written.find(WILDCARDS).filter(|_| !whole.exists());
    let Some(wildcard) = wildcard else {
        return Ok(vec![NamedFolder {
            shown: written.to_owned(),
            folder: whole,
            is_match: false,
        }]);
    };
    let (fixed, rest) = paths::split_at_wildcard(written, wildcard);
    let pattern = paths::resolve(&rest, Path::new(""))?;
    let pattern = pattern.to_string_lossy();
    let search = Search {
        is_closed,
        descends: &|folder, depth| {
            depth < MAX_DEPTH
                && !folder.ends_with("node_modules")
                && !folder.is_symlink()
                && !is_repository(folder)
        },
        ..Search::default()
    };
    // A folder that cannot be listed may be a repository, or contain one. It is kept, so that the
    // attempt to open it reports the problem.
    let is_wanted = |folder: &Path| {
        folder.is_dir()
            && (is_closed(folder) || is_repository(folder) || folder.read_dir().is_err())
    };
    let mut found = Vec::new();
    for result in search.find(&paths::resolve(fixed, start)?, &pattern) {
        let folder = match result {
            Ok(folder) if is_wanted(&folder.path) => folder,
            Err(unreadable) if !is_absent(&unreadable.cause) => unreadable.folder,
            _ => continue,
        };
        found.push(NamedFolder {
            shown: format!("{fixed}{}", folder.relative),
            folder: folder.path,
            is_match: true,
        });
    }
    found.sort_by(|a, b| a.shown.cmp(&b.shown));
    found.dedup_by(|a, b| a.shown == b.shown);
    Ok(found)
}
