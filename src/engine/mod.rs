//! Runs a request: policy, then a frozen plan, then the checks, then one receipt.

mod judge;
mod plan;
mod policies;
mod tally;

use std::rc::Rc;
use std::time::Instant;

pub use plan::{Plan, ScopeError};

use crate::checks::{self, Answer, Draft, GitContext};
use crate::git::{self, Repo};
use crate::policy::{Check, Kind, Policy};
use crate::receipt::Receipt;
use crate::request::{Location, Request};
use crate::target::{Candidate, Observer, Target, list_candidates};
use crate::vocabulary::Freshness;
use judge::Judge;
use policies::Policies;
use tally::Tally;

/// A target with the policy and the plan that it is judged by.
struct Job {
    candidate: Candidate,
    /// The findings that stand in for the checks, when there is no usable policy.
    rules: Result<(Rc<Policy>, Plan), Vec<Draft>>,
}

pub fn open(location: &Location) -> git::Result<Repo> {
    match location {
        Location::Ambient => Repo::discover(),
    }
}

/// Only a wrong scope is an error. Every other fault is a finding in the receipt.
pub fn run(request: &Request) -> Result<Receipt, ScopeError> {
    let mut tally = Tally::new(request);
    let candidates = match candidates(request) {
        Ok(candidates) => candidates,
        Err(error) => {
            tally.add_faults(&[Draft::of_git_error(&error)]);
            return Ok(tally.finish(false));
        }
    };
    let observer = Observer::new(request);
    let policies = Policies::new(request);

    // Every scope is validated before any check is touched.
    let mut jobs = Vec::new();
    for candidate in candidates {
        let rules = match policies.for_candidate(&candidate, &observer) {
            Ok(policy) => Ok((policy.clone(), Plan::new(&policy, &request.scope, request)?)),
            Err(faults) => Err(faults),
        };
        jobs.push(Job { candidate, rules });
    }
    for job in &jobs {
        tally.begin_target(&job.candidate);
        match &job.rules {
            Ok((policy, plan)) => run_plan(&job.candidate, policy, plan, &observer, &mut tally),
            Err(faults) => tally.add_faults(faults),
        }
    }
    Ok(tally.finish(observer.has_fetched()))
}

/// Runs only the built-in checks, under a policy that need not be saved anywhere.
pub fn run_built_in(request: &Request, policy: &Policy) -> Receipt {
    let mut tally = Tally::new(request);
    let observer = Observer::new(request);
    let plan = Plan::of_built_in(policy);
    match candidates(request) {
        Ok(candidates) => {
            for candidate in &candidates {
                tally.begin_target(candidate);
                run_plan(candidate, policy, &plan, &observer, &mut tally);
            }
        }
        Err(error) => tally.add_faults(&[Draft::of_git_error(&error)]),
    }
    tally.finish(observer.has_fetched())
}

/// The policy of the request's first target, for commands that only look something up in it.
pub fn policy_of(request: &Request) -> Result<Rc<Policy>, Vec<Draft>> {
    let candidates = candidates(request).map_err(|error| vec![Draft::of_git_error(&error)])?;
    match candidates.first() {
        Some(first) => Policies::new(request).for_candidate(first, &Observer::new(request)),
        None => Ok(Rc::new(Policy::defaults())),
    }
}

fn candidates(request: &Request) -> git::Result<Vec<Candidate>> {
    list_candidates(&Rc::new(open(&request.location)?), &request.subject)
}

fn run_plan(
    candidate: &Candidate,
    policy: &Policy,
    plan: &Plan,
    observer: &Observer<'_>,
    tally: &mut Tally<'_>,
) {
    let request = tally.request;
    tally.add_plan(plan);
    let selects_admission = plan
        .checks
        .iter()
        .any(|check| matches!(check.kind, Kind::Admission));
    let freshness = if selects_admission {
        request.freshness
    } else {
        Freshness::Cached
    };
    let target = observer.resolve(candidate, &policy.repository, freshness);
    for check in &plan.checks {
        let started = Instant::now();
        let answer = run_check(check, request, policy, candidate, &target);
        let judge = Judge {
            request,
            policy,
            check,
        };
        tally.add_check(judge.judge(answer, started.elapsed()));
    }
    if let Ok(target) = &target {
        tally.describe_target(target);
    }
}

fn run_check(
    check: &Check,
    request: &Request,
    policy: &Policy,
    candidate: &Candidate,
    target: &git::Result<Target>,
) -> Answer {
    let on_target = |run: fn(&GitContext<'_>) -> Answer| match target {
        Ok(target) => run(&GitContext {
            request,
            policy,
            target,
        }),
        Err(error) => Answer::of(Draft::of_git_error(error)),
    };
    match check.kind {
        Kind::Admission => on_target(checks::admission::run),
        Kind::Budget => on_target(checks::budget::run),
        Kind::Hook => checks::hook::run(&candidate.repo, request),
    }
}
