//! Resolves a candidate into a target: its remotes, its base, and the commits not charged to it.

use std::cell::OnceCell;
use std::rc::Rc;

use super::surroundings::{Surroundings, sorted};
use super::{Base, Candidate, Destination, Form, Protected, RefUpdate, RemoteResolver, Target};
use crate::git::{self, Depth, ObjectId};
use crate::model::vocabulary::{Freshness, Stage};
use crate::policy::Repository;

/// How far each round of fetching extends a shallow clone, until the fork point is found.
pub const DEEPENING: [u32; 4] = [64, 512, 4096, i32::MAX.unsigned_abs()];

impl RemoteResolver<'_> {
    /// `freshness` is how far this may go: a run with no admission check stays offline.
    pub fn resolve(
        &self,
        candidate: &Candidate,
        policy: &Repository,
        freshness: Freshness,
    ) -> git::Result<Target> {
        let mut candidate = candidate.clone();
        let freshness = match self.destination {
            Destination::Reached { .. } => Freshness::Cached,
            _ => freshness,
        };
        let mut target = self.resolve_at(&candidate, policy, freshness, Depth::Unchanged)?;
        for commits in DEEPENING {
            if freshness != Freshness::Live || !target.is_cut_off() {
                break;
            }
            self.resolve_at(&candidate, policy, freshness, Depth::Deeper(commits))?;
            candidate.repo = Rc::new(candidate.repo.reopen()?);
            self.pushes.take();
            target = self.resolve_at(&candidate, policy, freshness, Depth::Unchanged)?;
        }
        Ok(target)
    }

    fn resolve_at(
        &self,
        candidate: &Candidate,
        policy: &Repository,
        freshness: Freshness,
        depth: Depth,
    ) -> git::Result<Target> {
        let repo = &candidate.repo;
        let object = candidate.object.clone()?;
        let (around, base) = if candidate.form.stands_alone() {
            alone(candidate)?
        } else {
            let around = self.surroundings(candidate, policy, freshness, depth)?;
            let usual = self.find_base(repo, around.home.as_deref(), policy)?;
            (around, self.settle_base(candidate, usual)?)
        };
        let mut target = Target {
            candidate: candidate.clone(),
            stage: self.request.stage,
            object,
            is_published: matches!(self.destination, Destination::Reached { .. }),
            is_received: matches!(self.destination, Destination::Receiving(_)),
            announced_url: match self.destination {
                Destination::Announced(push) => Some(push.url.clone()),
                _ => None,
            },
            base,
            home: around.home,
            destination: around.destination,
            pulled: around.pulled,
            protection: Default::default(),
            charged: Rc::default(),
            sent: self.share_walk(around.at_destination, None),
            range: OnceCell::new(),
            whole_tree: OnceCell::new(),
            known_blobs: OnceCell::new(),
            fork_point: OnceCell::new(),
            trial_merge: OnceCell::new(),
        };
        if target.stage == Stage::Push && matches!(self.destination, Destination::Configured) {
            target.candidate.update = update_by_plain_push(&target);
        }
        target.protection = self.protection_of(&target, policy)?;
        let base = target.base_commit().filter(|_| !target.is_own_base());
        let accepted = accepted_commits(&target)?;
        target.charged = self.share_walk(accepted, base);
        Ok(target)
    }
}

/// No remote has a say. What is staged answers only for what its parents lack.
fn alone(candidate: &Candidate) -> git::Result<(Surroundings, Option<Base>)> {
    let (Form::Staged, Some(commit)) = (&candidate.form, candidate.commit()) else {
        return Ok((Surroundings::new(None, None, []), None));
    };
    let parents = candidate.repo.history().commit(commit)?.parents.clone();
    let base = Base {
        branch: None,
        label: "HEAD".to_owned(),
        // A merge has no one commit to be measured from.
        commit: parents.first().copied().filter(|_| parents.len() == 1),
        is_local: false,
    };
    Ok((Surroundings::new(None, None, parents), Some(base)))
}

impl Target {
    /// Compared with itself, a local base branch would have nothing to answer for.
    fn is_own_base(&self) -> bool {
        self.is_base_branch() && self.base.as_ref().is_some_and(|base| base.is_local)
    }
}

/// What the destination has already accepted. Anyone can put anything on a topic branch, so for a
/// protected ref only the protected refs count.
fn accepted_commits(target: &Target) -> git::Result<Rc<[ObjectId]>> {
    let mut commits = Vec::from_iter(target.previous_tip()?);
    if target.is_published || target.stage != Stage::Push {
        return Ok(commits.into());
    }
    let pushed = target
        .update
        .as_ref()
        .filter(|_| target.goes_to_protected_remote());
    let is_protected = pushed
        .is_some_and(|update| !matches!(target.protects(&update.remote_ref), Ok(Protected::No)));
    let (true, Some(view)) = (is_protected, &target.destination) else {
        // On a server, a ref such as that of notes vouches for itself alone.
        let known = &target.sent.hidden;
        commits.retain(|id| target.is_received && known.binary_search(id).is_err());
        return Ok(if commits.is_empty() {
            known.clone()
        } else {
            sorted(known.iter().copied().chain(commits))
        });
    };
    for (kind, tips) in [("heads", &view.tips.branches), ("tags", &view.tips.tags)] {
        let counts = |name: &str| {
            matches!(
                target.protects(&format!("refs/{kind}/{name}")),
                Ok(Protected::Yes)
            )
        };
        commits.extend(
            tips.iter()
                .filter(|(name, _)| counts(name))
                .map(|(_, id)| *id),
        );
    }
    Ok(sorted(commits.into_iter()))
}

/// What a plain push of the target's branch would do.
fn update_by_plain_push(target: &Target) -> Option<RefUpdate> {
    let (branch, remote) = (target.branch(), target.destination.as_ref()?);
    let name = branch.map(|branch| {
        let configured = target.repo.remotes().push_destination(branch, &remote.name);
        configured.unwrap_or_else(|| branch.to_owned())
    });
    Some(RefUpdate {
        local_name: target.reference.clone(),
        new: target.commit(),
        remote_ref: (name.as_ref()).map_or(target.reference.clone(), |name| {
            format!("refs/heads/{name}")
        }),
        old: name.and_then(|name| remote.last_known(&name)),
    })
}
