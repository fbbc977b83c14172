//! Finds the JUnit reports that one run wrote.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::junit::{self, Tally};
use crate::support::glob::Search;
use crate::support::{files, paths, placeholders};

const MAX_REPORT_BYTES: u64 = 256 << 20;
/// The coarsest file systems store times in steps of two seconds.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// A check's `junit` setting, which is either one file or a pattern.
pub(super) struct Reports {
    written: String,
    /// The file, or the folder before the first wildcard.
    pub start: PathBuf,
    /// The rest of the pattern. It is empty if `junit` names one file.
    pub pattern: String,
}

/// The reports that were there before a run, with their times and sizes.
pub(super) struct Before(SystemTime, Stamps);

type Stamps = BTreeMap<PathBuf, (SystemTime, u64)>;

impl Reports {
    pub fn new(written: &str, root: &Path) -> Result<Self, paths::Unset> {
        // Placeholders become wildcards, so that the reports of other commits are not treated as
        // inputs either.
        let path = placeholders::as_wildcards(written);
        // A `[` alone does not make a pattern. It may be part of a folder's name, and before the
        // command has run there may be no file to tell by.
        let (start, pattern) = match path.find(['*', '?']) {
            Some(wildcard) => paths::split_at_wildcard(&path, wildcard),
            None => (&path[..], String::new()),
        };
        Ok(Self {
            written: written.to_owned(),
            start: paths::resolve(start, root)?,
            pattern,
        })
    }

    pub fn before_run(&self) -> Before {
        Before(SystemTime::now(), self.find().0)
    }

    /// Returns the reports, and the first unreadable path that could be a report or contain one.
    fn find(&self) -> (Stamps, Option<(PathBuf, io::Error)>) {
        let (mut found, mut unreadable) = (Stamps::new(), None);
        for candidate in self.candidates() {
            let stamped = candidate.and_then(|path| match stamp(&path) {
                Ok(stamp) => Ok(stamp.map(|stamp| (path, stamp))),
                Err(error) => Err((path, error)),
            });
            match stamped {
                Ok(report) => found.extend(report),
                Err((_, error)) if files::is_absent(&error) => {}
                Err(fault) => unreadable = unreadable.or(Some(fault)),
            }
        }
        (found, unreadable)
    }

    /// The paths that `junit` matches, and an error for each folder that could not be searched.
    fn candidates(&self) -> Vec<Result<PathBuf, (PathBuf, io::Error)>> {
        if self.pattern.is_empty() {
            return vec![Ok(self.start.clone())];
        }
        let results = Search::default().find(&self.start, &self.pattern);
        let candidates = results.map(|result| match result {
            Ok(found) => Ok(found.path),
            Err(unreadable) => Err((unreadable.folder.path, unreadable.cause)),
        });
        candidates.collect()
    }

    /// Sums the reports written since `before`. The error says why there are no counts.
    pub fn count_since(&self, Before(started, old): &Before) -> Result<Tally, String> {
        let written = &self.written;
        if self.pattern.is_empty() && self.start.is_dir() {
            let folder = written.trim_end_matches('/');
            return Err(format!(
                "{written} is a folder; name its reports, as in junit = \"{folder}/TEST-*.xml\""
            ));
        }
        let (mut found, unreadable) = self.find();
        if let Some((path, cause)) = unreadable {
            let name = path.file_name().unwrap_or_default().display();
            return Err(format!(
                "{name} cannot be read, and {written} may name a report there: {cause}"
            ));
        }
        if found.is_empty() {
            return Err(format!("the command wrote no report at {written}"));
        }
        // Surefire leaves the reports of deleted test classes behind.
        let is_early = |time: SystemTime| {
            started
                .duration_since(time)
                .is_ok_and(|gap| gap > CLOCK_STEP)
        };
        found.retain(|path, stamp| old.get(path) != Some(stamp) && !is_early(stamp.0));
        if found.is_empty() {
            return Err(format!("the report at {written} is older than the run"));
        }
        found.keys().try_fold(Tally::default(), |sum, path| {
            let bytes =
                files::read_bounded(path, MAX_REPORT_BYTES).map_err(|error| error.to_string());
            let counts =
                bytes.and_then(|bytes| junit::count(&bytes).map_err(|error| error.to_string()));
            let name = path.file_name().unwrap_or_default().display();
            counts
                .map(|counts| sum.plus(counts))
                .map_err(|why| format!("the report {name} cannot be read: {why}"))
        })
    }
}

/// The modification time and size of a regular file, or `None` for anything else.
fn stamp(path: &Path) -> io::Result<Option<(SystemTime, u64)>> {
    let metadata = path.metadata()?;
    let stamp = (metadata.modified()?, metadata.len());
    Ok(metadata.is_file().then_some(stamp))
}
