//! Judges another repository, under its own policy's limits and never with its commands.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::execute::Job;
use super::judge::{Elsewhere, Judge, Judged};
use super::tally::Tally;
use super::{Plan, with_policies};
use crate::checks::{Answer, Context, Draft, NO_REPOSITORY_STEP};
use crate::codes::Code;
use crate::git::Repo;
use crate::parallel::STACK_BYTES;
use crate::paths;
use crate::policy::{Check, Kind};
use crate::receipt::{Finding, Receipt, TargetReport, WriteMode};
use crate::request::{Location, Request, Scope, Subject};
use crate::target::Observer;
use crate::vocabulary::{Freshness, Outcome};

pub fn run(context: &Context<'_>, judge: &Judge<'_>) -> Judged {
    let started = Instant::now();
    let check = context.check;
    let written = check.kind.other_repository().unwrap_or(".");
    let folder = paths::resolve(written, context.folder);
    let receipt = judge_folder(
        context,
        folder.as_ref().map_err(|unset| {
            let message = format!("{written} cannot be found: {unset}");
            Draft::new(
                Code::RepositoryUnreadable,
                message,
                format!("set {}, and run again", unset.0),
            )
        }),
    );

    let repair = context
        .policy
        .owners
        .get(&check.owner)
        .and_then(|owner| owner.repair.as_ref());
    let adopt = |finding: Finding| {
        // A variable may hold a secret, so the folder is shown as the policy writes it.
        let as_written = |text: &str| {
            folder.as_ref().map_or(text.to_owned(), |f| {
                text.replace(&*f.to_string_lossy(), written)
            })
        };
        let next = match finding.next == NO_REPOSITORY_STEP {
            true => format!("clone it there, or correct `path` of {}", check.id),
            false => finding.next,
        };
        Finding {
            check: check.id.clone(),
            owner: check.owner.clone(),
            repository: Some(written.to_owned()),
            message: as_written(&finding.message),
            next: repair.map_or(next.clone(), |repair| format!("{repair}; {next}")),
            ..finding
        }
    };
    let mut judged = judge.judge(Answer::default(), started.elapsed());
    let (status, convergence_status) = (receipt.status, receipt.convergence_status);
    let inner = receipt.checks.into_iter().next();
    judged.report.outcome = inner
        .as_ref()
        .map_or(Outcome::Block, |report| report.outcome);
    judged.report.facts = inner.map(|report| report.facts).unwrap_or_default();
    (judged.report.status, judged.report.convergence_status) = (status, convergence_status);
    judged.findings = receipt.findings.into_iter().map(adopt).collect();
    judged.excepted = receipt.excepted.into_iter().map(adopt).collect();
    let seen = receipt.targets.into_iter().next();
    judged.elsewhere = Some(Elsewhere {
        has_fetched: receipt.write_mode != WriteMode::ZeroWrite,
        target: TargetReport {
            label: seen.as_ref().map_or(written.to_owned(), |seen| {
                format!("{written}: {}", seen.label)
            }),
            reference: seen
                .as_ref()
                .map_or("HEAD".to_owned(), |seen| seen.reference.clone()),
            commit: seen.as_ref().and_then(|seen| seen.commit.clone()),
            base: seen.as_ref().and_then(|seen| seen.base.clone()),
            commits: seen.and_then(|seen| seen.commits),
            status,
            convergence_status,
            worktree: None,
            repository: Some(written.to_owned()),
        },
    });
    judged
}

fn judge_folder(context: &Context<'_>, folder: Result<&PathBuf, Draft>) -> Receipt {
    let of_fault = |fault| Receipt::of_faults(context.request, &[fault]);
    let folder = match folder {
        Ok(folder) => folder.clone(),
        Err(fault) => return of_fault(fault),
    };
    let request = Request {
        location: Location::Folder(folder.clone()),
        policy_file: None,
        scope: Scope::default(),
        subject: Subject::Worktree,
        base: None,
        // Several repositories at once cannot share one terminal for their prompts.
        interactive: false,
        ..context.request.clone()
    };
    let kind = match context.check.kind {
        Kind::Budget { .. } => Kind::Budget { path: None },
        _ => Kind::Admission { path: None },
    };
    // A slow remote has its own deadline and finding, and the receipt must tell of any fetch.
    let patience = match request.freshness {
        Freshness::Cached => context.check.timeout.0,
        Freshness::Probe | Freshness::Live => Duration::MAX,
    };
    let message = format!(
        "the repository at {} gave no answer in {patience:?}",
        folder.display()
    );
    within(patience, move || judge_alone(&request, &folder, kind)).unwrap_or_else(|| {
        let next = format!(
            "look for a dead mount, or a FIFO in place of one of git's files; or raise `timeout` of {}",
            context.check.id
        );
        of_fault(Draft::new(Code::RepositoryUnreadable, message, next))
    })
}

/// A read that never returns cannot be interrupted, so its thread is left to end with the process.
fn within(patience: Duration, work: impl FnOnce() -> Receipt + Send + 'static) -> Option<Receipt> {
    let (sender, receiver) = mpsc::channel();
    let builder = thread::Builder::new().stack_size(STACK_BYTES);
    builder.spawn(move || sender.send(work()).is_ok()).ok()?;
    receiver.recv_timeout(patience).ok()
}

fn judge_alone(request: &Request, folder: &Path, kind: Kind) -> Receipt {
    if let Err(error) = Repo::refuse_special_files(folder) {
        let next = "put a regular file in its place, or clone the repository again";
        let fault = Draft::new(Code::RepositoryUnreadable, error.to_string(), next);
        return Receipt::of_faults(request, &[fault]);
    }
    let plan = Plan::of([Check::of_kind(kind.name(), kind)]);
    let (observer, mut tally) = (Observer::new(request), Tally::new(request));
    for (candidate, policy) in with_policies(request, &observer) {
        match policy {
            Ok(policy) => Job::new(request, &candidate, &policy, &plan).run(&observer, &mut tally),
            Err(faults) => tally.add_faults(&faults),
        }
    }
    tally.finish(observer.has_fetched())
}
