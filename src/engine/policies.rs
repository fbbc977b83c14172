//! Finds the policy that a target is judged by.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::checks::Draft;
use crate::codes::Code;
use crate::files;
use crate::git::{self, ObjectId, Repo};
use crate::policy::reader::MAX_FILE_BYTES;
use crate::policy::{Check, FILE_NAME, Policy};
use crate::request::{Location, Request, Subject};
use crate::target::{Candidate, Observer};
use crate::vocabulary::Freshness;

/// A policy, or the findings that say why there is none.
pub type Loaded = Result<Arc<Policy>, Vec<Draft>>;

/// Parses each distinct policy once, however many refs carry it.
pub struct Policies<'a> {
    request: &'a Request,
    parsed: RefCell<HashMap<Vec<u8>, Loaded>>,
}

impl<'a> Policies<'a> {
    pub fn new(request: &'a Request) -> Self {
        let parsed = RefCell::default();
        Self { request, parsed }
    }

    /// The policy that `--policy` names.
    pub fn given(&self) -> Option<Loaded> {
        let file = self.request.policy_file.as_ref()?;
        Some(self.parse(
            &file.to_string_lossy(),
            files::read_bounded(file, MAX_FILE_BYTES),
        ))
    }

    /// A policy that declares checks of its own works with no repository around it. The built-in
    /// checks then have nothing to be about.
    pub fn outside_repository(&self, error: &git::Error) -> Loaded {
        let fault = || Err(vec![Draft::of_git_error(error)]);
        let here = || {
            self.in_folder(Path::new("."))
                .filter(|_| matches!(self.request.location, Location::Ambient))
        };
        let Some(policy) = self.given().or_else(here).transpose()? else {
            return fault();
        };
        let declares_more =
            !policy.checks.iter().all(Check::is_built_in) || !policy.documents.is_empty();
        match (error, &self.request.subject) {
            (git::Error::NoRepository(_), Subject::Worktree) if declares_more => {
                let mut policy = Policy::clone(&policy);
                policy.checks.retain(|check| !check.is_built_in());
                Ok(Arc::new(policy))
            }
            (_, Subject::Worktree) if declares_more => Ok(policy),
            _ => fault(),
        }
    }

    pub fn for_candidate(&self, candidate: &Candidate, observer: &Observer<'_>) -> Loaded {
        if let Some(given) = self.given() {
            return given;
        }
        let repo = &candidate.repo;
        let committed = |commit: Option<ObjectId>| self.in_commit(repo, commit?);
        let in_worktree = || self.in_folder(repo.worktree()?);
        let defaults = || Ok(Arc::new(Policy::defaults()));
        if candidate.is_worktree {
            return in_worktree()
                .or_else(|| committed(candidate.commit()))
                .unwrap_or_else(defaults);
        }
        if let Some(own) = committed(candidate.commit()) {
            return own;
        }
        // The checkout's policy is needed to find the base, even where it will not be the judge.
        let checkout = in_worktree();
        let is_deletion = matches!(candidate.object, Ok(None));
        if checkout.is_none() && !is_deletion {
            return defaults();
        }
        let guide = checkout
            .clone()
            .and_then(Result::ok)
            .unwrap_or_else(|| Arc::new(Policy::defaults()));
        match observer.resolve(candidate, &guide.repository, Freshness::Cached) {
            Ok(target) if is_deletion => {
                committed(target.base_commit()).or(checkout.filter(Result::is_ok))
            }
            Ok(target) if target.is_unrelated() => Some(Ok(Arc::new(guide.without_rules()))),
            _ => checkout,
        }
        .unwrap_or_else(defaults)
    }

    pub fn in_folder(&self, folder: &Path) -> Option<Loaded> {
        let file = folder.join(FILE_NAME);
        // A dangling link is a broken policy, not an absent one.
        let is_absent = file
            .symlink_metadata()
            .is_err_and(|e| e.kind() == io::ErrorKind::NotFound);
        (!is_absent).then(|| self.parse(FILE_NAME, files::read_bounded(&file, MAX_FILE_BYTES)))
    }

    pub fn in_commit(&self, repo: &Repo, commit: ObjectId) -> Option<Loaded> {
        let loaded = match repo.committed_file(commit, FILE_NAME, MAX_FILE_BYTES) {
            Ok(content) => self.parse(FILE_NAME, content?),
            Err(error) => return Some(Err(vec![Draft::of_git_error(&error)])),
        };
        let in_commit = |draft: Draft| {
            let detail = format!("This is the policy as committed in {}.", git::short(commit));
            draft.commit(commit).detail(detail)
        };
        Some(loaded.map_err(|drafts| drafts.into_iter().map(in_commit).collect()))
    }

    fn parse(&self, name: &str, content: io::Result<Vec<u8>>) -> Loaded {
        let content = content.map_err(|error| {
            let message = format!("{name} cannot be read: {error}");
            let next = "make it a readable TOML file; `closeout init` writes one";
            vec![Draft::new(Code::PolicyInvalid, message, next).path(name)]
        })?;
        let mut parsed = self.parsed.borrow_mut();
        let loaded = parsed.entry(content).or_insert_with_key(|content| {
            let problems = match Policy::parse(name, content) {
                Ok(policy) => return Ok(Arc::new(policy)),
                Err(problems) => problems
                    .iter()
                    .map(|p| Draft::of_problem(Code::PolicyInvalid, name, p))
                    .collect(),
            };
            Err(problems)
        });
        loaded.clone()
    }
}
