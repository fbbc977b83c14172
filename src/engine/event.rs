//! Judges a CI event by the base's policy, so that a change cannot loosen its own gate.

use std::rc::Rc;
use std::sync::Arc;

use super::execute::Job;
use super::policies::Policies;
use super::tally::Tally;
use super::{Plan, ScopeError, candidates, run_about_git};
use crate::checks::Draft;
use crate::codes::Code;
use crate::git::{self, ObjectId};
use crate::policy::committed::Flaw;
use crate::policy::{FILE_NAME, Policy};
use crate::receipt::{Finding, PolicyChange, Receipt};
use crate::request::{Event, PolicyFrom, Request};
use crate::target::{Candidate, Observer, Target, list_candidates};
use crate::vocabulary::{Freshness, Named, Verdict};
use crate::{secrets, text};

const CHECKOUT_LINES: &str = "The checkout step needs these lines, and no `filter` or `sparse-checkout`:\n\
    - uses: actions/checkout@v7\n  with:\n    fetch-depth: 0";

/// The policy that judges an event.
struct Choice {
    policy: Arc<Policy>,
    is_from_base: bool,
    /// What is wrong with the copy that was not chosen.
    remarks: Vec<Draft>,
    /// The diff, and the head's copy if it is valid.
    change: Option<(String, Option<Arc<Policy>>)>,
}

pub fn run(request: &Request, event: &Event) -> Result<Receipt, ScopeError> {
    let (observer, mut tally) = (Observer::new(request), Tally::new(request));
    let mut candidate = candidates(request).remove(0);
    let mut faults = Vec::new();
    if let (Ok(found), true) = (&candidate, may_fetch(request)) {
        match observer.fetch_for_event(event, Rc::clone(&found.repo)) {
            Ok(repo) => {
                candidate = list_candidates(&repo, &request.subject).map(|mut all| all.remove(0))
            }
            Err(error) => faults.push(
                Draft::new(
                    Code::LiveEvidenceUnavailable,
                    "the event's commits could not be fetched",
                    "let the checkout keep its credentials, or give it `fetch-depth: 0`",
                )
                .detail(error.to_string()),
            ),
        }
    }
    let found = candidate
        .as_ref()
        .map_err(|error| vec![Draft::of_git_error(error)]);
    let choice = found.and_then(|found| choose(request, event, found, &observer));
    match &choice {
        Ok(choice) => {
            let plan = Plan::new(&choice.policy, request)?;
            let mut job = Job::new(request, &candidate, &choice.policy, &plan);
            job.trusts_commands |= choice.is_from_base && event.trusts_base_commands;
            job.run(&observer, &mut tally);
            faults.extend(choice.remarks.iter().cloned());
        }
        Err(why) => {
            candidate.iter().for_each(|found| tally.begin_target(found));
            faults.extend(why.iter().cloned());
        }
    }
    tally.add_faults(&faults);
    let mut receipt = tally.finish(observer.has_fetched());
    receipt.findings.iter_mut().for_each(name_checkout_lines);
    // Reports are posted on the head, so they must name it even when the checkout lacks it.
    if let Some(target) = receipt
        .targets
        .first_mut()
        .filter(|target| target.repository.is_none())
    {
        target.commit.get_or_insert_with(|| event.head.to_string());
    }
    if let Ok(Choice {
        change: Some((diff, new)),
        ..
    }) = choice
    {
        let would_pass = new.is_some_and(|new| would_pass(request, &receipt, &new));
        receipt.policy_change = Some(PolicyChange { diff, would_pass });
    }
    Ok(receipt)
}

/// The policy that would say whether admission is selected may itself have to be fetched.
fn may_fetch(request: &Request) -> bool {
    let allows =
        |names: &[String], name: &str| names.is_empty() || names.iter().any(|given| given == name);
    request.freshness == Freshness::Live
        && allows(&request.scope.checks, "admission")
        && allows(&request.scope.owners, "git")
}

fn choose(
    request: &Request,
    event: &Event,
    candidate: &Candidate,
    observer: &Observer<'_>,
) -> Result<Choice, Vec<Draft>> {
    let policies = Policies::new(request, observer);
    let only = |policy, is_from_base| Choice {
        policy,
        is_from_base,
        remarks: Vec::new(),
        change: None,
    };
    if let Some(given) = policies.given() {
        return Ok(only(given?, false));
    }
    let fault = |error: git::Error| vec![Draft::of_git_error(&error)];
    let target = observer
        .resolve(candidate, &Default::default(), Freshness::Cached)
        .map_err(fault)?;
    let policy_in = |commit: Option<ObjectId>| {
        let found = commit.and_then(|commit| policies.in_commit(&target.repo, commit));
        found.unwrap_or_else(|| Ok(Arc::new(Policy::defaults())))
    };
    let own = policy_in(target.commit());
    let stands_alone =
        target.base_commit().is_none() || event.base.is_none() && target.is_unrelated();
    if event.policy_from == PolicyFrom::Head || stands_alone {
        return Ok(only(own?, stands_alone && target.is_base_branch()));
    }
    let diff = policy_diff(&target, observer).map_err(fault)?;
    match policy_in(target.base_commit()) {
        Ok(policy) => Ok(Choice {
            remarks: own
                .clone()
                .err()
                .filter(|_| diff.is_some())
                .unwrap_or_default(),
            change: diff.map(|diff| (diff, own.ok())),
            ..only(policy, true)
        }),
        Err(problems)
            if problems
                .iter()
                .any(|draft| draft.code != Code::PolicyInvalid) =>
        {
            Err(problems)
        }
        Err(problems) => {
            let message = "the base's policy is invalid, so this change's copy stands in";
            let warning = Draft::new(
                Code::PolicyFallback,
                message,
                "merge a change that mends the policy",
            )
            .path(FILE_NAME);
            let warning = problems
                .iter()
                .take(3)
                .fold(warning, |warning, problem| warning.detail(&problem.message));
            Ok(Choice {
                remarks: vec![warning],
                change: diff.map(|diff| (diff, None)),
                ..only(own?, false)
            })
        }
    }
}

/// How the target changes the policy. A branch that merely lags behind the base's copy does not.
fn policy_diff(target: &Target, observer: &Observer<'_>) -> git::Result<Option<String>> {
    let text_in = |commit: Option<ObjectId>| -> git::Result<String> {
        let file = commit.map(|commit| observer.policy_in(&target.repo, commit));
        Ok(file
            .transpose()?
            .flatten()
            .map_or(String::new(), |file| match &file.policy {
                Err(Flaw::Unreadable(cause)) => format!("({cause})\n"),
                _ => file.text.clone(),
            }))
    };
    let (old, new) = (text_in(target.base_commit())?, text_in(target.commit())?);
    let fork = target.fork_point().ok().flatten();
    if old == new || fork.is_some() && text_in(fork)? == new {
        return Ok(None);
    }
    Ok(Some(secrets::redact(&text::unified_diff(
        FILE_NAME, &old, &new,
    ))))
}

/// Whether something blocks now and would not under `new`. None of its commands is run to tell.
fn would_pass(request: &Request, receipt: &Receipt, new: &Policy) -> bool {
    let blocks =
        |receipt: &Receipt| receipt.status.max(receipt.convergence_status) == Verdict::Block;
    let mut blocking = receipt
        .checks
        .iter()
        .filter(|c| c.status.max(c.convergence_status) == Verdict::Block);
    let still_blocks = |id: &str, is_unhealthy: bool| {
        new.check(id).is_some_and(|check| {
            !check.is_built_in()
                && (is_unhealthy
                    || check.kind.is_about_git()
                    || check.required.contains(&request.stage))
        })
    };
    let offline = Request {
        freshness: Freshness::Cached,
        ..request.clone()
    };
    blocks(receipt)
        && !blocking.any(|check| still_blocks(&check.id, check.status == Verdict::Block))
        && !blocks(&run_about_git(&offline, new))
}

fn name_checkout_lines(finding: &mut Finding) {
    if finding.code == Code::HistoryIncomplete.name() && finding.repository.is_none() {
        finding.detail = Some(CHECKOUT_LINES.to_owned());
        finding.next =
            "set `fetch-depth: 0` on actions/checkout, or run closeout with `--freshness live`"
                .to_owned();
    }
}
