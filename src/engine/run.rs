//! All that differs between a hook, a CI event and a run by hand.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Selection;
use crate::checks::{Draft, Policy};
use crate::forge::Forge;
use crate::git;
use crate::model::request::Request;
use crate::model::vocabulary::Named;
use crate::revision::{Candidate, Destination};

#[derive(Clone)]
pub struct Run {
    pub request: Request,
    /// When the repository cannot be opened, that error stands in.
    pub candidates: Vec<git::Result<Candidate>>,
    /// A target that is not there is a fault, even if no selected check is about it.
    pub needs_target: bool,
    pub policy: PolicySource,
    /// A server's own policy, which judges beside the repository's.
    pub floor: Option<PathBuf>,
    pub selection: Selection,
    pub destination: Destination,
    /// With none, no check asks one.
    pub forge: Option<Arc<dyn Forge>>,
    /// What went wrong while the run was being put together.
    pub faults: Vec<Draft>,
    pub has_fetched: bool,
    /// The commit that a CI event names. Reports are posted on it, so the receipt must name it even
    /// when the checkout lacks it.
    pub announced_commit: Option<git::ObjectId>,
}

#[derive(Clone)]
pub enum PolicySource {
    /// The target's own, or else the checkout's.
    Target,
    /// Only a committed copy counts.
    Committed {
        from: PolicyFrom,
        trusts_base_commands: bool,
    },
    /// One that need not be saved anywhere.
    Given(Arc<Policy>),
}

/// Whose copy of the policy judges a change.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum PolicyFrom {
    Base,
    Head,
}

impl Named for PolicyFrom {}

impl Run {
    pub fn new(request: Request, candidates: git::Result<Vec<Candidate>>) -> Self {
        Self {
            request,
            candidates: match candidates {
                Ok(candidates) => candidates.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            },
            needs_target: true,
            policy: PolicySource::Target,
            floor: None,
            selection: Selection::Scope,
            destination: Destination::Configured,
            forge: None,
            faults: Vec::new(),
            has_fetched: false,
            announced_commit: None,
        }
    }

    /// The same targets under another policy, with only the built-in checks about Git.
    pub fn about_git_under(self, policy: Arc<Policy>) -> Self {
        Self {
            policy: PolicySource::Given(policy),
            selection: Selection::AboutGit,
            ..self
        }
    }

    pub(super) fn policy_folder(&self, candidate: &git::Result<Candidate>) -> PathBuf {
        let file = self
            .request
            .policy_file
            .as_deref()
            .and_then(|file| std::path::absolute(file).ok());
        let root = candidate.as_ref().ok().map(|found| found.repo.root());
        let folder = file.as_deref().and_then(Path::parent).or(root);
        folder.map_or_else(
            || std::env::current_dir().unwrap_or_default(),
            Path::to_owned,
        )
    }
}
