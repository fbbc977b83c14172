//! The one loop: choose each target's policy, freeze the plans, run them, and build the receipt.

mod base_policy;
mod builder;
mod dependencies;
mod effects;
mod job;
mod other_repository;
mod plan;
mod policies;
mod run;
mod schedule;
mod server_policy;
mod weakening;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

pub use plan::{Plan, ScopeError, Selection};
pub use policies::on_disk as policy_on_disk;
pub use run::{PolicyFrom, PolicySource, Run};

use crate::advice::BlockedRef;
use crate::checks::pass::Pass;
use crate::checks::{Draft, Policy};
use crate::git::{self, Repo};
use crate::model::receipt::Receipt;
use crate::model::vocabulary::Verdict;
use crate::revision::RemoteResolver;
use builder::ReceiptBuilder;
use job::Job;
use policies::{Choice, Committed, Policies};

/// Only a wrong scope is an error. Every other fault is a finding in the receipt.
pub fn run(run: &Run) -> Result<Receipt, ScopeError> {
    let mut builder = ReceiptBuilder::new(&run.request);
    with_policies(run, |policies| {
        let mut scoped = Vec::new();
        for candidate in &run.candidates {
            let plan = |choice: Choice| {
                Ok((
                    Plan::new(&choice.policy, &run.request, &run.selection)?,
                    choice,
                ))
            };
            scoped.push(match policies.choose_all(candidate) {
                Ok(choices) => Ok(choices
                    .into_iter()
                    .map(plan)
                    .collect::<Result<Vec<_>, _>>()?),
                Err(faults) => Err(faults),
            });
        }
        // Every scope is valid before a remote is asked, and every plan final before a check starts.
        let jobs: Vec<_> = (run.candidates.iter().zip(scoped))
            .map(|(candidate, scoped)| {
                let job = |(plan, choice)| Job::new(run, candidate, choice, plan, policies);
                scoped.map(|plans| Vec::from_iter(plans.into_iter().map(job)))
            })
            .collect();
        let all_jobs = || jobs.iter().flatten().flatten();
        let before_pass = Pass::default();
        let pass = {
            let _activity = run.request.progress.begin("reading the changes");
            Pass::over(all_jobs().flat_map(|job| job.git_contexts(&before_pass)))
        };
        let mut blocked = Vec::new();
        for (candidate, jobs) in run.candidates.iter().zip(&jobs) {
            match jobs {
                Ok(jobs) => {
                    if let (Ok(candidate), true) = (candidate, jobs.iter().any(Job::has_target)) {
                        builder.begin_target(candidate);
                    }
                    let offenders = jobs.iter().flat_map(|job| job.run(&pass, &mut builder));
                    let offenders = Vec::from_iter(offenders);
                    let target = jobs.iter().find_map(Job::target);
                    if let Some(target) = target.filter(|_| !offenders.is_empty()) {
                        blocked.push(BlockedRef { target, offenders });
                    }
                    if jobs.len() > 1 {
                        builder.fold_repeats();
                    }
                }
                Err(faults) => {
                    candidate
                        .iter()
                        .for_each(|found| builder.begin_target(found));
                    builder.add_faults(faults);
                }
            }
        }
        builder.add_faults(&run.faults);
        let mut receipt =
            builder.finish(&blocked, run.has_fetched || policies.resolver.has_fetched());
        if jobs.is_empty() {
            receipt.worsen((Verdict::Pass, Verdict::Pass));
        }
        let change = all_jobs().find_map(|job| job.choice.change.as_ref());
        receipt.policy_change = change.map(|change| change.report(run, &receipt));
        Ok(receipt)
    })
}

fn with_policies<T>(run: &Run, work: impl FnOnce(&Policies<'_>) -> T) -> T {
    let committed = Committed::default();
    let safeguards_in = |repo: &Repo, commit| committed.safeguards_in(repo, commit);
    let resolver = RemoteResolver::new(&run.request, &run.destination, &safeguards_in);
    work(&Policies::new(run, &resolver, &committed))
}

/// Where a command that runs no checks finds itself.
pub struct Setting {
    /// The policy of the run's first target.
    pub policy: Arc<Policy>,
    /// The policy's folder, where its relative paths start.
    pub folder: PathBuf,
    /// With `--policy`, there need be none.
    pub repo: git::Result<Rc<Repo>>,
}

pub fn setting_of(run: &Run) -> Result<Setting, Vec<Draft>> {
    let candidate = run.candidates.first().ok_or_else(Vec::new)?;
    Ok(Setting {
        policy: with_policies(run, |policies| policies.choose(candidate))?.policy,
        folder: run.policy_folder(candidate),
        repo: candidate.clone().map(|candidate| candidate.repo),
    })
}
