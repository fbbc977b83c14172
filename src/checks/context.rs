//! What a check of evidence may read. Such checks run side by side, so this is shared by threads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Answer, Draft};
use crate::codes::Code;
use crate::git::{self, ObjectId, Place, Repo, SharedRepo};
use crate::paths;
use crate::policy::{Check, Policy};
use crate::receipt::{CheckReport, Observation};
use crate::request::Request;
use crate::text::shell_word;
use crate::vocabulary::Freshness;

/// The commit that evidence must be about.
#[derive(Clone, Debug)]
pub struct Revision {
    pub commit: ObjectId,
    pub base: Option<ObjectId>,
    /// A pull request's test merge, if it is in this checkout.
    pub merge_commit: Option<ObjectId>,
    pub branch: Option<String>,
    /// The tag that names the target, or else the only one that points at it.
    pub tag: Option<String>,
    /// The target is the worktree as it is now, uncommitted work included.
    pub is_worktree: bool,
    /// The home remote's name, and where it is.
    pub home: Option<(String, Vec<Place>)>,
}

pub struct Context<'a> {
    pub request: &'a Request,
    pub policy: &'a Policy,
    pub check: &'a Check,
    /// The policy's folder, where relative paths start.
    pub folder: &'a Path,
    /// The owners of the selected checks.
    pub owners: &'a [String],
    /// The policy's commands may run without an approval.
    pub trusts_commands: bool,
    pub shared_repo: Result<&'a SharedRepo, &'a git::Error>,
    pub target: Result<&'a Revision, &'a git::Error>,
    /// The selected checks that have answered. Those that this one awaits are among them.
    pub earlier: &'a BTreeMap<String, CheckReport>,
}

/// Lets a check stop early with `?`. The finding then is its whole answer.
pub type Stop<T> = Result<T, Box<Draft>>;

impl From<git::Error> for Box<Draft> {
    fn from(error: git::Error) -> Self {
        Draft::of_git_error(&error).into()
    }
}

impl Context<'_> {
    /// The target's repository, for this thread.
    pub fn repo(&self) -> git::Result<Repo> {
        self.shared_repo.map_err(Clone::clone)?.open()
    }

    pub fn revision(&self) -> git::Result<&Revision> {
        self.target.map_err(Clone::clone)
    }

    /// Fills in `{commit}`, `{short_commit}` and `{tag}`.
    pub fn expand(&self, value: &str) -> Stop<String> {
        let mut value = value.to_owned();
        if value.contains("{commit}") || value.contains("{short_commit}") {
            let commit = self.revision()?.commit;
            value = value
                .replace("{commit}", &commit.to_string())
                .replace("{short_commit}", &git::short(commit));
        }
        if value.contains("{tag}") {
            let tag = self.revision()?.tag.as_ref().ok_or_else(|| {
                let message = format!(
                    "{} needs a tag, and no one tag names the target",
                    self.check.id
                );
                Draft::new(Code::EvidenceMissing, message, self.rerun("--target TAG"))
            })?;
            value = value.replace("{tag}", tag);
        }
        Ok(value)
    }

    /// A path of the policy. Messages show it as written, since a variable may hold a secret.
    pub fn path(&self, written: &str) -> Stop<PathBuf> {
        paths::resolve(&self.expand(written)?, self.folder).map_err(|unset| {
            let message = format!("{written} cannot be found: {unset}");
            Draft::new(
                Code::EvidenceMissing,
                message,
                format!("set {}, and run again", unset.0),
            )
            .into()
        })
    }

    /// Stops a check that would use the network in a run that may not.
    pub fn need_network(&self) -> Stop<()> {
        if self.request.freshness != Freshness::Cached {
            return Ok(());
        }
        let message = format!(
            "{} needs the network, and this run is offline",
            self.check.id
        );
        Err(Draft::new(Code::EvidenceMissing, message, self.rerun("")).into())
    }

    /// The command that runs this check again, online, with these flags.
    pub fn rerun(&self, flags: &str) -> String {
        let request = self.request;
        let mut words = vec![format!("closeout gate --stage {}", request.stage)];
        words.extend(
            request
                .policy_file
                .iter()
                .map(|f| format!("--policy {}", shell_word(&f.to_string_lossy()))),
        );
        if let (
            Ok(
                revision @ Revision {
                    is_worktree: false, ..
                },
            ),
            false,
        ) = (self.target, flags.contains("--target"))
        {
            let name = revision
                .tag
                .clone()
                .unwrap_or_else(|| git::short(revision.commit));
            words.push(format!("--target {}", shell_word(&name)));
        }
        let mut ids = vec![&self.check.id];
        let mut next = 0;
        while let Some(check) = ids.get(next).and_then(|id| self.policy.check(id)) {
            ids.extend(
                check
                    .needs
                    .iter()
                    .filter(|id| !ids.contains(id))
                    .collect::<Vec<_>>(),
            );
            next += 1;
        }
        let ids: Vec<_> = ids.into_iter().map(String::as_str).collect();
        words.push(format!(
            "--check {} --freshness probe {flags}",
            ids.join(",")
        ));
        words.join(" ").trim_end().to_owned()
    }

    /// Runs the body of a check that looks at `source` now. The body adds findings to the answer,
    /// and returns a few words on what it saw.
    pub fn observe(
        &self,
        source: impl Into<String>,
        body: impl FnOnce(&mut Answer) -> Stop<String>,
    ) -> Answer {
        let mut answer = Answer::default();
        let summary = body(&mut answer).map_err(|draft| answer.add(*draft)).ok();
        let saw_something =
            summary.is_some() || answer.drafts.iter().any(|d| d.code == Code::EvidenceFailed);
        answer.observation.get_or_insert(Observation {
            source: source.into(),
            summary,
            commit: self
                .target
                .ok()
                .filter(|_| saw_something)
                .map(|revision| revision.commit.to_string()),
            observed_at: saw_something.then_some(self.request.now),
            ..Observation::default()
        });
        answer
    }
}
