//! A run for a CI event, whichever service announced it.

pub(super) mod checkout;
mod trigger;

use std::rc::Rc;
use std::sync::Arc;

pub use trigger::{EventError, Handover, Runner, Trigger, parse_id, variable};

use crate::checks::{Draft, ShellLocation, Step};
use crate::engine::{PolicyFrom, PolicySource, Run};
use crate::forge::Forge;
use crate::git::{ObjectId, Repo};
use crate::model::codes::Code;
use crate::model::receipt::{Finding, Receipt};
use crate::model::request::Request;
use crate::model::vocabulary::{Effect, Freshness, Visibility};
use crate::revision::{Destination, RemoteResolver};
use checkout::Checkout;

/// What a CI event says is to be judged. Its commits need not be in the checkout.
#[derive(Clone, Debug)]
pub struct Event {
    /// The full name of the ref, such as `refs/pull/7/head` or `refs/tags/v1`.
    pub reference: String,
    /// The branch that the work is on, which for a pull request is not in `reference`.
    pub branch: Option<String>,
    /// The real head, never a synthetic merge. It may be an annotated tag.
    pub head: ObjectId,
    /// A pull request's test merge. Its first parent is the base that was really merged.
    pub merge_commit: Option<ObjectId>,
    pub base: Option<ProposedBase>,
    /// Where a pushed ref was before, unless it is new.
    pub before: Option<ObjectId>,
    pub default_branch: Option<String>,
    pub visibility: Option<Visibility>,
    /// The commands of the base's policy may run.
    pub trusts_base_commands: bool,
    /// What it means if the checkout's copy of the base branch is not the remote's. `None` where
    /// the runner has only just fetched it.
    pub if_stale: Option<Effect>,
}

/// The branch that an event proposes to merge into.
#[derive(Clone, Debug)]
pub struct ProposedBase {
    pub branch: String,
    /// Without one, the branch's tip as it was fetched counts.
    pub commit: Option<ObjectId>,
    /// The name or URL of the remote that has it, if not the home remote.
    pub remote: Option<String>,
}

impl Event {
    pub fn about(reference: &str, head: ObjectId) -> Self {
        Self {
            reference: reference.to_owned(),
            branch: reference.strip_prefix("refs/heads/").map(str::to_owned),
            head,
            merge_commit: None,
            base: None,
            before: None,
            default_branch: None,
            visibility: None,
            trusts_base_commands: false,
            if_stale: None,
        }
    }
}

impl ProposedBase {
    pub fn new(branch: &str, commit: Option<ObjectId>) -> Self {
        Self {
            branch: branch.to_owned(),
            commit,
            remote: None,
        }
    }
}

/// A run, and what would complete its checkout.
pub struct CiJob {
    pub run: Run,
    /// The step for a checkout that lacks history or the base.
    pub completion: Option<Step>,
}

impl CiJob {
    /// With no event, a ref was deleted, which leaves nothing to judge.
    pub fn new(
        mut request: Request,
        event: Option<&Event>,
        from: PolicyFrom,
        forge: Arc<dyn Forge>,
    ) -> Self {
        (
            request.inspects_clone,
            request.steps_apply_here,
            request.interactive,
        ) = (false, false, false);
        let (repo, event) = match (Repo::discover(), event) {
            (Ok(repo), Some(event)) => (Rc::new(repo), event),
            (repo, _) => return Run::new(request, repo.map(|_| Vec::new())).into(),
        };
        request.visibility = event.visibility;
        let destination = Destination::Reached {
            default_branch: event.default_branch.clone(),
            before: event.before,
        };
        let resolver = RemoteResolver::without_safeguards(&request, &destination);
        let mut checkout = match Checkout::new(repo, event, &request, &resolver) {
            Ok(checkout) => checkout,
            Err(error) => return Run::new(request.clone(), Err(error)).into(),
        };
        let fault = if may_fetch(&request) {
            checkout.fetch(&resolver).err().map(|error| {
                let message = "the event's commits could not be fetched";
                let next = "let the checkout keep its credentials, or have it fetch all history";
                Draft::new(Code::LiveEvidenceUnavailable, message, next).detail(error.to_string())
            })
        } else {
            let asks = request.freshness != Freshness::Cached;
            (event.if_stale.filter(|_| asks)).and_then(|effect| checkout.staleness(effect))
        };
        let (candidate, completion) = (checkout.candidate(), checkout.completion());
        let run = Run {
            has_fetched: resolver.has_fetched(),
            policy: PolicySource::Committed {
                from,
                trusts_base_commands: event.trusts_base_commands,
            },
            faults: Vec::from_iter(fault),
            destination,
            forge: Some(forge),
            ..Run::new(request, Ok(vec![candidate]))
        };
        Self { run, completion }
    }

    /// Gives the findings about an incomplete checkout the step that completes this one.
    pub fn advise(&self, receipt: &mut Receipt) {
        let (Some(step), Some(Ok(candidate))) = (&self.completion, self.run.candidates.first())
        else {
            return;
        };
        let reader =
            ShellLocation::new(&self.run.request.shell_folder, Some(candidate.repo.root()));
        about_checkout(receipt).for_each(|finding| finding.next = step.render(&reader));
    }
}

impl From<Run> for CiJob {
    fn from(run: Run) -> Self {
        let completion = None;
        Self { run, completion }
    }
}

/// The findings that say that the job's own checkout lacks something.
pub fn about_checkout(receipt: &mut Receipt) -> impl Iterator<Item = &mut Finding> {
    let findings = receipt.findings.iter_mut();
    findings.filter(|f| f.repository.is_none() && f.known_code() == Some(Code::HistoryIncomplete))
}

/// The policy that would say whether admission is selected may itself have to be fetched.
fn may_fetch(request: &Request) -> bool {
    request.freshness == Freshness::Live && request.scope.admits("admission", "git")
}
