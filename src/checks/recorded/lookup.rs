//! Finds the record that decides for a target.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::checks::{Context, Draft, Stop};
use crate::evidence::records::{BindingError, Conclusion, Declared, Entry, Folder, Record};
use crate::git::content::Selection;
use crate::git::{self, ObjectId, Repo};
use crate::model::codes::Code;

/// The clocks of two CI jobs may differ by this much.
pub const CLOCK_SKEW_SECONDS: i64 = 59;

pub struct Found {
    pub commit: ObjectId,
    pub content: ObjectId,
    pub filters_run: BTreeSet<String>,
    pub validity: Validity,
}

pub enum Validity {
    NoInputs,
    Missing,
    /// It is history, for the reason given.
    Outdated(Record, &'static str),
    Current(Record),
    Damaged {
        file: PathBuf,
        why: String,
    },
}

impl Validity {
    /// Of a pull request's head and test merge, the higher decides.
    fn weight(&self) -> u8 {
        match self {
            Self::NoInputs | Self::Missing | Self::Outdated(..) => 0,
            Self::Current(record) if record.is_pass() => 1,
            Self::Current(record) if record.result == Conclusion::Inconclusive => 2,
            Self::Current(_) => 3,
            Self::Damaged { .. } => 4,
        }
    }
}

pub struct Lookup<'a> {
    context: &'a Context<'a>,
    repo: &'a Repo,
    check: &'a Declared<'a>,
    tag: Option<&'a str>,
    selection: Selection,
    folder: Folder,
    /// Newest first.
    entries: Vec<Entry>,
}

impl<'a> Lookup<'a> {
    pub fn new(
        context: &'a Context<'a>,
        repo: &'a Repo,
        check: &'a Declared<'a>,
        tag: Option<&'a str>,
    ) -> Stop<Self> {
        let evidence_dir = context.request.evidence_dir.as_deref();
        let folder = Folder::of(repo, evidence_dir, check.id);
        let entries = folder.entries().map_err(|error| {
            let message = format!(
                "the records in {} cannot be listed: {error}",
                folder.path().display()
            );
            Draft::new(
                Code::ProviderFailed,
                message,
                "make it a folder that you can read, or name another with --evidence-dir",
            )
        })?;
        let selection = check.selection(repo, &super::reports_of(context.policy), evidence_dir);
        Ok(Self {
            context,
            repo,
            check,
            tag,
            selection,
            folder,
            entries,
        })
    }

    pub fn decide(&self) -> Stop<Found> {
        let revision = self.context.revision()?;
        let mut found = self.find(revision.commit, revision.is_worktree)?;
        if let Some(merge) = revision
            .merge_commit
            .filter(|id| self.repo.store().has(*id))
        {
            let merged = self.find(merge, false)?;
            if merged.validity.weight() > found.validity.weight() {
                found = merged;
            }
        }
        if let (Validity::Missing, Some(newest)) = (&found.validity, self.entries.first()) {
            let binding = self.binding(found.commit)?;
            let alike = self
                .entries
                .iter()
                .find(|entry| entry.has_binding(&binding));
            found.validity = self.open(alike.unwrap_or(newest), |record| match alike {
                Some(_) => Validity::Outdated(record, "has other inputs now"),
                None => Validity::Outdated(record, "has another command, `inputs` or `junit` now"),
            });
        }
        Ok(found)
    }

    fn binding(&self, commit: ObjectId) -> Stop<String> {
        let binding = self
            .check
            .bind(Some(commit), self.tag)
            .map_err(|error: BindingError| {
                let message = format!("{} cannot be looked up: {error}", self.check.id);
                Draft::new(
                    Code::EvidenceMissing,
                    message,
                    self.context.rerun("--target TAG"),
                )
            })?;
        Ok(binding.digest)
    }

    fn find(&self, commit: ObjectId, is_worktree: bool) -> Stop<Found> {
        let binding = self.binding(commit)?;
        let (content, filters_run) = match is_worktree {
            true => self
                .repo
                .content(&self.selection)
                .map(|found| (found.digest, found.filters_run))?,
            false => (self.content_of(commit, &binding)?, BTreeSet::new()),
        };
        let digest = content.to_string();
        let validity = match self
            .entries
            .iter()
            .find(|entry| entry.is_about(&binding, &digest))
        {
            _ if content.is_empty_tree() => Validity::NoInputs,
            None => Validity::Missing,
            Some(entry) => self.open(entry, |record| {
                match record.binding == binding
                    && record.content == digest
                    && self.check.run.is_none() == (record.result == Conclusion::Attested)
                {
                    true => self.by_age(record),
                    false => Validity::Missing,
                }
            }),
        };
        Ok(Found {
            commit,
            content,
            filters_run,
            validity,
        })
    }

    fn content_of(&self, commit: ObjectId, binding: &str) -> git::Result<ObjectId> {
        let (store, tree) = (self.repo.store(), self.repo.tree_of(commit)?);
        let known = || {
            let newest = self
                .entries
                .iter()
                .find(|entry| entry.has_binding(binding))?;
            let record = self.folder.read(newest).ok()?;
            let holds =
                record.binding == binding && store.holds(tree, &self.selection, record.anchor()?);
            record.content.parse().ok().filter(|_| holds)
        };
        known().map_or_else(|| store.digest(tree, &self.selection), Ok)
    }

    fn open(&self, entry: &Entry, judge: impl FnOnce(Record) -> Validity) -> Validity {
        match self.folder.read(entry) {
            Ok(record) => judge(record),
            Err(why) => Validity::Damaged {
                file: self.folder.path().join(&entry.name),
                why,
            },
        }
    }

    fn by_age(&self, record: Record) -> Validity {
        let age = self.context.request.now.duration_since(record.recorded_at);
        if age.as_secs() < -CLOCK_SKEW_SECONDS {
            Validity::Outdated(record, "was recorded by a clock that is ahead of this one")
        } else if age.is_positive()
            && self
                .check
                .max_age
                .is_some_and(|limit| age.unsigned_abs() > limit)
        {
            Validity::Outdated(record, "is older than its `max_age`")
        } else {
            Validity::Current(record)
        }
    }
}
