//! Where records are kept: a folder for each check, and a file for each run.
//!
//! A file is written once, under a name that no other run takes. So writers need no lock, and
//! folders merge by copying. The name says enough to find the one file that a look-up must open.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;

use super::record::{Conclusion, Record};
use crate::git::Repo;
use crate::model::attempt::{Attempt, Ending};
use crate::model::vocabulary::Named;
use crate::support::files::{self, TEMPORARY_PREFIX};

pub(super) const SUFFIX: &str = ".record.json";
const KEPT_RUNS: usize = 200;
const MAX_RECORD_BYTES: u64 = 1 << 20;
/// How much of a digest a name holds. The file has all of it.
const NAME_DIGITS: usize = 16;
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// The records of one check.
pub struct Folder(PathBuf);

/// A record, as its name describes it: `MICROSECONDS-BINDING-CONTENT-RESULT-UNIQUE.record.json`.
pub struct Entry {
    pub name: String,
    time: Timestamp,
    result: Conclusion,
}

/// Every run that is kept, oldest first. Attestations are not runs.
pub fn history(repo: &Repo, evidence_dir: Option<&Path>) -> io::Result<Vec<Attempt>> {
    let (root, mut runs) = (root(repo, evidence_dir), Vec::new());
    for check in names_in(&root)?
        .into_iter()
        .filter(|name| root.join(name).is_dir())
    {
        let entries = Folder(root.join(&check)).entries()?;
        runs.extend(
            entries
                .iter()
                .map(|entry| (entry.time, check.clone(), entry.result)),
        );
    }
    runs.retain(|(.., result)| *result != Conclusion::Attested);
    runs.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    let attempts = runs.into_iter().map(|(time, tool, result)| Attempt {
        tool,
        ending: Ending::of(result != Conclusion::Passed),
        label: format!("{time:.0}"),
    });
    Ok(attempts.collect())
}

fn root(repo: &Repo, evidence_dir: Option<&Path>) -> PathBuf {
    evidence_dir.map_or_else(
        || repo.common_dir().join("closeout").join("records"),
        Path::to_owned,
    )
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    match fs::read_dir(folder) {
        Ok(entries) => entries
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

fn abridged(digest: &str) -> &str {
    digest.get(..NAME_DIGITS).unwrap_or(digest)
}

impl Entry {
    fn parse(name: String) -> Option<Self> {
        let mut parts = name.strip_suffix(SUFFIX)?.split('-');
        let time = Timestamp::from_microsecond(parts.next()?.parse().ok()?).ok()?;
        let result = Conclusion::from_name(parts.nth(2)?)?;
        Some(Self { name, time, result })
    }

    pub fn has_binding(&self, binding: &str) -> bool {
        self.name.split('-').nth(1) == Some(abridged(binding))
    }

    pub fn is_about(&self, binding: &str, content: &str) -> bool {
        self.has_binding(binding) && self.name.split('-').nth(2) == Some(abridged(content))
    }
}

impl Folder {
    pub fn of(repo: &Repo, evidence_dir: Option<&Path>, check: &str) -> Self {
        Self(root(repo, evidence_dir).join(check))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Newest first. Of two in the same microsecond, a pass counts as the older.
    pub fn entries(&self) -> io::Result<Vec<Entry>> {
        let mut entries: Vec<_> = names_in(&self.0)?
            .into_iter()
            .filter_map(Entry::parse)
            .collect();
        entries.sort_by_key(|entry| {
            (
                std::cmp::Reverse(entry.time),
                entry.result == Conclusion::Passed,
            )
        });
        Ok(entries)
    }

    /// The error says how the record is damaged.
    pub fn read(&self, entry: &Entry) -> Result<Record, String> {
        let bytes = files::read_bounded(&self.0.join(&entry.name), MAX_RECORD_BYTES);
        let record = Record::parse(&bytes.map_err(|error| error.to_string())?)?;
        let agrees =
            entry.is_about(&record.binding, &record.content) && entry.result == record.result;
        agrees
            .then_some(record)
            .ok_or_else(|| "it does not agree with its name".to_owned())
    }

    /// Finds out before a long run whether its record could be kept.
    pub(super) fn prepare(&self) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        files::staged(&self.0.join("trial"), b"\n", 0o666).map(drop)
    }

    /// Dates the record, and adds it.
    pub(super) fn add(&self, record: &mut Record) -> io::Result<()> {
        // The command may have cleaned the worktree, and this folder with it.
        fs::create_dir_all(&self.0)?;
        let earlier = self.entries()?;
        record.recorded_at = Timestamp::now();
        let path = self.0.join(name_of(record));
        let text = serde_json::to_string_pretty(record)? + "\n";
        let written =
            files::staged(&path, text.as_bytes(), 0o666).and_then(|file| Ok(file.persist(&path)?));
        if written.is_err() && !record.is_pass() {
            self.outrank(&earlier, record, &path);
        }
        written?;
        self.prune(earlier, record);
        Ok(())
    }

    /// Keeps an earlier pass from deciding, when the failure after it could not be written.
    fn outrank(&self, earlier: &[Entry], failure: &Record, path: &Path) {
        // An empty file fits on most full disks. Where it does not, the refuted passes must go.
        if fs::File::create_new(path).is_ok() {
            return;
        }
        let refuted = earlier.iter().filter(|entry| {
            entry.result == Conclusion::Passed && entry.is_about(&failure.binding, &failure.content)
        });
        for entry in refuted {
            let _ = fs::remove_file(self.0.join(&entry.name));
        }
    }

    /// What cannot be removed now is tried again after the next run.
    fn prune(&self, mut earlier: Vec<Entry>, newest: &Record) {
        let remove = |name: &str| match fs::remove_file(self.0.join(name)) {
            Err(error) => error.kind() == io::ErrorKind::NotFound,
            Ok(()) => true,
        };
        // One that a wrong clock dated later would outrank the run that really came after it.
        earlier.retain(|entry| {
            let is_postdated =
                entry.time > newest.recorded_at && entry.is_about(&newest.binding, &newest.content);
            !(is_postdated && remove(&entry.name))
        });
        // Oldest first and without a gap, so that no pass outlasts the failure that followed it.
        for entry in earlier.iter().skip(KEPT_RUNS - 1).rev() {
            if !remove(&entry.name) {
                break;
            }
        }
        let modified = |name: &str| self.0.join(name).metadata()?.modified();
        let age = |name: &str| modified(name).ok()?.elapsed().ok();
        for name in names_in(&self.0).unwrap_or_default() {
            if name.starts_with(TEMPORARY_PREFIX) && age(&name) > Some(ABANDONED_AFTER) {
                remove(&name);
            }
        }
    }
}

fn name_of(record: &Record) -> String {
    use std::hash::{BuildHasher, RandomState};
    format!(
        "{}-{}-{}-{}-{:08x}{SUFFIX}",
        record.recorded_at.as_microsecond().max(0),
        abridged(&record.binding),
        abridged(&record.content),
        record.result,
        RandomState::new().hash_one(std::process::id()) as u32,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_with_no_room_even_for_its_name_removes_the_passes_that_it_refutes() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Folder(temporary.path().to_owned());
        for name in ["1-b-c-passed-0", "2-b-c-failed-0", "3-b-other-passed-0"] {
            fs::write(folder.0.join(format!("{name}{SUFFIX}")), "").unwrap();
        }
        let failure = r#"{"schema": "", "check": "unit", "binding": "b", "content": "c",
            "result": "failed", "recorded_at": "2027-01-01T00:00:00Z"}"#;
        let failure = serde_json::from_str(failure).unwrap();
        let impossible = folder.0.join("absent/name");
        folder.outrank(&folder.entries().unwrap(), &failure, &impossible);
        let left = folder.entries().unwrap();
        let times: Vec<_> = left.iter().map(|e| e.time.as_microsecond()).collect();
        assert_eq!(times, [3, 2]);
    }
}
