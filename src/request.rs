//! What a caller asks for, whether it came from flags, from git or from a CI event.

use std::path::PathBuf;

use crate::git::ObjectId;
use crate::vocabulary::{Freshness, Stage};

#[derive(Clone, Debug)]
pub struct Request {
    pub location: Location,
    pub policy_file: Option<PathBuf>,
    pub scope: Scope,
    pub stage: Stage,
    pub freshness: Freshness,
    pub subject: Subject,
    pub base: Option<String>,
    pub now: jiff::Timestamp,
    /// A person is at a terminal, and can answer git's credential prompts.
    pub interactive: bool,
}

/// Where the repository is.
#[derive(Clone, Debug)]
pub enum Location {
    /// Wherever git would find it, from the current folder and the environment.
    Ambient,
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

    /// Whether git or a CI event named the commits, so that no guess about the remote is needed.
    pub fn commits_are_given(&self) -> bool {
        matches!(self.subject, Subject::Push(_))
    }
}
