//! A run for a CI event. The checkout was made moments ago and the event names the commits, so the
//! remote is not asked, except for commits that the checkout lacks.

use std::rc::Rc;
use std::sync::Arc;

use crate::checks::Draft;
use crate::engine::{PolicyFrom, PolicySource, Run};
use crate::forge::Forge;
use crate::git::{self, Depth, ObjectId, Repo};
use crate::model::codes::Code;
use crate::model::request::Request;
use crate::model::vocabulary::{Freshness, Visibility};
use crate::policy::Repository;
use crate::revision::{
    Candidate, DEEPENING, Destination, Observer, Proposal, RefUpdate, short_name,
};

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
    /// The base that the event names, as a branch and its commit.
    pub base: Option<(String, ObjectId)>,
    /// Where a pushed ref was before, unless it is new.
    pub before: Option<ObjectId>,
    pub default_branch: Option<String>,
    pub visibility: Option<Visibility>,
    /// The commands of the base's policy may run. Not so under `pull_request_target`.
    pub trusts_base_commands: bool,
}

/// With no event, a ref was deleted, which leaves nothing to judge.
pub fn run(
    mut request: Request,
    event: Option<&Event>,
    from: PolicyFrom,
    forge: Arc<dyn Forge>,
) -> Run {
    (
        request.inspects_clone,
        request.steps_apply_here,
        request.interactive,
    ) = (false, false, false);
    let mut repo = Repo::discover().map(Rc::new);
    let Some(event) = event else {
        return Run::new(request, repo.map(|_| Vec::new()));
    };
    request.visibility = event.visibility;
    let destination = Destination::Reached {
        default_branch: event.default_branch.clone(),
        before: event.before,
    };
    let observer = Observer::new(&request, &destination, &|_, _| Ok(None));
    let mut faults = Vec::new();
    if let (Ok(opened), true) = (&repo, may_fetch(&request)) {
        match fetch(&observer, event, opened.clone()) {
            Ok(fetched) => repo = Ok(fetched),
            Err(error) => {
                let message = "the event's commits could not be fetched";
                let next = "let the checkout keep its credentials, or give it `fetch-depth: 0`";
                let fault = Draft::new(Code::LiveEvidenceUnavailable, message, next);
                faults.push(fault.detail(error.to_string()));
            }
        }
    }
    Run {
        has_fetched: observer.has_fetched(),
        policy: PolicySource::Committed {
            from,
            trusts_base_commands: event.trusts_base_commands,
        },
        faults,
        destination,
        forge: Some(forge),
        ..Run::new(request, repo.map(|repo| vec![candidate(repo, event)]))
    }
}

fn candidate(repo: Rc<Repo>, event: &Event) -> Candidate {
    let store = repo.store();
    let label = event
        .branch
        .as_deref()
        .unwrap_or(short_name(&event.reference));
    let head = repo.require_commit(event.head, "head");
    let object = head.and_then(|id| store.peel(id).map(Some));
    let unnamed = Candidate::new(repo.clone(), &event.reference, object);
    let branch = event
        .branch
        .as_ref()
        .map(|branch| format!("refs/heads/{branch}"));
    Candidate {
        label: label.to_owned(),
        local_ref: branch.or(unnamed.local_ref.clone()),
        update: event
            .before
            .filter(|id| store.has(*id))
            .map(|before| RefUpdate {
                local_name: label.to_owned(),
                new: Some(event.head),
                remote_ref: event.reference.clone(),
                old: Some(before),
            }),
        proposal: proposal(&repo, event),
        ..unnamed
    }
}

/// The event's own base can be older than the one that the test merge was made with.
fn proposal(repo: &Repo, event: &Event) -> Option<Proposal> {
    let (branch, named) = event.base.as_ref()?;
    let parents = event
        .merge_commit
        .and_then(|merge| repo.recorded_parents(merge).ok());
    Some(Proposal {
        base_branch: short_name(branch).to_owned(),
        base: match parents.as_deref() {
            Some([merged, head]) if *head == event.head => *merged,
            _ => *named,
        },
        merge_commit: event.merge_commit,
    })
}

/// The policy that would say whether admission is selected may itself have to be fetched.
fn may_fetch(request: &Request) -> bool {
    let allows =
        |names: &[String], name: &str| names.is_empty() || names.iter().any(|given| given == name);
    request.freshness == Freshness::Live
        && allows(&request.scope.checks, "admission")
        && allows(&request.scope.owners, "git")
}

/// Fetches the event's commits, and then as much history as it takes to join them.
fn fetch(observer: &Observer<'_>, event: &Event, mut repo: Rc<Repo>) -> git::Result<Rc<Repo>> {
    let policy = Repository::default();
    let Some(remote) = observer.home_view(&repo, &policy)? else {
        return Ok(repo);
    };
    let commits = [
        Some(event.head),
        proposal(&repo, event).map(|proposal| proposal.base),
    ];
    let mut wanted: Vec<_> = commits
        .iter()
        .flatten()
        .map(|id| (id.to_string(), repo.store().has(*id)))
        .collect();
    if let (None, Some(branch)) = (&event.base, &event.default_branch) {
        let refspec = format!(
            "+refs/heads/{branch}:{}",
            repo.tracking_ref(&remote.name, branch)
        );
        wanted.push((refspec, remote.has_branch(branch)));
    }
    let first = if repo.is_shallow() {
        Depth::TipsOnly
    } else {
        Depth::Unchanged
    };
    let absent: Vec<_> = wanted
        .iter()
        .filter(|(_, is_here)| !is_here)
        .map(|(spec, _)| spec.clone())
        .collect();
    let mut refspecs: Vec<_> = wanted.into_iter().map(|(spec, _)| spec).collect();
    if !absent.is_empty() {
        observer.fetch_refspecs(&repo, &remote.name, &absent, first)?;
    }
    // After a forced push the remote may have dropped it.
    if let Some(before) = event.before
        && (repo.store().has(before)
            || observer
                .fetch_refspecs(&repo, &remote.name, &[before.to_string()], first)
                .is_ok())
    {
        refspecs.push(before.to_string());
    }
    for commits in DEEPENING {
        repo = Rc::new(repo.reopen()?);
        let target = observer.resolve(&candidate(repo.clone(), event), &policy, Freshness::Cached);
        if !target.is_ok_and(|target| target.is_cut_off()) {
            return Ok(repo);
        }
        observer.fetch_refspecs(&repo, &remote.name, &refspecs, Depth::Deeper(commits))?;
    }
    repo.reopen().map(Rc::new)
}
