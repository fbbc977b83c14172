//! Finds the policy that a target is judged by.

use std::cell::OnceCell;
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::checks::Draft;
use crate::codes::Code;
use crate::files;
use crate::git::{self, ObjectId, Repo};
use crate::policy::committed::{Flaw, PolicyFile};
use crate::policy::reader::MAX_FILE_BYTES;
use crate::policy::{Check, FILE_NAME, Kind, Policy};
use crate::request::{Location, Request, Subject};
use crate::target::{Candidate, Observer};
use crate::vocabulary::Freshness;

/// A policy, or the findings that say why there is none.
pub type Loaded = Result<Arc<Policy>, Vec<Draft>>;

pub struct Policies<'a> {
    request: &'a Request,
    observer: &'a Observer<'a>,
    given: OnceCell<Loaded>,
}

impl<'a> Policies<'a> {
    pub fn new(request: &'a Request, observer: &'a Observer<'a>) -> Self {
        Self {
            request,
            observer,
            given: OnceCell::new(),
        }
    }

    /// The policy that `--policy` names.
    pub fn given(&self) -> Option<Loaded> {
        let file = self.request.policy_file.as_ref()?;
        Some(
            self.given
                .get_or_init(|| on_disk(&file.to_string_lossy(), file))
                .clone(),
        )
    }

    /// A policy that declares checks of its own works with no repository around it. A built-in
    /// check then has nothing to be about, and is dropped unless the policy asks something of it.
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
                let is_kept = |check: &&Check| !check.is_built_in() || asks_for(&policy, check);
                Ok(Arc::new(Policy {
                    checks: policy.checks.iter().filter(is_kept).cloned().collect(),
                    ..Policy::clone(&policy)
                }))
            }
            (_, Subject::Worktree) if declares_more => Ok(policy),
            _ => fault(),
        }
    }

    pub fn for_candidate(&self, candidate: &Candidate) -> Loaded {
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
        match self
            .observer
            .resolve(candidate, &guide.repository, Freshness::Cached)
        {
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
        (!is_absent).then(|| on_disk(FILE_NAME, &file))
    }

    pub fn in_commit(&self, repo: &Repo, commit: ObjectId) -> Option<Loaded> {
        let loaded = match self.observer.policy_in(repo, commit) {
            Ok(file) => loaded(FILE_NAME, &*file?),
            Err(error) => return Some(Err(vec![Draft::of_git_error(&error)])),
        };
        let in_commit = |draft: Draft| {
            let detail = format!("This is the policy as committed in {}.", git::short(commit));
            draft.commit(commit).detail(detail)
        };
        Some(loaded.map_err(|drafts| drafts.into_iter().map(in_commit).collect()))
    }
}

fn on_disk(name: &str, file: &Path) -> Loaded {
    loaded(
        name,
        &PolicyFile::new(name, files::read_bounded(file, MAX_FILE_BYTES)),
    )
}

fn loaded(name: &str, file: &PolicyFile) -> Loaded {
    match &file.policy {
        Ok(policy) => Ok(policy.clone()),
        Err(Flaw::Unreadable(cause)) => {
            let message = format!("{name} cannot be read: {cause}");
            let next = "make it a readable TOML file; `closeout init` writes one";
            Err(vec![
                Draft::new(Code::PolicyInvalid, message, next).path(name),
            ])
        }
        Err(Flaw::Invalid(problems)) => {
            let draft = |problem| Draft::of_problem(Code::PolicyInvalid, name, problem);
            Err(problems.iter().map(draft).collect())
        }
    }
}

/// Whether a policy declares a built-in check, or a setting that only that check enforces.
fn asks_for(policy: &Policy, check: &Check) -> bool {
    let (repository, limits) = (&policy.repository, &policy.budget.limits);
    let sizes = [
        &limits.max_file_size,
        &limits.max_tree_size,
        &limits.max_growth,
        &limits.max_history_size,
    ];
    check.line.is_some()
        || match check.kind {
            Kind::Admission { .. } => {
                repository.remote.is_some()
                    || repository.base.is_some()
                    || repository.identity.is_some()
                    || repository.visibility.is_some()
                    || repository.protected.is_some()
            }
            Kind::Budget { .. } => {
                sizes.iter().any(|size| size.is_some())
                    || limits.max_files.is_some()
                    || limits.forbid.is_some()
                    || !policy.budget.scopes.is_empty()
            }
            _ => false,
        }
}
