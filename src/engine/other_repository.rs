//! Runs a built-in check on the other repositories that its `path` names. Each repository is
//! checked against its own policy, but that policy's commands are never run.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::effects::{Graded, Grader, OtherRepository};
use super::{Run, Selection};
use crate::checks::kinds::recorded;
use crate::checks::{Answer, Check, Context, Draft, Kind, Step};
use crate::forge::Forge;
use crate::git::{self, Repo};
use crate::model::codes::Code;
use crate::model::reader::Reader;
use crate::model::receipt::{Facts, Finding, Receipt, Remedy, TargetReport, WriteMode};
use crate::model::request::{CloneCheck, Request, Scope};
use crate::model::vocabulary::{Freshness, Outcome};
use crate::policy::Kinds;
use crate::revision::Candidate;
use crate::secrets::redact;
use crate::support::paths::real_or_same;
use crate::support::repositories::{self, NamedFolder};
use crate::support::{deadline, parallel};

const REMOTES_AT_ONCE: usize = 16;

/// The result for one worktree of another repository.
struct WorktreeAnswer {
    /// The path as it is written in the policy. Variables are not expanded, because one could
    /// contain a secret.
    shown: String,
    folder: Option<PathBuf>,
    /// The worktree's folder, unless this is the worktree that the policy names.
    other_worktree: Option<PathBuf>,
    receipt: Receipt,
}

pub fn run(context: &Context<'_>, grader: &Grader<'_>) -> Graded {
    let started = Instant::now();
    let written = context.check.kind.needs().other_repository.unwrap_or(".");
    let all = match folders(context, written) {
        Ok(folders) => check_all(context, folders),
        Err(fault) => vec![WorktreeAnswer {
            shown: written.to_owned(),
            folder: None,
            other_worktree: None,
            receipt: Receipt::of_faults(context.request, &[*fault]),
        }],
    };
    let mut graded = grader.grade(Answer::default(), started.elapsed());
    let (mut other, mut facts) = (OtherRepository::default(), Facts::new());
    for one in &all {
        let receipt = &one.receipt;
        let outcomes = receipt.checks.iter().map(|report| report.outcome);
        let report = &mut graded.report;
        report.outcome = (report.outcome).max(outcomes.max().unwrap_or(Outcome::Block));
        report.worsen(receipt.verdicts());
        let own_facts = receipt.checks.first().map(|report| report.facts.clone());
        report.facts = own_facts.unwrap_or_default();
        facts.insert(one.name(), Value::from(report.facts.clone()));

        let adopt = |finding| one.adopt(context, finding);
        graded.findings.extend(receipt.findings.iter().map(adopt));
        graded.excepted.extend(receipt.excepted.iter().map(adopt));
        let unasked = receipt.required_not_selected.iter();
        (other.unasked).extend(unasked.map(|id| format!("{id} in {}", one.shown)));
        other.has_fetched |= receipt.write_mode != WriteMode::ZeroWrite;
        other.targets.push(one.row());
    }
    if all.len() > 1 {
        graded.report.facts = Facts::from_iter([("targets".to_owned(), facts.into())]);
    }
    graded.other_repository = Some(other);
    graded
}

impl WorktreeAnswer {
    fn name(&self) -> String {
        match &self.other_worktree {
            Some(folder) => format!("{}, worktree {}", self.shown, folder.display()),
            None => self.shown.clone(),
        }
    }

    fn adopt(&self, context: &Context<'_>, finding: &Finding) -> Finding {
        let (check, mut next) = (context.check, finding.next.clone());
        let worktree = self.other_worktree.as_ref().or(self.folder.as_ref());
        // Each check of that repository runs separately and makes its own plan of commands. Point
        // the user to a single run there, which gives one plan for everything.
        if let (Remedy::Files, Some(worktree)) = (&finding.remedy, worktree) {
            let gate = Step::default().closeout(format!("gate --stage {}", context.request.stage));
            let step = Step::say("get the plan that fixes it: ").append(gate.inside(worktree));
            next = redact(&step.render(context.reader));
        }
        let owner = context.policy.owners.get(&check.owner);
        let repair = owner.and_then(|owner| owner.repair.as_ref());
        let folder = self.folder.as_ref().map(|folder| folder.to_string_lossy());
        let message = &finding.message;
        let mut message = folder.map_or(message.clone(), |f| message.replace(&*f, &self.shown));
        if let Some(worktree) = &self.other_worktree {
            message += &format!(" (worktree {})", worktree.display());
        }
        Finding {
            check: check.id.clone(),
            owner: check.owner.clone(),
            repository: Some(self.shown.clone()),
            message,
            next: repair.map_or(next.clone(), |repair| format!("{repair}; {next}")),
            remedy: Remedy::ByHand,
            suggests_exception: false,
            ..finding.clone()
        }
    }

    fn row(&self) -> TargetReport {
        let (receipt, name) = (&self.receipt, self.name());
        let seen = receipt.targets.first();
        let label = seen.map_or(name.clone(), |seen| format!("{name}: {}", seen.label));
        TargetReport {
            label: if receipt.is_partial() {
                format!("{label} (partial)")
            } else {
                label
            },
            reference: seen.map_or("HEAD".to_owned(), |seen| seen.reference.clone()),
            commit: seen.and_then(|seen| seen.commit.clone()),
            base: seen.and_then(|seen| seen.base.clone()),
            commits: seen.and_then(|seen| seen.commits),
            status: receipt.status,
            convergence_status: receipt.convergence_status,
            worktree: (self.other_worktree.as_ref()).map(|folder| folder.display().to_string()),
            repository: Some(self.shown.clone()),
        }
    }
}

/// Expands a check's `path` to folders. A pattern skips the repositories of frozen owners.
fn folders(context: &Context<'_>, written: &str) -> Result<Vec<NamedFolder>, Box<Draft>> {
    let fault = |message, next: String| Draft::new(Code::RepositoryUnreadable, message, next);
    let is_selected = |owner: &str| context.owners.contains(owner);
    let frozen =
        std::cell::LazyCell::new(|| context.policy.frozen_folders(context.folder, is_selected));
    let is_frozen = |folder: &Path| frozen.contains(&real_or_same(folder));
    let mut found =
        repositories::named_by(written, context.folder, &is_frozen).map_err(|unset| {
            let message = format!("{written} cannot be found: {unset}");
            fault(message, format!("set {}, and run again", unset.0))
        })?;
    found.retain(|one| !one.is_match || !is_frozen(&one.folder));
    if found.is_empty() {
        let next = format!("correct `path` of {}", context.check.id);
        return Err(fault(format!("{written} matches no repository"), next).into());
    }
    Ok(found)
}

/// Everything that is needed to check one repository, in a form that can be sent to another thread.
#[derive(Clone)]
struct RepoCheck {
    request: Request,
    forge: Option<Arc<dyn Forge>>,
    id: String,
    kind: &'static str,
    records: Records,
    /// The repository whose policy started this run. Its required checks are left to that outer
    /// run.
    own_folder: Option<PathBuf>,
}

/// What to do about the checks that the other repository's policy requires.
#[derive(Clone, Copy, PartialEq)]
enum Records {
    LookUp,
    ListAsUnasked,
    /// Do nothing, because another check with the same `path` looks up their records.
    Leave,
}

fn check_all(context: &Context<'_>, folders: Vec<NamedFolder>) -> Vec<WorktreeAnswer> {
    let check = context.check;
    let looks_up = |other: &Check| {
        matches!(other.kind, Kind::Admission(_))
            && other.kind.needs().other_repository == check.kind.needs().other_repository
    };
    let repo_check = RepoCheck {
        request: Request {
            policy_file: None,
            scope: Scope::default(),
            base: None,
            // Several repositories at once cannot share one terminal for their prompts.
            interactive: false,
            trust_commands: false,
            evidence_dir: None,
            item: None,
            clone: CloneCheck::Inspect,
            reader: Reader {
                fault_advice: Vec::new(),
                ..context.request.reader.clone()
            },
            measures_all: true,
            visibility: None,
            ..context.request.clone()
        },
        forge: context.forge.cloned(),
        id: check.id.clone(),
        kind: check.kind.name(),
        records: if looks_up(check) {
            Records::LookUp
        } else if context.policy.checks.iter().any(looks_up) {
            Records::Leave
        } else {
            Records::ListAsUnasked
        },
        own_folder: (context.request.policy_file.is_none()).then(|| real_or_same(context.folder)),
    };
    // Try each repository offline first, under the check's timeout, and go online only for those
    // that answered. The online run is not put under that timeout: a remote has its own deadline,
    // and an abandoned run could make a fetch that the receipt would fail to mention.
    let (mut offline, patience) = (repo_check.clone(), check.timeout.0);
    offline.request.freshness = Freshness::Cached;
    let check_folder = move |named: NamedFolder| offline.check_folder(&named);
    let mut answers = deadline::map(folders.clone(), parallel::cores(), patience, check_folder);
    if repo_check.request.freshness != Freshness::Cached {
        let workers = vec![(); folders.len().min(REMOTES_AT_ONCE)];
        answers = parallel::map(
            workers,
            folders.iter().zip(answers),
            |(), (named, answer)| answer.map(|_| repo_check.check_folder(named)),
        );
    }
    let silent = |named: NamedFolder| {
        let message = format!(
            "the repository at {} gave no answer in {patience:?}",
            named.shown
        );
        let next = format!(
            "look for a dead mount, or a FIFO in place of one of git's files; or raise `timeout` of {}",
            check.id
        );
        let fault = Draft::new(Code::RepositoryUnreadable, message, next);
        vec![WorktreeAnswer {
            shown: named.shown,
            folder: None,
            other_worktree: None,
            receipt: Receipt::of_faults(context.request, &[fault]),
        }]
    };
    let all = folders.into_iter().zip(answers);
    let mut all: Vec<_> = all
        .flat_map(|(named, answer)| answer.unwrap_or_else(|| silent(named)))
        .collect();
    // A pattern can match both a repository and its linked worktree, which must be listed only
    // once.
    let named = all.iter().filter(|one| one.other_worktree.is_none());
    let named: Vec<_> = named
        .filter_map(|one| one.folder.as_deref().map(real_or_same))
        .collect();
    all.retain(|one| (one.other_worktree.as_ref()).is_none_or(|folder| !named.contains(folder)));
    all
}

impl RepoCheck {
    fn check_folder(&self, named: &NamedFolder) -> Vec<WorktreeAnswer> {
        let answer_for = |other_worktree, repo: Result<Repo, Box<Draft>>| WorktreeAnswer {
            shown: named.shown.clone(),
            folder: Some(named.folder.clone()),
            other_worktree,
            receipt: match repo {
                Ok(repo) => self.check_worktree(repo),
                Err(fault) => Receipt::of_faults(&self.request, &[*fault]),
            },
        };
        let repo = self.open(&named.folder);
        let worktrees = match &repo {
            Ok(repo) if self.request.all_worktrees => repo.worktrees(),
            _ => Ok(Vec::new()),
        };
        let mut all = vec![answer_for(None, repo)];
        match worktrees {
            Ok(folders) => {
                let others = folders
                    .into_iter()
                    .filter(|f| real_or_same(f) != real_or_same(&named.folder));
                all.extend(
                    others.map(|folder| answer_for(Some(folder.clone()), self.open(&folder))),
                );
            }
            Err(error) => all.push(answer_for(None, Err(error.into()))),
        }
        all
    }

    fn open(&self, folder: &Path) -> Result<Repo, Box<Draft>> {
        let unreadable = |error: &git::Error, next: String| {
            Draft::new(Code::RepositoryUnreadable, error.to_string(), next)
        };
        let replace = "put a regular file in its place, or clone the repository again";
        let mut fault = match Repo::refuse_special_files(folder).map(|()| Repo::open(folder)) {
            Ok(Ok(repo)) => return Ok(repo),
            Ok(Err(error @ git::Error::NoRepository(_))) => unreadable(
                &error,
                format!("clone it there, or correct `path` of {}", self.id),
            ),
            Ok(Err(error)) => Draft::of_git_error(&error),
            Err(error) => unreadable(&error, replace.to_owned()),
        };
        fault.next = fault.next.inside(folder);
        Err(fault.into())
    }

    fn check_worktree(&self, repo: Repo) -> Receipt {
        let is_own =
            (self.own_folder.as_ref()).is_some_and(|own| *own == real_or_same(repo.root()));
        let candidate = Candidate::of_worktree(Rc::new(repo));
        let run = Run {
            needs_target: false,
            forge: self.forge.clone(),
            selection: Selection::BuiltIn(self.kind),
            ..Run::new(self.request.clone(), Ok(vec![candidate]))
        };
        let mut receipt = receipt_of(&run);
        if !is_own && self.records != Records::Leave {
            self.add_required(run, &mut receipt);
        }
        receipt
    }

    /// Adds the checks that the other repository's policy requires. Stored records are looked up,
    /// because that runs no command. Every other required check is listed as not selected.
    fn add_required(&self, mut run: Run, receipt: &mut Receipt) {
        // If the policy cannot be read, the first run has already reported that.
        let Ok(super::Setting { policy, .. }) = super::setting_of(&run) else {
            return;
        };
        let is_required = |check: &&Check| check.required.contains(&self.request.stage);
        let required = policy.checks.iter().filter(is_required);
        for check in required.filter(|check| !check.is_built_in() || check.id != self.kind) {
            let is_confirmed_live = policy.checks.iter().any(|c| c.confirms.contains(&check.id));
            let can_ask = self.records == Records::LookUp
                && recorded::declared(check).is_some()
                && check.needs.is_empty()
                && !policy.is_frozen(&check.owner);
            run.request
                .scope
                .checks
                .extend(can_ask.then(|| check.id.clone()));
            if !can_ask || is_confirmed_live {
                receipt.required_not_selected.push(check.id.clone());
            }
        }
        if run.request.scope.checks.is_empty() {
            return;
        }
        (run.selection, run.request.freshness) = (Selection::Scope, Freshness::Cached);
        let mut records = receipt_of(&run);
        receipt.worsen(records.verdicts());
        let is_told = |new: &Finding| receipt.findings.iter().any(|f| f.message == new.message);
        records.findings.retain(|finding| !is_told(finding));
        receipt.findings.extend(records.findings);
        receipt.excepted.extend(records.excepted);
        receipt.checks.extend(records.checks);
    }
}

/// Runs the engine. It fails only on an invalid scope, which is not expected here because these
/// runs name only checks that exist.
fn receipt_of(run: &Run) -> Receipt {
    super::run(run).unwrap_or_else(|error| {
        let fault = Draft::new(Code::PolicyInvalid, error.to_string(), "correct the policy");
        Receipt::of_faults(&run.request, &[fault])
    })
}
