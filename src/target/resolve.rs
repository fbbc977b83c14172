//! Resolves a candidate into a target: its remotes, its base, and the commits not charged to it.

use std::cell::OnceCell;
use std::rc::Rc;

use super::base::base_branch;
use super::remotes::{as_told_by_push, destination_remote, home_remote};
use super::upstream::Surroundings;
use super::{Candidate, Observer, Protected, RemoteState, RemoteView, Target};
use crate::git::{self, Depth, ObjectId, Repo};
use crate::policy::Repository;
use crate::request::{Push, RefUpdate, Subject};
use crate::vocabulary::{Freshness, Stage};

/// How far each round of fetching extends a shallow clone, until the fork point is found.
pub(super) const DEEPENING: [u32; 4] = [64, 512, 4096, i32::MAX.unsigned_abs()];

impl Observer<'_> {
    /// `freshness` is how far this may go: a run with no admission check stays offline.
    pub fn resolve(
        &self,
        candidate: &Candidate,
        policy: &Repository,
        freshness: Freshness,
    ) -> git::Result<Target> {
        let mut candidate = candidate.clone();
        // An event has been fetched for before its policy was read.
        let freshness = if self.request.event().is_some() {
            Freshness::Cached
        } else {
            freshness
        };
        let mut target = self.resolve_at(&candidate, policy, freshness, Depth::Unchanged)?;
        for commits in DEEPENING {
            if freshness != Freshness::Live || !target.is_cut_off() {
                break;
            }
            self.resolve_at(&candidate, policy, freshness, Depth::Deeper(commits))?;
            candidate.repo = Rc::new(candidate.repo.reopen()?);
            self.outgoing.borrow_mut().clear();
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
        let mut around = match &self.request.subject {
            Subject::Push(push) => self.around_push(repo, push, policy, freshness)?,
            Subject::Event(event) => {
                let home = self.view_for_event(repo, event, policy)?;
                Surroundings {
                    destination: home.clone(),
                    home,
                    pulled: None,
                }
            }
            _ => self.around_branch(candidate, policy, freshness)?,
        };
        if freshness == Freshness::Live {
            self.fetch_around(candidate, policy, &mut around, depth)?;
        }
        let Surroundings {
            home,
            destination,
            pulled,
        } = around;
        let mut base = self.find_base(repo, home.as_deref(), policy)?;
        if let Some(event) = self.request.event() {
            base = self.base_for_event(repo, event, base)?;
        }
        let mut target = Target {
            repo: repo.clone(),
            stage: self.request.stage,
            reference: candidate.reference.clone(),
            local_ref: candidate.local_ref(self.request),
            object,
            is_worktree: candidate.is_worktree,
            update: candidate.update.clone(),
            base,
            home,
            destination,
            pulled,
            protection: Default::default(),
            hidden: Vec::new(),
            outgoing: None,
            range: OnceCell::new(),
            changes: OnceCell::new(),
            whole_tree: OnceCell::new(),
            known_blobs: OnceCell::new(),
            fork_point: OnceCell::new(),
            merging: Default::default(),
        };
        if target.stage == Stage::Push && !self.request.commits_are_given() {
            target.update = update_by_plain_push(&target);
        }
        target.protection = self.protection_of(&target, policy)?;
        target.hidden = self.hidden_commits(&target)?;
        self.share_one_walk(&mut target)?;
        Ok(target)
    }

    /// Fetches the base, the target's upstreams and, for a release, the protected branches.
    fn fetch_around(
        &self,
        candidate: &Candidate,
        policy: &Repository,
        around: &mut Surroundings,
        depth: Depth,
    ) -> git::Result<()> {
        let repo = &candidate.repo;
        let base = self
            .find_base(repo, around.home.as_deref(), policy)
            .ok()
            .flatten();
        let mut names = Vec::from_iter(
            base.and_then(|base| base.branch)
                .or(self.request.base.clone()),
        );
        if let Some(branch) = candidate.reference.strip_prefix("refs/heads/") {
            let remote = around.destination.as_ref();
            names.push(branch.to_owned());
            names.extend(remote.and_then(|remote| repo.push_destination(branch, &remote.name)));
            names.extend(around.pulled.as_ref().map(|pulled| pulled.branch.clone()));
        }
        let protected = policy
            .protected
            .as_ref()
            .filter(|_| self.request.stage == Stage::Release);
        let is_wanted = |branch: &str| {
            names.iter().any(|name| name == branch)
                || protected.is_some_and(|p| p.matches_ref(&format!("refs/heads/{branch}")))
        };
        let pulled = around.pulled.as_mut().map(|pulled| &mut pulled.remote);
        let mut fetched: Vec<Rc<RemoteView>> = Vec::new();
        for view in around
            .home
            .iter_mut()
            .chain(&mut around.destination)
            .chain(pulled)
        {
            *view = match fetched.iter().find(|done| done.name == view.name) {
                Some(done) => done.clone(),
                None => self.fetch(repo, view, is_wanted, depth)?,
            };
            fetched.push(view.clone());
        }
        Ok(())
    }

    fn around_push(
        &self,
        repo: &Repo,
        push: &Push,
        policy: &Repository,
        freshness: Freshness,
    ) -> git::Result<Surroundings> {
        let remotes = repo.remotes();
        let known = destination_remote(&remotes, repo, push);
        let cached = match known {
            Some(remote) => self.view_of_destination(repo, &remote.name, freshness)?,
            None => Rc::new(RemoteView {
                name: push.remote.clone(),
                is_url: push.remote == push.url,
                ..RemoteView::default()
            }),
        };
        let base = base_branch(&cached, policy);
        let destination = Rc::new(as_told_by_push(&cached, repo, push, base.as_deref())?);
        let home = match home_remote(&remotes, repo, policy) {
            Some(home) if known.is_none_or(|known| !same_remote(known, home)) => {
                self.view(repo, &home.name, freshness)?
            }
            _ => destination.clone(),
        };
        Ok(Surroundings {
            home: Some(home),
            destination: Some(destination),
            pulled: None,
        })
    }

    /// A bare clone keeps no tracking refs, so only the remote can say what it has.
    fn view_of_destination(
        &self,
        repo: &Repo,
        name: &str,
        freshness: Freshness,
    ) -> git::Result<Rc<RemoteView>> {
        let view = self.view(repo, name, freshness)?;
        if repo.worktree().is_some() || !view.tips.branches.is_empty() {
            return Ok(view);
        }
        let asked = self.view(repo, name, Freshness::Probe)?;
        Ok(if asked.state == RemoteState::Confirmed {
            asked
        } else {
            view
        })
    }

    fn hidden_commits(&self, target: &Target) -> git::Result<Vec<ObjectId>> {
        // Compared with itself, a local base branch would have nothing to answer for.
        let is_own_base =
            target.is_base_branch() && target.base.as_ref().is_some_and(|base| base.is_local);
        let mut hidden = Vec::from_iter(target.base_commit().filter(|_| !is_own_base));
        if self.request.event().is_some() {
            // The tracking refs of a CI checkout already hold what was pushed.
            hidden.extend(target.previous_tip()?);
        } else if target.stage == Stage::Push {
            hidden.extend(self.accepted_commits(target)?);
        }
        hidden.sort_unstable();
        hidden.dedup();
        Ok(hidden)
    }

    /// What the destination has already accepted. Anyone can put anything on a topic branch, so
    /// for a protected ref only the protected refs count.
    fn accepted_commits(&self, target: &Target) -> git::Result<Vec<ObjectId>> {
        let pushed = target.update.as_ref().filter(|_| target.goes_home());
        let is_protected = pushed.is_some_and(|update| {
            !matches!(target.protects(&update.remote_ref), Ok(Protected::No))
        });
        let (true, Some(view)) = (is_protected, &target.destination) else {
            return target.commits_at_destination(self.request);
        };
        let mut commits = Vec::from_iter(target.previous_tip()?);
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
        Ok(commits)
    }

    fn share_one_walk(&self, target: &mut Target) -> git::Result<()> {
        let Some(push) = self.request.push().filter(|push| push.updates.len() > 1) else {
            return Ok(());
        };
        let mut walks = self.outgoing.borrow_mut();
        if !walks.contains_key(&target.hidden) {
            let pushed = push.updates.iter().filter_map(|update| update.new);
            let tips = pushed.filter_map(|id| target.repo.store().local_commit(id).ok()?);
            // If one ref's history is damaged, each walks alone and the others still answer.
            if let Ok(members) = target
                .repo
                .reachable_only_from(&tips.collect::<Vec<_>>(), &target.hidden)
            {
                walks.insert(target.hidden.clone(), Rc::new(members));
            }
        }
        target.outgoing = walks.get(&target.hidden).cloned();
        Ok(())
    }
}

/// What a plain push of the target's branch would do.
fn update_by_plain_push(target: &Target) -> Option<RefUpdate> {
    let (branch, remote) = (target.branch(), target.destination.as_ref()?);
    let name = branch.map(|branch| {
        let configured = target.repo.push_destination(branch, &remote.name);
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

fn same_remote(one: &git::Remote, other: &git::Remote) -> bool {
    one.name == other.name
        || one
            .fetch_places
            .iter()
            .any(|place| other.fetches_from(place))
}
