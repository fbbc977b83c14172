//! Builds the run for a CI event. This part is the same for every CI service.

pub(super) mod checkout;
mod trigger;

use std::rc::Rc;
use std::sync::Arc;

pub use trigger::{EventError, JobOutput, Runner, Trigger, parse_id, variable};

use crate::checks::{Draft, ShellLocation, Step};
use crate::engine::{PolicyFrom, PolicySource, Run};
use crate::forge::Forge;
use crate::git::{ObjectId, Repo};
use crate::model::codes::Code;
use crate::model::reader::FaultAdvice;
use crate::model::request::{CloneCheck, Request};
use crate::model::vocabulary::{Effect, Freshness, Visibility};
use crate::revision::{Candidate, Destination, RemoteResolver};
use checkout::Checkout;

/// What a CI event asks to have checked. Its commits may be missing from the checkout.
#[derive(Clone, Debug)]
pub struct Event {
    /// The full name of the ref, such as `refs/pull/7/head` or `refs/tags/v1`.
    pub reference: String,
    /// The branch that the work is on. For a pull request, `reference` does not name that branch.
    pub branch: Option<String>,
    /// The real head of the ref, never a test merge made by the forge. It may be an annotated tag.
    pub head: ObjectId,
    /// A pull request's test merge. Its first parent is the base that was really merged.
    pub merge_commit: Option<ObjectId>,
    pub base: Option<ProposedBase>,
    /// Where a pushed ref pointed before the push. This is `None` for a new ref.
    pub before: Option<ObjectId>,
    pub default_branch: Option<String>,
    pub visibility: Option<Visibility>,
    /// Whether the commands in the base's policy are allowed to run.
    pub trusts_base_commands: bool,
    /// The effect of the finding that is reported if the checkout's copy of the base branch differs
    /// from the remote's. `None` skips that check, because the runner has just fetched the branch.
    pub if_stale: Option<Effect>,
}

/// The branch that an event proposes to merge into.
#[derive(Clone, Debug)]
pub struct ProposedBase {
    pub branch: String,
    /// The base commit, if the event names one. Otherwise the fetched tip of the branch is used.
    pub commit: Option<ObjectId>,
    /// The name or URL of the remote that has the branch, if that is not the home remote.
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

/// Builds the run for a CI event. `event` is `None` if a ref was deleted, which leaves nothing to
/// check.
pub fn run(
    mut request: Request,
    event: Option<&Event>,
    from: PolicyFrom,
    forge: Arc<dyn Forge>,
) -> Run {
    request.clone = CloneCheck::Skip;
    (request.reader.is_in_this_clone, request.interactive) = (false, false);
    let (repo, event) = match (Repo::discover(), event) {
        (Ok(repo), Some(event)) => (Rc::new(repo), event),
        (repo, _) => return Run::new(request, repo.map(|_| Vec::new())),
    };
    request.visibility = event.visibility;
    let destination = Destination::Reached {
        default_branch: event.default_branch.clone(),
        before: event.before,
    };
    let resolver = RemoteResolver::without_safeguards(&request, &destination);
    let mut checkout = match Checkout::new(repo, event, &request, &resolver) {
        Ok(checkout) => checkout,
        Err(error) => return Run::new(request.clone(), Err(error)),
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
    let has_fetched = resolver.has_fetched();
    if let Some(step) = completion {
        advise_completion(&mut request, &candidate, &step);
    }
    Run {
        has_fetched,
        announced_commit: Some(event.head),
        policy: PolicySource::Committed {
            from,
            trusts_base_commands: event.trusts_base_commands,
        },
        faults: Vec::from_iter(fault),
        destination,
        forge: Some(forge),
        ..Run::new(request, Ok(vec![candidate]))
    }
}

/// Makes `step` the next step of every finding about history that this job's checkout lacks.
pub(super) fn advise_completion(request: &mut Request, candidate: &Candidate, step: &Step) {
    let shell = ShellLocation::new(&request.reader.shell_folder, Some(candidate.repo.root()));
    request.reader.fault_advice.push(FaultAdvice {
        next: Some(step.render(&shell)),
        ..FaultAdvice::about(Code::HistoryIncomplete)
    });
}

/// Whether the run may fetch. This looks only at the request, because the policy, which would say
/// whether the admission check is selected, may itself have to be fetched first.
fn may_fetch(request: &Request) -> bool {
    request.freshness == Freshness::Live && request.scope.admits("admission", "git")
}
