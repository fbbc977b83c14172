//! Resolves a candidate into a target: its remotes, its base, and the commits not charged to it.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::base::base_branch;
use super::remotes::{as_told_by_push, destination_remote, home_remote};
use super::{Candidate, Observer, RemoteState, RemoteView, Target};
use crate::git::{self, Depth, ObjectId, Repo, Tips};
use crate::policy::Repository;
use crate::request::{Push, RefUpdate, Subject};
use crate::vocabulary::{Freshness, Stage};

/// How far each round of fetching extends a shallow clone, until the fork point is found.
pub(super) const DEEPENING: [u32; 4] = [64, 512, 4096, i32::MAX.unsigned_abs()];

/// The home remote, and the one that the target is pushed to.
type Views = (Option<Rc<RemoteView>>, Option<Rc<RemoteView>>);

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
        let (mut home, mut destination) = match &self.request.subject {
            Subject::Push(push) => self.views_for_push(repo, push, policy, freshness)?,
            Subject::Event(event) => self
                .view_for_event(repo, event, policy)
                .map(|view| (view.clone(), view))?,
            _ => self.views_for_branch(candidate, policy, freshness)?,
        };
        if freshness == Freshness::Live {
            let base = self.find_base(repo, home.as_deref(), policy).ok().flatten();
            let base = base
                .and_then(|base| base.branch)
                .or(self.request.base.clone());
            let is_wanted = |branch: &str| {
                let full_name = format!("refs/heads/{branch}");
                Some(branch) == base.as_deref()
                    || full_name == candidate.reference
                    || self.request.stage == Stage::Release
                        && policy
                            .protected
                            .as_ref()
                            .is_some_and(|p| p.matches_ref(&full_name))
            };
            let is_shared = matches!((&home, &destination), (Some(h), Some(d)) if Rc::ptr_eq(h, d));
            let fetch = |view: Rc<RemoteView>| self.fetch(repo, &view, is_wanted, depth);
            home = home.map(fetch).transpose()?;
            destination = if is_shared {
                home.clone()
            } else {
                destination.map(fetch).transpose()?
            };
        }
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
        target.hidden = self.hidden_commits(&target)?;
        self.share_one_walk(&mut target)?;
        Ok(target)
    }

    fn views_for_branch(
        &self,
        candidate: &Candidate,
        policy: &Repository,
        freshness: Freshness,
    ) -> git::Result<Views> {
        let repo = &candidate.repo;
        let remotes = repo.remotes();
        let branch = candidate.reference.strip_prefix("refs/heads/");
        let configured = branch.and_then(|branch| repo.push_remote_of(branch));
        let home = home_remote(&remotes, repo, policy);
        let named = |name: &str| remotes.iter().find(|remote| remote.name == name);
        let mut destination = (configured.as_deref().and_then(named))
            .or(named("origin").filter(|_| branch.is_some()))
            .or(home)
            .or(remotes.first());
        // A topic cut from `upstream/main` tracks `upstream`, but its author pushes it to a fork.
        let is_only_tracked = |branch: &&str| repo.chosen_push_remote(branch).is_none();
        if let (Some(branch), Some(tracked), Some(origin)) =
            (branch.filter(is_only_tracked), destination, named("origin"))
        {
            let has_branch = |name: &str| repo.find_ref(&format!("refs/remotes/{name}/{branch}"));
            if has_branch(&tracked.name)?.is_none() && has_branch("origin")?.is_some() {
                destination = Some(origin);
            }
        }
        let view = |remote: Option<&git::Remote>| {
            remote
                .map(|r| self.view(repo, &r.name, freshness))
                .transpose()
        };
        Ok((view(home.or(destination))?, view(destination)?))
    }

    fn views_for_push(
        &self,
        repo: &Repo,
        push: &Push,
        policy: &Repository,
        freshness: Freshness,
    ) -> git::Result<Views> {
        let remotes = repo.remotes();
        let known = destination_remote(&remotes, repo, push);
        let cached = match known {
            Some(remote) => self.view_of_destination(repo, &remote.name, freshness)?,
            None => Rc::new(RemoteView {
                name: push.remote.clone(),
                tips: Tips::default(),
                unfetched: BTreeSet::new(),
                state: RemoteState::Cached,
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
        Ok((Some(home), Some(destination)))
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
            hidden.extend(target.commits_at_destination(self.request)?);
        }
        hidden.sort_unstable();
        hidden.dedup();
        Ok(hidden)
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

/// What pushing the target's branch under its own name would do.
fn update_by_plain_push(target: &Target) -> Option<RefUpdate> {
    Some(RefUpdate {
        local_name: target.reference.clone(),
        new: target.commit(),
        remote_ref: target.reference.clone(),
        old: target
            .destination
            .as_ref()?
            .tips
            .branches
            .get(target.branch()?)
            .copied(),
    })
}

fn same_remote(one: &git::Remote, other: &git::Remote) -> bool {
    one.name == other.name
        || one
            .fetch_places
            .iter()
            .any(|place| other.fetches_from(place))
}
