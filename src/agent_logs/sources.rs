//! Finds the logs that a path, a folder or a pattern names.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::Unread;
use crate::policy::Patterns;
use crate::support::paths;

const MAX_LOGS: usize = 50_000;
const MAX_DEPTH: usize = 64;
const LOG_ENDINGS: [&str; 4] = [".jsonl", ".ndjson", ".jsonl.zst", ".jsonl.gz"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Discovery {
    /// Named in full, so it must be a log.
    Named,
    /// Found in a folder or by a pattern. It may still be empty.
    Found,
    /// A `.json` file in a folder. Few of those are traces.
    Guessed,
}

pub struct LogFile {
    pub path: PathBuf,
    /// As the user wrote it, with what was found below that.
    pub label: String,
    pub origin: Discovery,
}

/// Splits a pattern into the folder before its first wildcard, and a gitignore pattern for that.
pub fn split_pattern(written: &str) -> Option<(&str, String)> {
    let wildcard = written.find(['*', '?', '['])?;
    let (folder, pattern) = paths::split_at_wildcard(written, wildcard);
    let anchor = if folder.is_empty() { "" } else { "/" };
    Some((folder, format!("{anchor}{pattern}")))
}

/// The file at `path`, or the logs in that folder.
pub fn at(path: &Path, label: &str) -> Vec<Result<LogFile, Unread>> {
    if path.is_dir() {
        return walk(path, label, None);
    }
    vec![Ok(LogFile {
        path: path.to_owned(),
        label: label.to_owned(),
        origin: Discovery::Named,
    })]
}

/// The files below `folder` that a pattern matches, and the logs in the folders that it matches.
pub fn matching(folder: &Path, label: &str, pattern: &str) -> Vec<Result<LogFile, Unread>> {
    match Patterns::new(&[pattern.to_owned()]) {
        Ok(patterns) => walk(folder, label, Some(&patterns)),
        Err(refusal) => vec![Err(Unread::new(
            pattern,
            refusal.to_string(),
            refusal.hint(),
        ))],
    }
}

/// Oldest first, so that a session that goes on in another file is read in order.
fn walk(folder: &Path, label: &str, patterns: Option<&Patterns>) -> Vec<Result<LogFile, Unread>> {
    let relative = |path: &Path| {
        let below = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
        below.replace(std::path::MAIN_SEPARATOR, "/")
    };
    let label_of = |path: &Path| match relative(path) {
        below if label.is_empty() || below.is_empty() || label.ends_with(['/', '\\']) => {
            format!("{label}{below}")
        }
        below => format!("{label}/{below}"),
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    let is_worth_a_look = |entry: &DirEntry| match patterns {
        _ if entry.depth() == 0 => true,
        _ if entry.file_name() == ".git" => false,
        Some(patterns) if entry.file_type().is_dir() && entry.depth() >= reach(patterns) => {
            (patterns.matching(relative(entry.path()).as_bytes(), true)).is_some()
        }
        _ => true,
    };
    for entry in entries.filter_entry(is_worth_a_look) {
        let entry = match entry {
            Ok(entry) if entry.depth() > MAX_DEPTH || found.len() == MAX_LOGS => {
                let reason = format!(
                    "it holds more than the limit of {MAX_LOGS} logs or {MAX_DEPTH} levels"
                );
                found.push((None, Err(Unread::new(label, reason, "name less of it"))));
                break;
            }
            Ok(entry) => entry,
            Err(error) => {
                let label = label_of(error.path().unwrap_or(folder));
                let error = error.into_io_error();
                found.extend(error.map(|error| (None, Err(Unread::of_io(&label, &error)))));
                continue;
            }
        };
        let path = entry.path();
        let Some(origin) = origin_of(&relative(path), patterns).filter(|_| !path.is_dir()) else {
            continue;
        };
        let source = match path.metadata() {
            Ok(metadata) if !metadata.is_file() => Err(Unread::not_a_file(&label_of(path))),
            _ => Ok(LogFile {
                path: path.to_owned(),
                label: label_of(path),
                origin,
            }),
        };
        found.push((path.metadata().and_then(|m| m.modified()).ok(), source));
    }
    found.sort_by_key(|(modified, _)| *modified);
    found.into_iter().map(|(_, source)| source).collect()
}

/// The depth past which a pattern can match nothing new.
fn reach(patterns: &Patterns) -> usize {
    let written = patterns.written().concat();
    let pattern = written.trim_end_matches('/');
    if pattern.contains('/') && !pattern.contains("**") {
        pattern.trim_start_matches('/').split('/').count()
    } else {
        usize::MAX
    }
}

fn origin_of(path: &str, patterns: Option<&Patterns>) -> Option<Discovery> {
    if let Some(patterns) = patterns {
        if !patterns.matches(path.as_bytes()) {
            return None;
        }
        let folder = path.rsplit_once('/').map(|(folder, _)| folder.as_bytes());
        if folder.is_none_or(|folder| patterns.matching(folder, true).is_none()) {
            return Some(Discovery::Found);
        }
    }
    let path = path.to_ascii_lowercase();
    if LOG_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
        return Some(Discovery::Found);
    }
    path.ends_with(".json").then_some(Discovery::Guessed)
}
