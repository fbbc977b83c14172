//! Runs a request: policy, then a frozen plan, then the checks, then one receipt.

mod dispatch;
mod elsewhere;
mod event;
mod execute;
mod judge;
mod plan;
mod policies;
mod resume;
mod schedule;
mod tally;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub use plan::{Plan, ScopeError};

use crate::checks::{Draft, Whereabouts};
use crate::git::{self, Repo};
use crate::policy::Policy;
use crate::receipt::Receipt;
use crate::request::{Location, Request};
use crate::target::{Candidate, Observer, list_candidates};
use execute::Job;
use policies::{Loaded, Policies};
use tally::Tally;

/// Only a wrong scope is an error. Every other fault is a finding in the receipt.
pub fn run(request: &Request) -> Result<Receipt, ScopeError> {
    if let Some(event) = request.event() {
        return event::run(request, event);
    }
    let observer = Observer::new(request);
    let mut jobs = Vec::new();
    // Every scope is validated before any check is touched.
    for (candidate, policy) in with_policies(request, &observer) {
        let plan = policy
            .as_ref()
            .ok()
            .map(|policy| Plan::new(policy, request))
            .transpose()?;
        jobs.push((candidate, policy, plan));
    }
    let mut tally = Tally::new(request);
    for (candidate, policy, plan) in &jobs {
        match (policy, plan) {
            (Ok(policy), Some(plan)) => {
                Job::new(request, candidate, policy, plan).run(&observer, &mut tally)
            }
            (faults, _) => {
                candidate
                    .iter()
                    .for_each(|candidate| tally.begin_target(candidate));
                tally.add_faults(faults.as_ref().err().map_or(&[], Vec::as_slice));
            }
        }
    }
    Ok(tally.finish(observer.has_fetched()))
}

/// Runs only the built-in checks about Git, under a policy that need not be saved anywhere.
pub fn run_about_git(request: &Request, policy: &Policy) -> Receipt {
    let about_git = policy
        .checks
        .iter()
        .filter(|check| check.is_built_in() && check.kind.is_about_git());
    let plan = Plan::of(about_git.cloned());
    let (observer, mut tally) = (Observer::new(request), Tally::new(request));
    for candidate in candidates(request) {
        Job::new(request, &candidate, policy, &plan).run(&observer, &mut tally);
    }
    tally.finish(observer.has_fetched())
}

/// Where a command that runs no checks finds itself.
pub struct Setting {
    /// The policy of the request's first target.
    pub policy: Arc<Policy>,
    /// The policy's folder, where its relative paths start.
    pub folder: PathBuf,
    /// With `--policy`, there need be none.
    pub repo: git::Result<Rc<Repo>>,
}

pub fn setting_of(request: &Request) -> Result<Setting, Vec<Draft>> {
    let first = with_policies(request, &Observer::new(request))
        .into_iter()
        .next();
    let (candidate, policy) = first.ok_or_else(Vec::new)?;
    Ok(Setting {
        policy: policy?,
        folder: policy_folder(request, &candidate),
        repo: candidate.map(|candidate| candidate.repo),
    })
}

/// What the request is about. When the repository cannot be opened, that error stands in.
fn candidates(request: &Request) -> Vec<git::Result<Candidate>> {
    let repo = match &request.location {
        Location::Ambient => Repo::discover(),
        Location::Folder(folder) => Repo::open(folder),
    };
    match repo.and_then(|repo| list_candidates(&Rc::new(repo), &request.subject)) {
        Ok(candidates) => candidates.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    }
}

fn with_policies<'a>(
    request: &'a Request,
    observer: &'a Observer<'a>,
) -> Vec<(git::Result<Candidate>, Loaded)> {
    let policies = Policies::new(request, observer);
    let with_policy = |candidate: git::Result<Candidate>| {
        let policy = match &candidate {
            Ok(candidate) => policies.for_candidate(candidate),
            Err(error) => policies.outside_repository(error),
        };
        (candidate, policy)
    };
    candidates(request).into_iter().map(with_policy).collect()
}

fn whereabouts(request: &Request, candidate: Option<&Candidate>) -> Whereabouts {
    let here = || std::env::current_dir().unwrap_or_default();
    Whereabouts::new(
        request,
        &candidate.map_or_else(here, |c| c.repo.root().to_owned()),
    )
}

fn policy_folder(request: &Request, candidate: &git::Result<Candidate>) -> PathBuf {
    let file = request
        .policy_file
        .as_deref()
        .and_then(|file| std::path::absolute(file).ok());
    let folder = file
        .as_deref()
        .and_then(Path::parent)
        .or(candidate.as_ref().ok().map(|c| c.repo.root()));
    folder
        .map(Path::to_owned)
        .or_else(|| std::env::current_dir().ok())
        .unwrap_or_default()
}
