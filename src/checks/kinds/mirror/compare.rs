//! Compares two folders on several threads. Files are read through buffers of a fixed size, so
//! large files need no more memory.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::disk::{self, FileKind, Unreadable};
use crate::policy::Patterns;
use crate::support::{files, parallel};

pub const ORIGINAL: usize = 0;
pub const COPY: usize = 1;

const BUFFER_BYTES: usize = 128 << 10;
const FILES_PER_JOB: usize = 128;
/// Limits how many file names are in memory at once.
const JOBS_PER_ROUND: usize = 256;
const MAX_EXAMPLES: usize = 10;
/// The FAT file system stores modification times only to this precision.
const TIME_STEP: Duration = Duration::from_secs(2);

/// The grace period: a file that was added or changed in the source this recently need not be in a
/// backup yet.
#[derive(Clone, Copy)]
pub struct Grace<'a> {
    pub source: &'a Path,
    pub period: Duration,
}

impl Grace<'_> {
    /// Whether the file changed within the grace period. A copy that was written after the change
    /// is not excused, since it should have the change.
    fn covers(&self, path: &Path, copy: &Path) -> bool {
        let time_in = |top: &Path| top.join(path).symlink_metadata()?.modified();
        time_in(self.source).is_ok_and(|changed| {
            let age = (SystemTime::now() + TIME_STEP).duration_since(changed);
            let lead = time_in(copy)
                .ok()
                .and_then(|t| t.duration_since(changed).ok());
            age.is_ok_and(|age| age.saturating_sub(TIME_STEP) < self.period)
                && lead.is_none_or(|lead| lead <= TIME_STEP)
        })
    }
}

/// A count with some examples. The examples are those that sort first, so they do not depend on the
/// order in which threads finish.
#[derive(Debug)]
pub struct Sample<T> {
    pub count: u64,
    pub examples: BTreeSet<T>,
}

impl<T> Default for Sample<T> {
    fn default() -> Self {
        let examples = BTreeSet::new();
        Self { count: 0, examples }
    }
}

impl<T: Ord> Sample<T> {
    fn add(&mut self, example: T) {
        self.count += 1;
        self.examples.insert(example);
        if self.examples.len() > MAX_EXAMPLES {
            self.examples.pop_last();
        }
    }

    fn absorb(&mut self, other: Self) {
        self.count += other.count - other.examples.len() as u64;
        other.examples.into_iter().for_each(|one| self.add(one));
    }
}

/// How a copy differs from its original. A file, a link and an empty folder each count as one.
#[derive(Debug, Default)]
pub struct Differences {
    /// How many files and links the original has.
    pub files: u64,
    pub missing: Sample<PathBuf>,
    pub changed: Sample<PathBuf>,
    pub extra: Sample<PathBuf>,
    /// How many files are missing or changed, but within the grace period.
    pub recent: u64,
    /// The paths that could not be read, for each side. Nothing at or below them is counted as a
    /// difference.
    pub unreadable: [Sample<Unreadable>; 2],
}

/// The kind of file that a name is on each side, if it exists there.
type FileKinds = [Option<FileKind>; 2];

enum Job {
    /// A folder, and the sides that have it.
    Folder(PathBuf, [bool; 2]),
    /// Some of a folder's files, which both sides have.
    Files(PathBuf, Vec<OsString>),
}

struct Walker<'a> {
    tops: [&'a Path; 2],
    exclude: &'a Patterns,
    grace: Option<Grace<'a>>,
    buffers: [Vec<u8>; 2],
    found: Differences,
}

pub fn compare(
    tops: [&Path; 2],
    exclude: &Patterns,
    grace: Option<Grace<'_>>,
    progress: impl Fn(u64),
) -> Differences {
    let walker = |_| Walker {
        tops,
        exclude,
        grace,
        buffers: [vec![0; BUFFER_BYTES], vec![0; BUFFER_BYTES]],
        found: Differences::default(),
    };
    let mut walkers: Vec<_> = (0..parallel::cores()).map(walker).collect();
    let mut jobs = vec![Job::Folder(PathBuf::new(), [true; 2])];
    while !jobs.is_empty() {
        let round = jobs.split_off(jobs.len().saturating_sub(JOBS_PER_ROUND));
        let busy = walkers.iter_mut().take(round.len());
        let more = parallel::map(busy, round, |walker, job| walker.run(job));
        jobs.extend(more.into_iter().flatten());
        progress(walkers.iter().map(|walker| walker.found.files).sum());
    }
    let mut all = Differences::default();
    for Walker { found, .. } in walkers {
        all.files += found.files;
        all.recent += found.recent;
        all.missing.absorb(found.missing);
        all.changed.absorb(found.changed);
        all.extra.absorb(found.extra);
        for (all, own) in all.unreadable.iter_mut().zip(found.unreadable) {
            all.absorb(own);
        }
    }
    all
}

impl Walker<'_> {
    /// Runs one job, and returns the further jobs that it found.
    fn run(&mut self, job: Job) -> Vec<Job> {
        match job {
            Job::Folder(folder, sides) => self.folder(&folder, sides).unwrap_or_default(),
            Job::Files(folder, names) => {
                for path in names.iter().map(|name| folder.join(name)) {
                    if self.have_same_content(&path) == Some(false) && !self.excuse(&path) {
                        self.found.changed.add(path);
                    }
                }
                Vec::new()
            }
        }
    }

    /// The result of reading `path` on one side. A failure is kept for the report.
    fn read<T>(&mut self, side: usize, path: &Path, result: io::Result<T>) -> Option<T> {
        let keep = |error| self.found.unreadable[side].add(Unreadable::new(path, &error));
        result.map_err(keep).ok()
    }

    fn folder(&mut self, folder: &Path, sides: [bool; 2]) -> Option<Vec<Job>> {
        let mut entries: BTreeMap<OsString, FileKinds> = BTreeMap::new();
        for side in [ORIGINAL, COPY].into_iter().filter(|side| sides[*side]) {
            for (name, form) in self.read(side, folder, disk::list(self.tops[side], folder))? {
                entries.entry(name).or_default()[side] = Some(form);
            }
        }
        if entries.is_empty() && sides != [true; 2] {
            self.only_on(usize::from(sides[COPY]), folder.to_owned());
        }
        let (mut jobs, mut files) = (Vec::new(), Vec::new());
        for (name, forms) in entries {
            let is_kept = |form: &FileKind| {
                self.exclude.is_empty() || !disk::matches(self.exclude, &folder.join(&name), *form)
            };
            let forms = forms.map(|form| form.filter(is_kept));
            self.found.files += u64::from(matches!(
                forms[ORIGINAL],
                Some(FileKind::File | FileKind::Link)
            ));
            match forms {
                [Some(FileKind::File), Some(FileKind::File)] => files.push(name),
                _ => jobs.extend(self.entry(folder.join(name), forms)),
            }
        }
        let mut files = files.into_iter().peekable();
        while files.peek().is_some() {
            let some = files.by_ref().take(FILES_PER_JOB).collect();
            jobs.push(Job::Files(folder.to_owned(), some));
        }
        Some(jobs)
    }

    /// Compares a name that is not a regular file on both sides.
    fn entry(&mut self, path: PathBuf, forms: FileKinds) -> Option<Job> {
        let texts = [ORIGINAL, COPY].map(|side| {
            let text = match forms[side] {
                Some(FileKind::Link) => disk::link_text(self.tops[side], &path).map(Some),
                Some(FileKind::Special) => Err(disk::special_file()),
                _ => Ok(None),
            };
            self.read(side, &path, text)
        });
        let [Some(original), Some(copy)] = texts else {
            return None;
        };
        let folders = forms.map(|form| form == Some(FileKind::Folder));
        match forms.map(|form| form.is_some_and(|form| form != FileKind::Folder)) {
            [true, true] if original != copy && !self.excuse(&path) => {
                self.found.changed.add(path.clone())
            }
            [true, false] => self.only_on(ORIGINAL, path.clone()),
            [false, true] => self.only_on(COPY, path.clone()),
            _ => {}
        }
        folders
            .contains(&true)
            .then_some(Job::Folder(path, folders))
    }

    fn excuse(&mut self, path: &Path) -> bool {
        let is_recent = (self.grace).is_some_and(|grace| grace.covers(path, self.tops[COPY]));
        self.found.recent += u64::from(is_recent);
        is_recent
    }

    fn only_on(&mut self, side: usize, path: PathBuf) {
        match side {
            ORIGINAL if self.excuse(&path) => {}
            ORIGINAL => self.found.missing.add(path),
            _ => self.found.extra.add(path),
        }
    }

    fn have_same_content(&mut self, path: &Path) -> Option<bool> {
        let mut open =
            |side: usize| self.read(side, path, files::open_regular(&self.tops[side].join(path)));
        let ((original, mut left), (copy, size)) = (open(ORIGINAL)?, open(COPY)?);
        if left != size {
            return Some(false);
        }
        while left > 0 {
            let step = left.min(BUFFER_BYTES as u64) as usize;
            for (side, mut file) in [(ORIGINAL, &original), (COPY, &copy)] {
                let result = file.read_exact(&mut self.buffers[side][..step]);
                self.read(side, path, result)?;
            }
            if self.buffers[ORIGINAL][..step] != self.buffers[COPY][..step] {
                return Some(false);
            }
            left -= step as u64;
        }
        Some(true)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn what_vanishes_during_the_walk_is_unreadable_and_no_difference() {
        let sides = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let tops = [sides[ORIGINAL].path(), sides[COPY].path()];
        for top in tops {
            fs::create_dir(top.join("folder")).unwrap();
            fs::write(top.join("folder/inner"), "a").unwrap();
            fs::write(top.join("file"), "a").unwrap();
        }
        // Progress is first reported after the top folder has been listed.
        let found = compare(tops, &Patterns::default(), None, |_| {
            let _ = fs::remove_dir_all(tops[ORIGINAL].join("folder"));
            let _ = fs::remove_file(tops[ORIGINAL].join("file"));
        });
        let vanished = found.unreadable[ORIGINAL].examples.iter();
        let paths: Vec<_> = vanished.map(|one| one.path.to_str().unwrap()).collect();
        assert_eq!(paths, ["file", "folder"]);
        assert_eq!(found.extra.count + found.changed.count, 0);
    }
}
