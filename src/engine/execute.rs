//! Runs one plan on one target: the checks about Git first, then the others side by side.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::dispatch::{judge, overrule, run_check};
use super::judge::Judged;
use super::tally::Tally;
use super::{Plan, policy_folder, schedule};
use crate::checks::{self, Answer, Context, Draft, GitContext, Revision, Whereabouts};
use crate::codes::Code;
use crate::git;
use crate::parallel;
use crate::policy::{Check, Kind, Policy};
use crate::request::{Request, Subject};
use crate::target::{Candidate, Observer, Target};
use crate::vocabulary::{Effect, Freshness, Stage};

/// Most checks wait for a command or a server, so this does not follow the number of cores.
const MAX_CHECKS_AT_ONCE: usize = 16;

pub struct Job<'a> {
    request: &'a Request,
    candidate: &'a git::Result<Candidate>,
    policy: &'a Policy,
    plan: &'a Plan,
    pub trusts_commands: bool,
    reader: Whereabouts,
}

impl<'a> Job<'a> {
    pub fn new(
        request: &'a Request,
        candidate: &'a git::Result<Candidate>,
        policy: &'a Policy,
        plan: &'a Plan,
    ) -> Self {
        Self {
            request,
            candidate,
            policy,
            plan,
            trusts_commands: request.trust_commands,
            reader: super::whereabouts(request, candidate.as_ref().ok()),
        }
    }

    pub fn run(&self, observer: &Observer<'_>, tally: &mut Tally<'_>) {
        let is_about_target = |check: &Check| check.kind.other_repository().is_none();
        let target = self
            .plan
            .checks
            .iter()
            .any(is_about_target)
            .then(|| self.resolve(observer));
        if let (Ok(candidate), Some(_)) = (self.candidate, &target) {
            tally.begin_target(candidate);
        }
        let mut plan = self.plan.clone();
        if let Some(Ok(target)) = &target {
            // Evidence is not about a deletion, a tag on pushed commits, or a ref such as gh-pages.
            let is_proposed = self
                .request
                .event()
                .is_some_and(|event| event.base.is_some());
            let is_only_a_tag = || {
                target.stage == Stage::Push
                    && target.reference.starts_with("refs/tags/")
                    && target.range().is_ok_and(|range| range.commits.is_empty())
            };
            let needs_evidence =
                !is_proposed && plan.checks.iter().any(|check| !check.required.is_empty());
            if needs_evidence
                && target.stage != Stage::Release
                && (target.commit().is_none() || is_only_a_tag() || target.is_unrelated())
            {
                plan.checks
                    .retain(|check| check.is_built_in() || self.request.push().is_none());
                plan.checks
                    .iter_mut()
                    .for_each(|check| check.required.clear());
            }
        }
        let suspect = |problem| Draft::of_problem(Code::PolicySuspect, &self.policy.name, problem);
        tally.add_faults(&Vec::from_iter(self.policy.suspicions.iter().map(suspect)));
        tally.add_plan(&plan);
        if self.request.push().is_none() {
            tally.add_layers(&self.policy.checks);
        }
        tally.add_layers(&plan.checks);

        let mut results = BTreeMap::new();
        for check in &plan.checks {
            let started = Instant::now();
            let _activity = self.request.progress.begin(&check.id);
            if let Some(answer) = target
                .as_ref()
                .and_then(|target| self.about_git(check, target))
            {
                results.insert(
                    check.id.clone(),
                    judge(self.request, self.policy, check, &self.reader)
                        .judge(answer, started.elapsed()),
                );
            }
        }
        if results.len() < plan.checks.len() {
            self.run_the_rest(&plan, target.as_ref(), &mut results);
        }
        for check in &plan.checks {
            tally.add_check(results.remove(&check.id).unwrap_or_else(|| {
                let judge = judge(self.request, self.policy, check, &self.reader);
                judge.judge(Answer::of(no_result(&check.id)), Duration::ZERO)
            }));
        }
        match &target {
            Some(Ok(target)) => {
                tally.describe_target(target);
                if plan
                    .checks
                    .iter()
                    .any(|check| matches!(check.kind, Kind::Budget { path: None }))
                {
                    let context = GitContext {
                        request: self.request,
                        policy: self.policy,
                        target,
                    };
                    tally.add_faults(&Vec::from_iter(checks::admission::missing_named_base(
                        &context,
                    )));
                }
            }
            // A revision that was asked for and is not there is a fault, whichever checks ran.
            Some(Err(error)) if !matches!(self.request.subject, Subject::Worktree) => {
                tally.add_faults(&[Draft::of_git_error(error)]);
            }
            _ => {}
        }
    }

    fn resolve(&self, observer: &Observer<'_>) -> git::Result<Target> {
        let candidate = self.candidate.as_ref().map_err(Clone::clone)?;
        let asks_remote = self
            .plan
            .checks
            .iter()
            .any(|check| matches!(check.kind, Kind::Admission { path: None }));
        let freshness = if asks_remote {
            self.request.freshness
        } else {
            Freshness::Cached
        };
        let _activity = self.request.progress.begin("reading the remote");
        observer.resolve(candidate, &self.policy.repository, freshness)
    }

    /// These share what the target has worked out, so they run on its thread.
    fn about_git(&self, check: &Check, target: &git::Result<Target>) -> Option<Answer> {
        let (request, policy) = (self.request, self.policy);
        let answer = match check.kind {
            Kind::Admission { path: None } => target.as_ref().map(|target| {
                checks::admission::run(&GitContext {
                    request,
                    policy,
                    target,
                })
            }),
            Kind::Budget { path: None } => target.as_ref().map(|target| {
                checks::budget::run(&GitContext {
                    request,
                    policy,
                    target,
                })
            }),
            Kind::Hook => self
                .candidate
                .as_ref()
                .map(|candidate| checks::hook::run(&candidate.repo, request)),
            _ => return None,
        };
        Some(answer.unwrap_or_else(|error| without_target(check, error)))
    }

    fn run_the_rest(
        &self,
        plan: &Plan,
        target: Option<&git::Result<Target>>,
        results: &mut BTreeMap<String, Judged>,
    ) {
        let (request, policy, trusts_commands) = (self.request, self.policy, self.trusts_commands);
        let reader = &self.reader;
        let folder = policy_folder(request, self.candidate);
        let repo = self
            .candidate
            .as_ref()
            .map(|candidate| candidate.repo.share());
        let revision = match target {
            Some(Ok(target)) => self.revision(target, plan),
            Some(Err(error)) => Err(error.clone()),
            None => Err(git::Error::NoRepository(folder.clone())),
        };
        let mut owners: Vec<_> = plan
            .checks
            .iter()
            .map(|check| check.owner.clone())
            .collect();
        owners.sort();
        owners.dedup();
        for mut wave in schedule::waves(&plan.checks) {
            wave.retain(|check| !results.contains_key(&check.id));
            let earlier = results
                .iter()
                .map(|(id, judged)| (id.clone(), judged.report.clone()))
                .collect();
            let only_computes = request.freshness == Freshness::Cached
                && wave.iter().all(|check| check.kind.is_about_git());
            let at_once = if only_computes {
                parallel::cores() + 1
            } else {
                MAX_CHECKS_AT_ONCE
            };
            let workers = vec![(); wave.len().min(at_once)];
            let answers = parallel::map(workers, &wave, |(), check| {
                let _activity = request.progress.begin(&check.id);
                run_check(
                    &Context {
                        request,
                        policy,
                        check,
                        folder: &folder,
                        owners: &owners,
                        trusts_commands,
                        shared_repo: repo.as_ref().map_err(|error| *error),
                        target: revision.as_ref(),
                        earlier: &earlier,
                    },
                    reader,
                )
            });
            for (check, judged) in wave.iter().zip(answers) {
                for stored in plan
                    .checks
                    .iter()
                    .filter(|other| check.confirms.contains(&other.id))
                {
                    if let Some(record) = results.get_mut(&stored.id) {
                        overrule(
                            judge(request, policy, stored, reader),
                            record,
                            &judged.report,
                        );
                    }
                }
                results.insert(check.id.clone(), judged);
            }
        }
    }

    fn revision(&self, target: &Target, plan: &Plan) -> git::Result<Revision> {
        let event = self.request.event();
        let home = target.home.as_ref().and_then(|view| {
            target
                .repo
                .remotes()
                .into_iter()
                .find(|r| r.name == view.name)
        });
        // Finding the tag reads every tag, which looking up a record in the hook has no time for.
        let may_need_tag = plan
            .checks
            .iter()
            .any(|check| !check.is_built_in() && !check.kind.is_stored());
        Ok(Revision {
            commit: target
                .commit()
                .ok_or_else(|| git::Error::BadRevision(target.reference.clone()))?,
            base: target.base_commit(),
            merge_commit: event
                .and_then(|event| event.merge_commit)
                .filter(|id| target.repo.store().has(*id)),
            branch: event
                .and_then(|event| event.branch.clone())
                .or(target.branch().map(str::to_owned)),
            tag: if may_need_tag { target.tag()? } else { None },
            is_worktree: target.is_worktree && target.stage != Stage::Push,
            home: home.map(|remote| (remote.name, remote.fetch_places)),
        })
    }
}

fn no_result(id: &str) -> Draft {
    let message = format!("{id} was planned, but gave no result");
    Draft::new(
        Code::EvidenceMissing,
        message,
        "run again, and report this if it stays",
    )
    .at_least(Effect::Block)
}

/// A folder that is no repository is sound, but nothing in it has passed a rule about one.
fn without_target(check: &Check, error: &git::Error) -> Answer {
    Answer::of(match error {
        git::Error::NoRepository(_) => {
            let message = format!("the policy sets rules for {}, and {error}", check.id);
            let next = "run this inside a repository, or take those rules out of the policy";
            Draft::new(Code::EvidenceMissing, message, next).at_least(Effect::Block)
        }
        _ => Draft::of_git_error(error),
    })
}
