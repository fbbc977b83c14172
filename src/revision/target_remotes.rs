//! Finds the remotes that matter to a target, and the commits that its destination already has. The
//! refs of one push share that result, and also share one walk of history.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use super::base::base_branch;
use super::remotes::home_remote;
use super::walk::Walk;
use super::{Candidate, Destination, Push, RemoteResolver, RemoteState, RemoteView, Upstream};
use crate::git::{self, Depth, ObjectId, Remote, RemoteAddress, Repo, Tips};
use crate::model::vocabulary::{Freshness, Stage};
use crate::policy::Repository;

/// The remotes that matter to one target.
#[derive(Clone)]
pub(super) struct TargetRemotes {
    pub home: Option<Rc<RemoteView>>,
    pub destination: Option<Rc<RemoteView>>,
    /// The upstream branch that a plain `git pull` would merge.
    pub pulled: Option<Upstream>,
    /// The tips that the destination is known to have, sorted.
    pub at_destination: Rc<[ObjectId]>,
}

impl TargetRemotes {
    pub fn new(
        home: Option<Rc<RemoteView>>,
        destination: Option<Rc<RemoteView>>,
        also_there: impl IntoIterator<Item = ObjectId>,
    ) -> Self {
        let tips = destination.iter().flat_map(|view| view.commits());
        Self {
            at_destination: sorted(tips.chain(also_there)),
            home,
            destination,
            pulled: None,
        }
    }
}

pub(super) fn sorted(commits: impl Iterator<Item = ObjectId>) -> Rc<[ObjectId]> {
    let mut commits = Vec::from_iter(commits);
    commits.sort_unstable();
    commits.dedup();
    commits.into()
}

type Commits = Rc<[ObjectId]>;

/// A cache of results that were computed for one ref of a push and are valid for its other refs.
#[derive(Default)]
pub(super) struct Pushes {
    /// The key is the freshness and the policy settings that choose the home remote and the base:
    /// `remote`, `base` and `identity`.
    surroundings: HashMap<([Option<String>; 3], Freshness), TargetRemotes>,
    /// Each shared walk, with the accepted commits and the base that it was created for.
    walks: Vec<(Commits, Option<ObjectId>, Rc<Walk>)>,
}

impl RemoteResolver<'_> {
    /// Finds the remotes that matter to `candidate`. With `Freshness::Live`, it also fetches the
    /// branches that the checks need.
    pub(super) fn surroundings(
        &self,
        candidate: &Candidate,
        policy: &Repository,
        freshness: Freshness,
        depth: Depth,
    ) -> git::Result<TargetRemotes> {
        let repo = &candidate.repo;
        let mut around = match self.destination {
            Destination::Configured => self.around_branch(candidate, policy, freshness)?,
            Destination::Reached { .. } => {
                let home = self.home_view(repo, policy)?;
                TargetRemotes::new(home.clone(), home, [])
            }
            Destination::Receiving(incoming) => {
                let key = (
                    [policy.remote.clone(), policy.base.clone(), None],
                    freshness,
                );
                return Ok(match self.pushes.borrow_mut().surroundings.entry(key) {
                    Entry::Occupied(known) => known.get().clone(),
                    Entry::Vacant(free) => {
                        free.insert(incoming.surroundings(repo, policy)?).clone()
                    }
                });
            }
            Destination::Announced(push) => {
                let identity = policy.identity.as_ref().map(|url| url.value.clone());
                let key = (
                    [policy.remote.clone(), policy.base.clone(), identity],
                    freshness,
                );
                if let Some(known) = self.pushes.borrow().surroundings.get(&key) {
                    return Ok(known.clone());
                }
                let around = self.around_push(repo, push, policy, freshness)?;
                // A live run fetches different branches for each ref, so its result is not cached.
                let shared = (freshness != Freshness::Live).then(|| (key, around.clone()));
                self.pushes.borrow_mut().surroundings.extend(shared);
                around
            }
        };
        if freshness == Freshness::Live {
            self.fetch_around(candidate, policy, &mut around, depth)?;
            let fetched = around.destination.iter().flat_map(|view| view.commits());
            around.at_destination = sorted(fetched.chain(around.at_destination.iter().copied()));
        }
        Ok(around)
    }

    /// The home remote as it was last fetched, for targets that are already on that remote.
    pub fn home_view(
        &self,
        repo: &Repo,
        policy: &Repository,
    ) -> git::Result<Option<Rc<RemoteView>>> {
        let remotes = repo.remotes().all();
        let Some(remote) = home_remote(&remotes, repo, policy).or(remotes.first()) else {
            return Ok(None);
        };
        let mut view = RemoteView::clone(&*self.view(repo, &remote.name, Freshness::Cached)?);
        if let Destination::Reached {
            default_branch: Some(branch),
            ..
        } = self.destination
        {
            view.tips.default_branch = Some(branch.clone());
        }
        Ok(Some(Rc::new(view)))
    }

    /// Returns a walk that excludes `accepted` and `base`. Refs of one push that exclude the same
    /// commits get the same walk. `accepted` must be sorted.
    pub(super) fn share_walk(&self, accepted: Rc<[ObjectId]>, base: Option<ObjectId>) -> Rc<Walk> {
        let hidden = || match base.filter(|base| accepted.binary_search(base).is_err()) {
            Some(base) => sorted(accepted.iter().copied().chain([base])),
            None => accepted.clone(),
        };
        let updates = self.destination.updates();
        if updates.len() < 2 {
            return Rc::new(Walk::new(hidden(), Vec::new()));
        }
        let walks = &mut self.pushes.borrow_mut().walks;
        let is_same = |known: &Rc<[ObjectId]>| Rc::ptr_eq(known, &accepted) || *known == accepted;
        if let Some((.., walk)) = walks
            .iter()
            .find(|known| known.1 == base && is_same(&known.0))
        {
            return walk.clone();
        }
        let pushed = updates.iter().filter_map(|update| update.new);
        let walk = Rc::new(Walk::new(hidden(), pushed.collect()));
        walks.push((accepted, base, walk.clone()));
        walk
    }

    /// Fetches the base, the target's upstreams and, for a release, the protected branches.
    fn fetch_around(
        &self,
        candidate: &Candidate,
        policy: &Repository,
        around: &mut TargetRemotes,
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
            names.extend(
                remote.and_then(|remote| repo.remotes().push_destination(branch, &remote.name)),
            );
            names.extend(around.pulled.as_ref().map(|pulled| pulled.branch.clone()));
        }
        let protected = policy
            .protected
            .as_ref()
            .filter(|_| self.request.stage == Stage::Release);
        let is_wanted = |branch: &str| {
            names.iter().any(|name| name == branch)
                || protected.is_some_and(|p| p.matches_branch(branch))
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

    /// Finds the home remote and the destination for a push that the pre-push hook was told about.
    fn around_push(
        &self,
        repo: &Repo,
        push: &Push,
        policy: &Repository,
        freshness: Freshness,
    ) -> git::Result<TargetRemotes> {
        let remotes = repo.remotes().all();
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
        let destination = Rc::new(updated_from_push(&cached, repo, push, base.as_deref())?);
        let home = match home_remote(&remotes, repo, policy) {
            Some(home) if known.is_none_or(|known| !same_remote(known, home)) => {
                self.view(repo, &home.name, freshness)?
            }
            _ => destination.clone(),
        };
        let olds = push.updates.iter().filter_map(|update| update.old);
        let olds = olds
            .map(|old| repo.store().local_commit(old))
            .collect::<git::Result<Vec<_>>>()?;
        Ok(TargetRemotes::new(
            Some(home),
            Some(destination),
            olds.into_iter().flatten(),
        ))
    }

    /// Returns what is known about the remote that is pushed to. A bare clone has no
    /// remote-tracking refs, so there the remote itself is asked which refs it has.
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
}

/// Returns a copy of `view`, updated with the old ref values that the destination has just reported
/// to git for this push.
fn updated_from_push(
    view: &RemoteView,
    repo: &Repo,
    push: &Push,
    base: Option<&str>,
) -> git::Result<RemoteView> {
    let mut view = view.clone();
    let branches = || {
        let updates = push.updates.iter();
        updates.filter_map(|u| Some((u.remote_ref.strip_prefix("refs/heads/")?, u.old)))
    };
    // If the destination lacks the base branch although there is a remote-tracking ref for it, the
    // tracking refs were fetched from a different repository. They are discarded.
    let lost_base = |(branch, old): (&str, Option<ObjectId>)| {
        old.is_none() && Some(branch) == base && view.last_known(branch).is_some()
    };
    if view.state == RemoteState::Cached && branches().any(lost_base) {
        view.tips = Tips {
            default_branch: view.tips.default_branch.take(),
            ..Tips::default()
        };
    }
    for (branch, old) in branches() {
        match old {
            Some(id) => view.learn(repo, branch, id)?,
            None => drop(view.tips.branches.remove(branch)),
        }
    }
    Ok(view)
}

/// Finds the configured remote whose remote-tracking refs describe the repository being pushed to.
fn destination_remote<'r>(remotes: &'r [Remote], repo: &Repo, push: &Push) -> Option<&'r Remote> {
    let place = RemoteAddress::of_url(&push.url, repo.root());
    let named = remotes.iter().find(|remote| remote.name == push.remote);
    named
        .filter(|remote| {
            remote.fetches_from(&place) || repo.remotes().pushes_where_it_fetches(&remote.name)
        })
        .or_else(|| remotes.iter().find(|remote| remote.fetches_from(&place)))
}

fn same_remote(one: &git::Remote, other: &git::Remote) -> bool {
    one.name == other.name
        || one
            .fetch_places
            .iter()
            .any(|place| other.fetches_from(place))
}
