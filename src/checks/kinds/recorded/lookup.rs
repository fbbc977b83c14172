//! Finds the record that decides for a target.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::shelves::{Opened, Shelves};
use crate::checks::context::missing;
use crate::checks::{Context, Stop};
use crate::git::worktree::content::Selection;
use crate::git::{self, ObjectId, Repo};
use crate::records::{
    BindingError, CLOCK_SKEW_SECONDS, Conclusion, Declared, Distrust, Entry, InputRule, NotInputs,
    Record,
};

/// Trying more records than this costs about as much as hashing the tree.
const ANCHORS_TRIED: usize = 4;

pub struct Decision {
    pub commit: ObjectId,
    pub content: ObjectId,
    pub filters_run: BTreeSet<String>,
    pub validity: Validity,
}

/// A record, with where it is from.
pub struct Held {
    pub record: Record,
    pub signer: Option<String>,
    pub remote: Option<String>,
}

pub enum Validity {
    NoInputs,
    Missing,
    /// It is history, for the reason given.
    Outdated(Held, &'static str),
    Current(Held),
    Untrusted {
        why: Distrust,
        remote: Option<String>,
    },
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
            Self::Untrusted { .. } => 1,
            Self::Current(held) if held.record.is_pass() => 2,
            Self::Current(held) if held.record.result == Conclusion::Inconclusive => 3,
            Self::Current(_) => 4,
            Self::Damaged { .. } => 5,
        }
    }
}

pub struct Lookup<'a> {
    context: &'a Context<'a>,
    repo: &'a Repo,
    check: &'a Declared<'a>,
    tag: Option<&'a str>,
    not_inputs: NotInputs<'a>,
    selection: Selection,
    pub shelves: Shelves,
}

impl<'a> Lookup<'a> {
    pub fn new(
        context: &'a Context<'a>,
        repo: &'a Repo,
        check: &'a Declared<'a>,
        tag: Option<&'a str>,
    ) -> Stop<Self> {
        let not_inputs = super::not_inputs(context.policy, context.request.evidence_dir.as_deref());
        Ok(Self {
            context,
            repo,
            check,
            tag,
            selection: check.selection(repo, &not_inputs, InputRule::Present),
            not_inputs,
            shelves: Shelves::new(context, repo, check)?,
        })
    }

    pub fn decide(&self) -> Stop<Decision> {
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
        if matches!(found.validity, Validity::Missing) {
            found.validity = self.history(&self.binding(found.commit)?);
        }
        Ok(found)
    }

    /// What the records say of another commit's content.
    pub fn validity_at(&self, commit: ObjectId) -> Stop<Validity> {
        Ok(self.find(commit, false)?.validity)
    }

    /// The newest run here on the content that was found, if it did not pass and does not count
    /// for want of a trusted signature. A later record that counts settles the matter.
    pub fn untrusted_failure(&self, found: &Decision) -> Stop<Option<(Record, Distrust)>> {
        let (binding, content) = (self.binding(found.commit)?, found.content.to_string());
        let entries = self.shelves.entries.iter();
        let mut entries = entries.filter(|entry| entry.is_about(&binding, &content));
        let is_refused = |entry: &&Entry| matches!(*self.shelves.open(entry), Opened::Refused(..));
        let mut local = entries.clone().filter(|entry| entry.is_local());
        // Checking signatures is slow, and most content has no failure to report.
        if local.clone().all(Entry::is_pass) {
            return Ok(None);
        }
        let Some(newest) = local.find(is_refused) else {
            return Ok(None);
        };
        let Opened::Refused(record, why) = &*self.shelves.open(newest) else {
            return Ok(None);
        };
        let is_settled = record.is_pass()
            || entries.any(|entry| {
                entry.time > newest.time
                    && !record.supersedes.contains(&entry.time)
                    && matches!(*self.shelves.open(entry), Opened::Admitted(..))
            });
        Ok((!is_settled).then(|| (record.clone(), why.clone())))
    }

    /// The newest record, when none is about this content.
    fn history(&self, binding: &str) -> Validity {
        let entries = &self.shelves.entries;
        let alike = entries.iter().filter(|entry| entry.has_binding(binding));
        let alike = alike.map(|entry| (entry, "has other inputs now"));
        let any =
            (entries.iter()).map(|entry| (entry, "has another command, `inputs` or `junit` now"));
        for (entry, why) in alike.chain(any) {
            match &*self.shelves.open(entry) {
                Opened::Admitted(record, signer) => {
                    return Validity::Outdated(held(entry, record, signer), why);
                }
                Opened::Damaged(why) if self.is_taken_on_trust(entry) => {
                    return damaged(entry, why);
                }
                Opened::Damaged(_) | Opened::Refused(..) => {}
            }
        }
        Validity::Missing
    }

    /// It is this clone's own, and needs no signature.
    fn is_taken_on_trust(&self, entry: &Entry) -> bool {
        entry.remote().is_none() && self.shelves.keyring.is_none()
    }

    fn binding(&self, commit: ObjectId) -> Stop<String> {
        let binding = self
            .check
            .bind(Some(commit), self.tag)
            .map_err(|error: BindingError| {
                let message = format!("{} cannot be looked up: {error}", self.check.id);
                missing(message, self.context.rerun("--target TAG"))
            })?;
        Ok(binding.digest)
    }

    fn find(&self, commit: ObjectId, is_worktree: bool) -> Stop<Decision> {
        let binding = self.binding(commit)?;
        let (content, filters_run) = if is_worktree {
            self.repo
                .working_tree()
                .content(&self.selection)
                .map(|found| (found.digest, found.filters_run))?
        } else {
            (self.content_of(commit, &binding)?, BTreeSet::new())
        };
        let validity = match self.about(&binding, content) {
            _ if content.is_empty_tree() => Validity::NoInputs,
            Validity::Missing => self.under_earlier_rule(commit, is_worktree, &binding)?,
            validity => validity,
        };
        Ok(Decision {
            commit,
            content,
            filters_run,
            validity,
        })
    }

    /// Task files were once inputs, which only asked more. Scripts were not, which asked too little.
    fn under_earlier_rule(
        &self,
        commit: ObjectId,
        is_worktree: bool,
        binding: &str,
    ) -> git::Result<Validity> {
        let oldest = self
            .shelves
            .entries
            .iter()
            .rfind(|entry| entry.has_binding(binding));
        let oldest = oldest.and_then(|entry| entry.read().ok());
        if oldest.is_none_or(|record| record.task_files.is_some()) {
            return Ok(Validity::Missing);
        }
        let under = |rule| -> git::Result<Validity> {
            let selection = self.check.selection(self.repo, &self.not_inputs, rule);
            let content = if is_worktree {
                self.repo.working_tree().content(&selection)?.digest
            } else {
                (self.repo.store()).digest(self.repo.history().tree_of(commit)?, &selection)?
            };
            Ok(self.about(binding, content))
        };
        Ok(match under(InputRule::WithTaskFiles)? {
            Validity::Missing => match under(InputRule::PatternsOnly)? {
                Validity::Current(held) | Validity::Outdated(held, _) => Validity::Outdated(
                    held,
                    "was recorded before the script that `run` names counted as an input",
                ),
                _ => Validity::Missing,
            },
            validity => validity,
        })
    }

    /// The newest record that counts. One that does not count speaks only if none does.
    fn about(&self, binding: &str, content: ObjectId) -> Validity {
        let content = content.to_string();
        let entries = self.shelves.entries.iter();
        let entries = entries.filter(|entry| entry.is_about(binding, &content));
        let mut superseded = Vec::new();
        for entry in entries.clone().filter(|entry| entry.supersedes_some()) {
            if let Opened::Admitted(record, _) = &*self.shelves.open(entry) {
                superseded.extend_from_slice(&record.supersedes);
            }
        }
        let mut otherwise = None;
        for entry in entries.filter(|entry| !superseded.contains(&entry.time)) {
            let untrusted = |why| Validity::Untrusted {
                why,
                remote: entry.remote().map(str::to_owned),
            };
            let passed_over = match &*self.shelves.open(entry) {
                Opened::Admitted(record, _) | Opened::Refused(record, _)
                    if record.binding != binding
                        || record.content != content
                        || self.check.run.is_none() != (record.result == Conclusion::Attested) =>
                {
                    continue;
                }
                Opened::Admitted(record, signer) => {
                    let validity = self.by_age(held(entry, record, signer));
                    if !self.is_ahead(record) || !record.is_pass() || self.is_taken_on_trust(entry)
                    {
                        return validity;
                    }
                    validity
                }
                Opened::Refused(_, why) => untrusted(why.clone()),
                // Here it may stand for a failure that did not fit on the disk.
                Opened::Damaged(why)
                    if self.is_taken_on_trust(entry)
                        || entry.remote().is_none() && !entry.is_pass() =>
                {
                    return damaged(entry, why);
                }
                Opened::Damaged(why) => untrusted(Distrust::Altered(why.clone())),
            };
            otherwise.get_or_insert(passed_over);
        }
        otherwise.unwrap_or(Validity::Missing)
    }

    /// A record can say which content a tree has, so only one that counts is asked.
    fn content_of(&self, commit: ObjectId, binding: &str) -> git::Result<ObjectId> {
        let (store, tree) = (self.repo.store(), self.repo.history().tree_of(commit)?);
        let mut contents = HashSet::new();
        let alike = (self.shelves.entries.iter())
            .filter(|entry| entry.has_binding(binding) && contents.insert(entry.content()));
        let known = alike.take(ANCHORS_TRIED).find_map(|entry| {
            let Opened::Admitted(record, _) = &*self.shelves.open(entry) else {
                return None;
            };
            let holds = record.binding == binding
                && record.counts_tracked_reports
                && record.task_files.as_ref() == Some(&self.not_inputs.task_files)
                && store.holds(tree, &self.selection, record.anchor()?);
            record.content.parse().ok().filter(|_| holds)
        });
        known.map_or_else(|| store.digest(tree, &self.selection), Ok)
    }

    fn is_ahead(&self, record: &Record) -> bool {
        let age = self.context.request.now.duration_since(record.recorded_at);
        age.as_secs() < -CLOCK_SKEW_SECONDS
    }

    fn by_age(&self, held: Held) -> Validity {
        let age = (self.context.request.now).duration_since(held.record.recorded_at);
        if self.is_ahead(&held.record) {
            Validity::Outdated(held, "was recorded by a clock that is ahead of this one")
        } else if age.is_positive()
            && self
                .check
                .max_age
                .is_some_and(|limit| age.unsigned_abs() > limit)
        {
            Validity::Outdated(held, "is older than its `max_age`")
        } else {
            Validity::Current(held)
        }
    }
}

fn held(entry: &Entry, record: &Record, signer: &Option<String>) -> Held {
    Held {
        record: record.clone(),
        signer: signer.clone(),
        remote: entry.remote().map(str::to_owned),
    }
}

fn damaged(entry: &Entry, why: &str) -> Validity {
    Validity::Damaged {
        file: entry.path(),
        why: why.to_owned(),
    }
}
