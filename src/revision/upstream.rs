//! Finds a branch's upstreams: the remote branches that git would push it to and pull it from.

use std::rc::Rc;

use super::remotes::home_remote;
use super::target_remotes::TargetRemotes;
use super::{Candidate, Protected, RemoteResolver, RemoteView, Target};
use crate::git::{self, Remote, RemoteAddress, Repo};
use crate::model::vocabulary::Freshness;
use crate::policy::Repository;

/// A branch on a remote that a local branch is pushed to or pulled from.
#[derive(Clone)]
pub struct Upstream {
    pub remote: Rc<RemoteView>,
    pub branch: String,
}

impl RemoteResolver<'_> {
    /// Finds a candidate's remotes from git's configuration, for a run with no push in progress.
    pub(super) fn around_branch(
        &self,
        candidate: &Candidate,
        policy: &Repository,
        freshness: Freshness,
    ) -> git::Result<TargetRemotes> {
        let repo = &candidate.repo;
        let remotes = repo.remotes().all();
        let branch = candidate.reference.strip_prefix("refs/heads/");
        let home = home_remote(&remotes, repo, policy).map(|remote| remote.name.clone());
        let pushed = branch.and_then(|branch| push_remote(repo, &remotes, branch));
        let first = remotes.first().map(|remote| remote.name.clone());
        let destination = pushed.or(home.clone()).or(first);
        let view = |name: Option<&String>| {
            name.map(|name| self.view(repo, name, freshness))
                .transpose()
        };
        let pulled = match branch.and_then(|branch| repo.remotes().pull_source(branch)) {
            Some(source) => {
                view(resolve_remote_name(repo, &remotes, source.remote).as_ref())?.map(|remote| {
                    let branch = source.branch;
                    Upstream { remote, branch }
                })
            }
            None => None,
        };
        Ok(TargetRemotes {
            pulled,
            ..TargetRemotes::new(
                view(home.as_ref().or(destination.as_ref()))?,
                view(destination.as_ref())?,
                [],
            )
        })
    }
}

/// The remote or URL that a branch is pushed to.
fn push_remote(repo: &Repo, remotes: &[Remote], branch: &str) -> Option<String> {
    let known = |name| resolve_remote_name(repo, remotes, name);
    if let Some(chosen) = repo.remotes().chosen_push_remote(branch).and_then(known) {
        return Some(chosen);
    }
    let origin = known("origin".to_owned());
    let Some(tracked) = repo.remotes().tracked_remote(branch).and_then(known) else {
        return origin;
    };
    // A topic branch that was created from `upstream/main` tracks `upstream`, but its author pushes
    // it to a fork. So `origin` is preferred if it has the branch and the tracked remote does not.
    let has_branch = |remote: &str| {
        matches!(
            repo.refs()
                .find_ref(&repo.remotes().tracking_ref(remote, branch)),
            Ok(Some(_))
        )
    };
    let is_named = remotes.iter().any(|remote| remote.name == tracked);
    if is_named && !has_branch(&tracked) && has_branch("origin") {
        origin.or(Some(tracked))
    } else {
        Some(tracked)
    }
}

/// Resolves a remote name or a URL to the name of a configured remote. A URL that matches no remote
/// is returned as it is. Returns `None` for the name of a remote that no longer exists.
fn resolve_remote_name(repo: &Repo, remotes: &[Remote], name: String) -> Option<String> {
    if remotes.iter().any(|remote| remote.name == name) {
        return Some(name);
    }
    let place = RemoteAddress::of_url(&name, repo.root());
    let is_url = name.contains(['/', '\\', ':']);
    match remotes.iter().find(|remote| remote.fetches_from(&place)) {
        Some(remote) => Some(remote.name.clone()),
        None => is_url.then_some(name),
    }
}

impl Target {
    /// The name that this branch has at the destination, or would have after a plain `git push`.
    /// Returns `None` if someone else's branch already has that name.
    pub fn name_at_destination(&self) -> git::Result<Option<String>> {
        let (Some(branch), Some(remote)) = (self.branch(), &self.destination) else {
            return Ok(None);
        };
        let pulled = self
            .pulled
            .as_ref()
            .filter(|pulled| pulled.remote.name == remote.name);
        let configured = self.repo.remotes().push_destination(branch, &remote.name);
        for name in configured
            .into_iter()
            .chain(pulled.map(|pulled| pulled.branch.clone()))
        {
            if !self.is_starting_point(remote, &name) {
                return Ok(Some(name));
            }
        }
        let is_usable =
            !remote.has_branch(branch) || self.is_same_branch_on_remote(remote, branch)?;
        Ok(is_usable.then(|| branch.to_owned()))
    }

    /// The remote branches that this branch is pushed to and pulled from, without duplicates. A
    /// branch that it was merely created from, such as the base, is left out.
    pub fn upstreams(&self) -> git::Result<Vec<Upstream>> {
        let pushed = self.destination.clone().zip(self.name_at_destination()?);
        let mut all = Vec::from_iter(pushed.map(|(remote, branch)| Upstream { remote, branch }));
        let is_another = |pulled: &Upstream| {
            let is_same = |other: &Upstream| {
                (&other.remote.name, &other.branch) == (&pulled.remote.name, &pulled.branch)
            };
            !all.iter().any(is_same) && !self.is_starting_point(&pulled.remote, &pulled.branch)
        };
        all.extend(self.pulled.clone().filter(is_another));
        Ok(all)
    }

    /// Whether `name` is just the branch that the target was created from. A topic branch often
    /// tracks the base or a protected branch for that reason, which does not make it its upstream.
    fn is_starting_point(&self, remote: &RemoteView, name: &str) -> bool {
        let is_base = self.base.as_ref().and_then(|base| base.branch.as_deref()) == Some(name);
        self.branch() != Some(name)
            && (is_base
                || remote.tips.default_branch.as_deref() == Some(name)
                || matches!(
                    self.protects(&format!("refs/heads/{name}")),
                    Ok(Protected::Yes)
                ))
    }

    /// Whether the remote branch with the same name is a copy of this branch. When no configuration
    /// links the two, it may be someone else's, so this looks for shared commits and in the
    /// reflogs.
    fn is_same_branch_on_remote(&self, remote: &RemoteView, branch: &str) -> git::Result<bool> {
        let repo = &self.repo;
        if self.is_base_branch() || self.protects(&self.reference)? == Protected::Yes {
            return Ok(true);
        }
        let (Some(tip), Some(theirs)) = (self.commit(), remote.last_known(branch)) else {
            return Ok(false);
        };
        let base = Vec::from_iter(self.base_commit());
        let their_work = repo.history().reachable_only_from(&[theirs], &base)?;
        let own_work = repo.history().reachable_only_from(&[tip], &base)?;
        Ok(tip == theirs && !remote.unfetched.contains(branch)
            || !own_work.is_disjoint(&their_work)
            || repo.refs().has_pushed_to(&remote.name, branch)?
            || !their_work.is_empty() && repo.refs().once_contained(branch, theirs)?)
    }
}
