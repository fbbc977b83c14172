//! Shell-style patterns, and the search for the files on disk that one matches.
//!
//! Artifacts, JUnit reports, agents' logs and other repositories are all found with [`Search`].
//! For lists of patterns in gitignore syntax, see [`super::patterns`].

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use gix::bstr::{BString, ByteSlice};
use gix::glob::wildmatch;

use super::files::is_absent;

/// The characters that make a path a pattern.
pub const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A pattern that is matched against a whole path. Only `**` matches a slash.
#[derive(Clone, Debug)]
pub struct Glob(BString);

impl Glob {
    /// Joins the path `literal`, which is escaped, and the pattern `wild`. Either may be empty.
    pub fn new(literal: &[u8], wild: &str) -> Self {
        let mut text = BString::default();
        for byte in literal {
            text.extend(b"*?[\\".contains(byte).then_some(b'\\'));
            text.push(*byte);
        }
        text.extend((!literal.is_empty() && !wild.is_empty()).then_some(b'/'));
        text.extend(wild.bytes());
        Self(text)
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        is_match(&self.0, path)
    }

    /// Whether the pattern starts with `**`, and so can match in every folder.
    pub fn is_unanchored(&self) -> bool {
        self.0.starts_with(b"**")
    }

    /// Whether the pattern could match a path inside `folder`. In doubt, the answer is yes.
    pub fn may_match_below(&self, folder: &[u8]) -> bool {
        let mut parts = self.0.split_str("/");
        for name in folder.split_str("/").filter(|name| !name.is_empty()) {
            match parts.next() {
                // The slash that ended this part may have been inside brackets, or escaped.
                Some(part) if part.contains_str("**") || part.find_byteset(b"[\\").is_some() => {
                    return true;
                }
                Some(part) if is_match(part, name) => {}
                _ => return false,
            }
        }
        parts.next().is_some()
    }
}

fn is_match(pattern: &[u8], path: &[u8]) -> bool {
    let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
    wildmatch(pattern.as_bstr(), path.as_bstr(), mode)
}

/// The settings of a search. By default it finds as much as it can: wildcards match dot files,
/// except `.git`, and symbolic links to folders are followed. A folder that has several names is
/// searched once, so a loop ends and no file is counted twice.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// Whether a wildcard fails to match a leading dot, as it does in a shell.
    pub skips_dot_files: bool,
    /// Whether everything inside a matching folder matches too.
    pub includes_contents: bool,
    /// Says which folders must not be looked into. They can still match.
    pub is_closed: &'a dyn Fn(&Path) -> bool,
    /// Says whether `**` goes on below a folder, given how many folders it has matched by then.
    pub descends: &'a dyn Fn(&Path, usize) -> bool,
}

impl Default for Search<'_> {
    fn default() -> Self {
        Self {
            skips_dot_files: false,
            includes_contents: false,
            is_closed: &|_| false,
            descends: &|_, _| true,
        }
    }
}

/// A file, folder or link that a search found.
#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    /// The path from the start of the search, with forward slashes.
    pub relative: String,
}

/// A folder that may contain matches, but could not be searched.
#[derive(Debug)]
pub struct Unreadable {
    pub folder: Found,
    pub cause: io::Error,
}

impl<'a> Search<'a> {
    /// Finds what `pattern` matches below the folder `start`. A missing `start` is reported as
    /// unreadable. A broken link matches like a file.
    pub fn find(self, start: &Path, pattern: &'a str) -> Matches<'a> {
        let start = Candidate {
            found: Found {
                path: start.to_owned(),
                relative: String::new(),
            },
            real: start.to_owned(),
            // The start may be a link, or lie behind one, so it has to be resolved like one.
            is_link: true,
            may_be_folder: true,
            parts_matched: 0,
            depth: 0,
        };
        Matches {
            search: self,
            parts: pattern.split('/').filter(|part| !part.is_empty()).collect(),
            only_folders: pattern.ends_with('/'),
            queue: VecDeque::from([start]),
            searched: HashSet::new(),
            returned: HashSet::new(),
            reported: HashSet::new(),
        }
    }
}

/// A path that matches the beginning of the pattern.
#[derive(Clone)]
struct Candidate {
    found: Found,
    /// The path with the links among its parent folders resolved.
    real: PathBuf,
    is_link: bool,
    may_be_folder: bool,
    parts_matched: usize,
    /// The number of folders that the current `**` has matched.
    depth: usize,
}

impl Candidate {
    fn child(&self, name: &OsStr, kind: std::fs::FileType) -> Self {
        let Found { path, relative } = &self.found;
        let slash = if relative.is_empty() { "" } else { "/" };
        Self {
            found: Found {
                path: path.join(name),
                relative: format!("{relative}{slash}{}", name.display()),
            },
            real: self.real.join(name),
            is_link: kind.is_symlink(),
            may_be_folder: kind.is_dir() || kind.is_symlink(),
            ..*self
        }
    }

    fn at_next_part(self) -> Self {
        Self {
            parts_matched: self.parts_matched + 1,
            depth: 0,
            ..self
        }
    }
}

/// The results of a search. Folders are read only as results are asked for.
pub struct Matches<'a> {
    search: Search<'a>,
    /// The pattern, split at its slashes.
    parts: Vec<&'a str>,
    only_folders: bool,
    /// The next candidate is at the front.
    queue: VecDeque<Candidate>,
    /// The real path of each folder that was searched, with the part that was looked for in it.
    searched: HashSet<(PathBuf, usize)>,
    returned: HashSet<PathBuf>,
    reported: HashSet<PathBuf>,
}

impl Iterator for Matches<'_> {
    type Item = Result<Found, Unreadable>;

    fn next(&mut self) -> Option<Self::Item> {
        while let Some(candidate) = self.queue.pop_front() {
            let is_complete = candidate.parts_matched == self.parts.len();
            if candidate.may_be_folder
                && (!is_complete || self.search.includes_contents)
                && let Err(cause) = self.search_in(candidate.clone())
            {
                let is_start = candidate.found.relative.is_empty();
                // A link that leads nowhere, or in a circle, hides no file.
                let is_broken_link = cause.kind() != io::ErrorKind::PermissionDenied
                    && candidate.is_link
                    && !candidate.found.path.exists();
                if is_start || !(is_absent(&cause) || is_broken_link) {
                    let folder = candidate.found;
                    if self.reported.insert(folder.path.clone()) {
                        return Some(Err(Unreadable { folder, cause }));
                    }
                    continue;
                }
            }
            if is_complete
                && (!self.only_folders || candidate.found.path.is_dir())
                && self.returned.insert(candidate.real)
            {
                return Some(Ok(candidate.found));
            }
        }
        None
    }
}

impl Matches<'_> {
    /// Queues the entries of `folder` that match the next part of the pattern.
    fn search_in(&mut self, mut folder: Candidate) -> io::Result<()> {
        if (self.search.is_closed)(&folder.found.path) {
            return Ok(());
        }
        let next = folder.clone().at_next_part();
        if folder.is_link {
            if !folder.found.path.metadata()?.is_dir() {
                return Err(io::ErrorKind::NotADirectory.into());
            }
            folder.real = folder.found.path.canonicalize()?;
        }
        if !(self.searched).insert((folder.real.clone(), folder.parts_matched)) {
            return Ok(());
        }
        let matches = match self.parts.get(folder.parts_matched).copied() {
            None => self.entries(&folder, "*")?,
            Some("**") => {
                // `**` also matches no folder at all.
                let mut matches = vec![next];
                for mut child in self.entries(&folder, "*")? {
                    child.depth += 1;
                    let path = &child.found.path;
                    let descends = child.may_be_folder
                        && (!child.is_link || path.is_dir())
                        && !(self.search.is_closed)(path)
                        && (self.search.descends)(path, child.depth);
                    if descends {
                        matches.push(child);
                    } else if child.may_be_folder || child.parts_matched + 1 == self.parts.len() {
                        matches.push(child.at_next_part());
                    }
                }
                matches
            }
            Some(part) if part.contains(WILDCARDS) || part.contains('\\') => {
                let children = self.entries(&folder, part)?.into_iter();
                children.map(Candidate::at_next_part).collect()
            }
            Some(name) => {
                let kind = folder.found.path.join(name).symlink_metadata();
                match kind {
                    Ok(kind) => vec![folder.child(name.as_ref(), kind.file_type()).at_next_part()],
                    Err(error) if is_absent(&error) => Vec::new(),
                    Err(error) => return Err(error),
                }
            }
        };
        // Links wait until the end, so that a folder is found under its own name if it can be.
        let (links, others): (Vec<_>, Vec<_>) = matches.into_iter().partition(|one| one.is_link);
        self.queue.extend(links);
        for candidate in others.into_iter().rev() {
            self.queue.push_front(candidate);
        }
        Ok(())
    }

    /// The entries of `folder` whose names match `part`, sorted by name.
    fn entries(&self, folder: &Candidate, part: &str) -> io::Result<Vec<Candidate>> {
        let skips_dots = self.search.skips_dot_files && !part.starts_with('.');
        let mut children = Vec::new();
        for entry in folder.found.path.read_dir()? {
            let entry = entry?;
            let name = entry.file_name();
            let bytes = name.as_encoded_bytes();
            let is_skipped = name == ".git" || skips_dots && bytes.starts_with(b".");
            // A name such as `[id]` is found by writing it as it is.
            if !is_skipped && (name == part || is_match(part.as_bytes(), bytes)) {
                children.push(folder.child(&name, entry.file_type()?));
            }
        }
        children.sort_by(|one, other| one.found.path.cmp(&other.found.path));
        Ok(children)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_with(files: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for file in files {
            let path = folder.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        folder
    }

    fn files(search: Search<'_>, start: &Path, pattern: &str) -> String {
        let found = search.find(start, pattern).map(Result::unwrap);
        let files = found.filter(|found| !found.path.is_dir());
        let mut names: Vec<_> = files.map(|found| found.relative).collect();
        names.sort();
        names.join(" ")
    }

    #[test]
    fn wildcards_match_dot_files_but_not_the_git_folder() {
        let top = folder_with(&["a.x", ".b.x", ".c/d.x", "e/f/g.x", "[id]/h.y", ".git/i.x"]);
        for (pattern, expected) in [
            ("*.x", ".b.x a.x"),
            ("?.x", "a.x"),
            ("[a-c].x", "a.x"),
            ("*/*.x", ".c/d.x"),
            ("**/*.x", ".b.x .c/d.x a.x e/f/g.x"),
            ("**/**/g.x", "e/f/g.x"),
            ("e/**", "e/f/g.x"),
            ("[id]/*", "[id]/h.y"),
            ("*/", ""),
        ] {
            let found = files(Search::default(), top.path(), pattern);
            assert_eq!(found, expected, "{pattern}");
        }
        let like_a_shell = Search {
            skips_dot_files: true,
            ..Search::default()
        };
        assert_eq!(files(like_a_shell, top.path(), "**/*.x"), "a.x e/f/g.x");
    }

    #[test]
    fn a_missing_start_is_reported() {
        let top = folder_with(&[]);
        let mut results = Search::default().find(&top.path().join("none"), "*");
        assert!(is_absent(&results.next().unwrap().unwrap_err().cause));
    }

    #[cfg(unix)]
    #[test]
    fn links_are_followed_and_each_folder_is_searched_once() {
        let top = folder_with(&["in/real/a.x", "out/b.x"]);
        let start = top.path().join("in");
        for (target, name) in [
            ("real", "alias"),
            ("../out", "linked"),
            ("..", "real/up"),
            ("loop", "loop"),
            ("nowhere", "broken.x"),
        ] {
            std::os::unix::fs::symlink(target, start.join(name)).unwrap();
        }
        let find = |pattern| files(Search::default(), &start, pattern);
        assert_eq!(find("*/*.x"), "linked/b.x real/a.x");
        assert_eq!(find("**/*.x"), "broken.x linked/b.x real/a.x");
        assert_eq!(find("**"), "broken.x linked/b.x loop real/a.x");
    }
}
