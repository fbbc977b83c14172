//! Tells a repository by its files, and finds those that a path with wildcards names.

use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
use gix::glob::wildmatch;

use super::paths::{self, Unset};

/// How many folders `**` stands for at most.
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

/// The one folder of a plain path, or the repositories that a pattern matches, in order.
/// `is_closed` tells the folders that must not be looked into. They are given as they are.
pub fn named_by(
    written: &str,
    start: &Path,
    is_closed: &dyn Fn(&Path) -> bool,
) -> Result<Vec<NamedFolder>, Unset> {
    let whole = paths::resolve(written, start)?;
    let wildcard = written.find(['*', '?', '[']).filter(|_| !whole.exists());
    let Some(wildcard) = wildcard else {
        return Ok(vec![NamedFolder {
            shown: written.to_owned(),
            folder: whole,
            is_match: false,
        }]);
    };
    let (fixed, rest) = paths::split_at_wildcard(written, wildcard);
    let mut found = vec![NamedFolder {
        shown: fixed.to_owned(),
        folder: paths::resolve(fixed, start)?,
        is_match: true,
    }];
    for part in rest.split('/') {
        let pattern = paths::resolve(part, Path::new(""))?;
        let pattern = pattern.as_os_str().as_encoded_bytes();
        found.retain(|one| part.is_empty() || !is_closed(&one.folder));
        found = match part {
            "" => found,
            "**" => with_all_below(found, is_closed),
            _ => found.iter().flat_map(|one| one.below(pattern)).collect(),
        };
    }
    // What cannot be listed may be a repository, and is reported when it is opened.
    found.retain(|NamedFolder { folder, .. }| {
        is_closed(folder) || is_repository(folder) || folder.read_dir().is_err()
    });
    found.sort_by(|a, b| a.shown.cmp(&b.shown));
    found.dedup_by(|a, b| a.shown == b.shown);
    Ok(found)
}

fn with_all_below(
    mut level: Vec<NamedFolder>,
    is_closed: &dyn Fn(&Path) -> bool,
) -> Vec<NamedFolder> {
    let mut all = level.clone();
    for _ in 0..MAX_DEPTH {
        level = level.iter().flat_map(|one| one.below(b"*")).collect();
        level.retain(|one| !one.folder.ends_with("node_modules"));
        all.extend(level.iter().cloned());
        level.retain(|NamedFolder { folder, .. }| {
            !is_closed(folder) && !folder.is_symlink() && !is_repository(folder)
        });
    }
    all
}

impl NamedFolder {
    /// As in a shell, a wildcard does not match a leading dot.
    fn below(&self, pattern: &[u8]) -> Vec<Self> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let matching = entries.filter(|entry| {
            let name = entry.file_name();
            let name = name.as_encoded_bytes();
            (pattern.starts_with(b".") || !name.starts_with(b"."))
                && wildmatch(pattern.as_bstr(), name.as_bstr(), wildmatch::Mode::empty())
                && entry.path().is_dir()
        });
        let is_open = self.shown.is_empty() || self.shown.ends_with(std::path::is_separator);
        let slash = if is_open { "" } else { "/" };
        let named = matching.map(|entry| Self {
            shown: format!("{}{slash}{}", self.shown, entry.file_name().display()),
            folder: entry.path(),
            is_match: true,
        });
        named.collect()
    }
}
