//! What is asked of a run, whoever asks.

use std::path::PathBuf;

use super::reader::Reader;
use super::receipt::Finding;
use super::vocabulary::{Effect, Freshness, Stage, Visibility};
use crate::support::progress::Progress;

#[derive(Clone, Debug)]
pub struct Request {
    pub reader: Reader,
    /// It stands in for every other policy.
    pub policy_file: Option<PathBuf>,
    pub scope: Scope,
    pub stage: Stage,
    pub freshness: Freshness,
    pub base: Option<String>,
    /// A check with a `path` judges every worktree of its repository.
    pub all_worktrees: bool,
    pub now: jiff::Timestamp,
    /// A person is at a terminal, and can answer git's credential prompts.
    pub interactive: bool,
    /// Run the policy's commands without an approval by `closeout trust`.
    pub trust_commands: bool,
    /// Where records are kept, if not under the git common directory.
    pub evidence_dir: Option<PathBuf>,
    /// The one item that supply checks look at.
    pub item: Option<String>,
    pub clone: CloneCheck,
    /// `--strict` was given, so a warning stops the push as a block does.
    pub stops_at_warnings: bool,
    /// What else `gate` needs to judge as this run does, as shell text with a leading space.
    pub rerun_flags: String,
    /// Budgets are measured even where that cannot lead to a finding.
    pub measures_all: bool,
    /// Who can read the repository, if its host has already said so.
    pub visibility: Option<Visibility>,
    pub progress: Progress,
}

/// Whether a run also answers for the clone: its hooks, its remotes, and how it stands with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloneCheck {
    Inspect,
    /// The run is a hook's, or finds what one would. So the hook works, and git has asked the remote.
    HookIsRunning,
    /// Nobody pushes from this checkout, or the run is only about its content.
    Skip,
}

impl Request {
    pub fn inspects_clone(&self) -> bool {
        self.clone == CloneCheck::Inspect
    }

    /// Whether a finding keeps the target from being pushed, merged or released.
    pub fn is_stopped_by(&self, finding: &Finding) -> bool {
        let least = if self.stops_at_warnings {
            Effect::Warn
        } else {
            Effect::Block
        };
        finding.exception.is_none() && finding.worst_effect() >= least
    }

    /// For a run that finds what a push would, and does no more work than that takes.
    pub fn narrow_to_push(&mut self) {
        self.stage = Stage::Push;
        self.scope.is_required_only = true;
        (self.clone, self.measures_all) = (CloneCheck::HookIsRunning, false);
    }
}

/// The owners and checks that the caller named. Naming none selects everything.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub owners: Vec<String>,
    pub checks: Vec<String>,
    /// Only the built-in checks and those required at this stage are in play.
    pub is_required_only: bool,
}

impl Scope {
    pub fn names_any(&self) -> bool {
        !self.owners.is_empty() || !self.checks.is_empty()
    }

    /// Whether the names leave room for this check.
    pub fn admits(&self, id: &str, owner: &str) -> bool {
        let admits = |names: &[String], name: &str| {
            names.is_empty() || names.iter().any(|given| given == name)
        };
        admits(&self.checks, id) && admits(&self.owners, owner)
    }
}
