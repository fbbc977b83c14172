//! The services that host repositories: GitHub, GitLab and Gitea, each behind the [`Forge`] trait.
//! Nothing here reads environment variables. The code in `origins/` passes the settings in.

mod comment;
mod error;
pub mod gitea;
pub mod github;
pub mod gitlab;
mod publication;
mod rest;
mod site;

use std::time::Duration;

pub use error::{Error, Result, Service};
pub use publication::{PostTarget, Publication, Unposted, VerdictPost};
pub use site::Settings;

use crate::git::{ObjectId, RemoteAddress};
use crate::model::attempt::Attempt;
use crate::model::vocabulary::Visibility;
use crate::report::annotation::Annotation;

/// A hosting service. A run has one, which its threads share. It does not connect until a project
/// is opened.
pub trait Forge: Send + Sync {
    fn service(&self) -> &'static Service;

    fn has_token(&self) -> bool;

    /// The path, such as `owner/name`, of the project at this address, if it is on this forge.
    fn path_at(&self, place: &RemoteAddress) -> Option<String>;

    /// The path of the project whose pipeline is running.
    fn own_path(&self) -> Result<String>;

    /// Opens a project. All later requests to it, with their retries and waits, end within `time`.
    fn open(&self, path: &str, time: Duration) -> Result<Box<dyn Project + '_>>;
}

/// A repository on a forge. Every forge can publish results. A query that a forge does not support
/// returns [`Error::Unsupported`].
pub trait Project {
    /// Posts a verdict. Removes from `annotations` those that were posted, even if it then fails.
    fn post_verdict(&self, post: &VerdictPost<'_>, annotations: &mut Vec<Annotation>)
    -> Result<()>;

    /// Whether a posted verdict lists its findings. If not, they are all printed in the job's log.
    fn verdict_lists_findings(&self) -> bool {
        true
    }

    /// Replaces our own comment that starts with `marker`, or else writes it.
    fn keep_comment(&self, pull_request: u64, marker: &str, text: &str) -> Result<()>;

    fn visibility(&self) -> Result<Visibility> {
        Err(Error::Unsupported)
    }

    /// The check runs with this name that no later run has replaced. Returns `None` if the forge
    /// does not have the commit.
    fn check_runs(&self, _commit: ObjectId, _name: &str) -> Result<Option<Vec<CheckRun>>> {
        Err(Error::Unsupported)
    }

    /// The newest commit status of this name, on a forge that keeps those apart from check runs.
    fn commit_status(&self, _commit: ObjectId, _name: &str) -> Result<Option<CheckRun>> {
        Ok(None)
    }

    fn release(&self, _tag: &str) -> Result<Option<Release>> {
        Err(Error::Unsupported)
    }

    /// The commit that the forge's own copy of a tag leads to.
    fn tagged_commit(&self, _tag: &str) -> Result<String> {
        Err(Error::Unsupported)
    }

    fn deployments(&self, _environment: &str, _which: Deployed) -> Result<Vec<Deployment>> {
        Err(Error::Unsupported)
    }

    fn deployment_state(&self, _id: u64) -> Result<State> {
        Err(Error::Unsupported)
    }

    /// The newest finished jobs, oldest first.
    fn jobs(&self, _query: &JobQuery<'_>) -> Result<Vec<Attempt>> {
        Err(Error::Unsupported)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum RunProgress {
    Pending,
    Succeeded,
    Failed,
    /// The run ended without passing or failing, for example because it was skipped.
    Inconclusive,
}

pub struct State {
    pub progress: RunProgress,
    /// The forge's own name for the state.
    pub word: String,
}

pub struct CheckRun {
    /// A later one has a higher id.
    pub id: u64,
    pub state: State,
}

impl CheckRun {
    fn of_status(id: u64, word: String) -> Self {
        let progress = match word.as_str() {
            "success" => RunProgress::Succeeded,
            "failure" | "error" => RunProgress::Failed,
            "pending" => RunProgress::Pending,
            _ => RunProgress::Inconclusive,
        };
        let state = State { progress, word };
        Self { id, state }
    }
}

pub struct Release {
    pub is_draft: bool,
    pub is_prerelease: bool,
    /// The names of the assets that are fully uploaded.
    pub assets: Vec<String>,
}

pub enum Deployed {
    Commit(ObjectId),
    /// The deployments after the one with this id.
    After(u64),
}

#[derive(serde::Deserialize)]
pub struct Deployment {
    /// A later one has a higher id.
    pub id: u64,
    pub sha: String,
    pub environment: String,
    /// A deployment replaces only earlier ones with the same task.
    pub task: Option<String>,
}

pub struct JobQuery<'a> {
    pub workflow: &'a str,
    pub branch: &'a str,
    /// The target's commit, which tells a fork's branch from one of the same name in this
    /// repository.
    pub commit: ObjectId,
    /// No further runs are requested once this many jobs have been found.
    pub window: u64,
}

/// Whether an id in a forge's answer is this commit.
pub fn is_commit(id: &str, commit: ObjectId) -> bool {
    ObjectId::from_hex(id.as_bytes()).is_ok_and(|id| id == commit)
}
