//! Finds the JUnit reports that one run wrote.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::junit::{self, Tally};
use crate::git::content::Glob;
use crate::support::{files, paths, placeholders};

const MAX_REPORT_BYTES: u64 = 256 << 20;
const MAX_FOLDER_DEPTH: usize = 64;
/// The coarsest file systems keep times to two seconds.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// The value of `junit`: one file, or with `*`, several.
pub(super) struct Reports {
    written: String,
    /// The file, or the folder that the first `*` is in.
    pub start: PathBuf,
    /// The rest of the path. Empty for one file.
    pub pattern: String,
}

/// The reports that were there before a run, with their times and sizes.
pub(super) struct Before(SystemTime, BTreeMap<PathBuf, (SystemTime, u64)>);

impl Reports {
    pub fn new(written: &str, root: &Path) -> Result<Self, paths::Unset> {
        // The report of another commit is no more an input than that of this one.
        let path = placeholders::as_wildcards(written);
        let (start, pattern) = match path.find('*') {
            Some(star) => paths::split_at_wildcard(&path, star),
            None => (&path[..], String::new()),
        };
        Ok(Self {
            written: written.to_owned(),
            start: paths::resolve(start, root)?,
            pattern,
        })
    }

    pub fn before_run(&self) -> Before {
        Before(SystemTime::now(), self.find())
    }

    fn find(&self) -> BTreeMap<PathBuf, (SystemTime, u64)> {
        let stamped = |path: PathBuf| {
            let metadata = path.metadata().ok()?;
            Some((path, (metadata.modified().ok()?, metadata.len())))
        };
        if self.pattern.is_empty() {
            return stamped(self.start.clone()).into_iter().collect();
        }
        let glob = Glob::new(b"", &self.pattern);
        let is_report = |path: &PathBuf| {
            let below = path.strip_prefix(&self.start).unwrap_or(path).iter();
            glob.matches(&gix::bstr::join(
                "/",
                below.map(|name| name.as_encoded_bytes()),
            )) && path.is_file()
        };
        let depth = match self.pattern.contains("**") {
            true => MAX_FOLDER_DEPTH,
            false => self.pattern.split('/').count(),
        };
        let walk = walkdir::WalkDir::new(&self.start)
            .max_depth(depth)
            .into_iter();
        let entries = walk
            .filter_entry(|entry| entry.file_name() != ".git")
            .flatten();
        entries
            .map(walkdir::DirEntry::into_path)
            .filter(is_report)
            .filter_map(stamped)
            .collect()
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
        let mut found = self.find();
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
