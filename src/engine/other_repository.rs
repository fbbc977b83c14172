//! Judges another repository, under its own policy's limits and never with its commands.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::effects::{Graded, Grader, OtherRepository};
use super::{Run, Selection};
use crate::checks::{Answer, Context, Draft};
use crate::forge::Forge;
use crate::git::{self, Repo};
use crate::model::codes::Code;
use crate::model::receipt::{Finding, Receipt, TargetReport, WriteMode};
use crate::model::request::{Request, Scope};
use crate::model::vocabulary::{Freshness, Outcome};
use crate::policy::Kinds;
use crate::revision::Candidate;
use crate::support::parallel::STACK_BYTES;
use crate::support::paths;

pub fn run(context: &Context<'_>, grader: &Grader<'_>) -> Graded {
    let started = Instant::now();
    let check = context.check;
    let written = check.kind.needs().other_repository.unwrap_or(".");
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
        let next = finding.next;
        Finding {
            check: check.id.clone(),
            owner: check.owner.clone(),
            repository: Some(written.to_owned()),
            message: as_written(&finding.message),
            next: repair.map_or(next.clone(), |repair| format!("{repair}; {next}")),
            ..finding
        }
    };
    let mut graded = grader.grade(Answer::default(), started.elapsed());
    let (status, convergence_status) = (receipt.status, receipt.convergence_status);
    let inner = receipt.checks.into_iter().next();
    graded.report.outcome = inner
        .as_ref()
        .map_or(Outcome::Block, |report| report.outcome);
    graded.report.facts = inner.map(|report| report.facts).unwrap_or_default();
    (graded.report.status, graded.report.convergence_status) = (status, convergence_status);
    graded.findings = receipt.findings.into_iter().map(adopt).collect();
    graded.excepted = receipt.excepted.into_iter().map(adopt).collect();
    let seen = receipt.targets.into_iter().next();
    graded.other_repository = Some(OtherRepository {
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
    graded
}

fn judge_folder(context: &Context<'_>, folder: Result<&PathBuf, Draft>) -> Receipt {
    let of_fault = |fault| Receipt::of_faults(context.request, &[fault]);
    let folder = match folder {
        Ok(folder) => folder.clone(),
        Err(fault) => return of_fault(fault),
    };
    let request = Request {
        policy_file: None,
        scope: Scope::default(),
        base: None,
        // Several repositories at once cannot share one terminal for their prompts.
        interactive: false,
        inspects_clone: true,
        measures_all: true,
        visibility: None,
        ..context.request.clone()
    };
    let (id, kind) = (context.check.id.clone(), context.check.kind.name());
    // A slow remote has its own deadline and finding, and the receipt must tell of any fetch.
    let patience = match request.freshness {
        Freshness::Cached => context.check.timeout.0,
        Freshness::Probe | Freshness::Live => Duration::MAX,
    };
    let message = format!(
        "the repository at {} gave no answer in {patience:?}",
        folder.display()
    );
    let forge = context.forge.cloned();
    within(patience, move || judge_alone(request, forge, folder, &id, kind)).unwrap_or_else(|| {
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

fn judge_alone(
    request: Request,
    forge: Option<Arc<dyn Forge>>,
    folder: PathBuf,
    id: &str,
    kind: &'static str,
) -> Receipt {
    let unreadable = |error: &git::Error, next: String| {
        Draft::new(Code::RepositoryUnreadable, error.to_string(), next)
    };
    let replace = "put a regular file in its place, or clone the repository again";
    let opened = match Repo::refuse_special_files(&folder).map(|()| Repo::open(&folder)) {
        Ok(Ok(repo)) => Ok(repo),
        Ok(Err(error @ git::Error::NoRepository(_))) => Err(unreadable(
            &error,
            format!("clone it there, or correct `path` of {id}"),
        )),
        Ok(Err(error)) => Err(Draft::of_git_error(&error)),
        Err(error) => Err(unreadable(&error, replace.to_owned())),
    };
    let candidate = match opened {
        Ok(repo) => Candidate::of_worktree(Rc::new(repo)),
        Err(mut fault) => {
            fault.next = fault.next.inside(&folder);
            return Receipt::of_faults(&request, &[fault]);
        }
    };
    let run = Run {
        needs_target: false,
        forge,
        selection: Selection::BuiltIn(kind),
        ..Run::new(request, Ok(vec![candidate]))
    };
    // Only a scope can be wrong, and this run has none.
    super::run(&run).unwrap_or_else(|error| {
        Receipt::of_faults(
            &run.request,
            &[Draft::new(
                Code::PolicyInvalid,
                error.to_string(),
                "correct the policy",
            )],
        )
    })
}
