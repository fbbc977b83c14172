//! What a caller asks for, whether it came from flags, from git or from a CI event.

use std::path::PathBuf;

use crate::git::ObjectId;
use crate::progress::Progress;
use crate::vocabulary::{Freshness, Stage, Visibility, named_enum};

#[derive(Clone, Debug)]
pub struct Request {
    pub location: Location,
    /// Where the reader's shell is, which `-C` and git's hooks do not change.
    pub shell_folder: PathBuf,
    pub policy_file: Option<PathBuf>,
    pub scope: Scope,
    pub stage: Stage,
    pub freshness: Freshness,
    pub subject: Subject,
    pub base: Option<String>,
    pub now: jiff::Timestamp,
    /// A person is at a terminal, and can answer git's credential prompts.
    pub interactive: bool,
    /// Run the policy's commands without an approval by `closeout trust`.
    pub trust_commands: bool,
    /// Where records are kept, if not under the git common directory.
    pub evidence_dir: Option<PathBuf>,
    /// The one item that supply checks look at.
    pub item: Option<String>,
    /// A hand-over file. Only the checks that it names are run, and its claims are judged.
    pub task_file: Option<PathBuf>,
    pub progress: Progress,
}

/// Where the repository is.
#[derive(Clone, Debug)]
pub enum Location {
    /// Wherever git would find it, from the current folder and the environment.
    Ambient,
    /// At this very folder.
    Folder(PathBuf),
}

/// The owners and checks that the caller named. Naming none selects everything.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub owners: Vec<String>,
    pub checks: Vec<String>,
}

/// What is to be judged.
#[derive(Clone, Debug)]
pub enum Subject {
    /// The current worktree and its HEAD.
    Worktree,
    AllWorktrees,
    Revision(String),
    Push(Push),
    Event(Event),
}

named_enum! {
    /// Whose copy of the policy judges a change in CI.
    PolicyFrom { Base = "base", Head = "head" }
}

/// What a CI event says is to be judged. Its commits need not be in the checkout.
#[derive(Clone, Debug)]
pub struct Event {
    /// The full name of the ref, such as `refs/pull/7/head` or `refs/tags/v1`.
    pub reference: String,
    /// The branch that the work is on, which for a pull request is not in `reference`.
    pub branch: Option<String>,
    /// The real head, never a synthetic merge. It may be an annotated tag.
    pub head: ObjectId,
    /// A pull request's test merge. Its first parent is the base that was really merged.
    pub merge_commit: Option<ObjectId>,
    /// The base that the event names, as a branch and its commit.
    pub base: Option<(String, ObjectId)>,
    /// Where a pushed ref was before, unless it is new.
    pub before: Option<ObjectId>,
    pub default_branch: Option<String>,
    pub visibility: Option<Visibility>,
    pub policy_from: PolicyFrom,
    /// The commands of the base's policy may run. Not so under `pull_request_target`.
    pub trusts_base_commands: bool,
}

/// A push, as git describes it to the pre-push hook.
#[derive(Clone, Debug)]
pub struct Push {
    /// A remote's name, or a URL.
    pub remote: String,
    pub url: String,
    pub updates: Vec<RefUpdate>,
    /// A hook manager revealed one ref of the push, and there may be more.
    pub is_first_ref_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RefUpdate {
    /// The source as the user typed it.
    pub local_name: String,
    /// `None` deletes the ref.
    pub new: Option<ObjectId>,
    pub remote_ref: String,
    /// `None` when the destination lacks the ref.
    pub old: Option<ObjectId>,
}

impl Request {
    pub fn push(&self) -> Option<&Push> {
        match &self.subject {
            Subject::Push(push) => Some(push),
            _ => None,
        }
    }

    pub fn event(&self) -> Option<&Event> {
        match &self.subject {
            Subject::Event(event) => Some(event),
            _ => None,
        }
    }

    /// Whether git or a CI event named the commits, so that no guess about the remote is needed.
    pub fn commits_are_given(&self) -> bool {
        matches!(self.subject, Subject::Push(_) | Subject::Event(_))
    }
}
