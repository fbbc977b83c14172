//! Finds the commits that a CI event is about, and fetches those that the checkout lacks.
//!
//! The checkout was made moments ago and the event names the commits, so the remote is not asked.

use std::rc::Rc;

use super::remotes::home_remote;
use super::{Base, Candidate, Observer, RemoteView, short_name};
use crate::git::{self, Depth, ObjectId, Repo};
use crate::policy::Repository;
use crate::request::{Event, RefUpdate};
use crate::vocabulary::{Freshness, Stage};

impl Candidate {
    pub(super) fn of_event(repo: Rc<Repo>, event: &Event) -> Self {
        let store = repo.store();
        let label = event
            .branch
            .as_deref()
            .unwrap_or(short_name(&event.reference));
        Self {
            reference: event.reference.clone(),
            label: label.to_owned(),
            object: present(&repo, event.head, "head").and_then(|id| store.peel(id).map(Some)),
            is_worktree: false,
            update: event
                .before
                .filter(|before| store.has(*before))
                .map(|before| RefUpdate {
                    local_name: label.to_owned(),
                    new: Some(event.head),
                    remote_ref: event.reference.clone(),
                    old: Some(before),
                }),
            repo,
        }
    }
}

fn present(repo: &Repo, id: ObjectId, role: &str) -> git::Result<ObjectId> {
    match repo.store().has(id) {
        true => Ok(id),
        false => Err(git::Error::NotInCheckout(format!(
            "the {role} commit {}",
            git::short(id)
        ))),
    }
}

/// The event's own base can be older than the one that the test merge was made with.
fn named_base(repo: &Repo, event: &Event) -> Option<(String, ObjectId)> {
    let (branch, named) = event.base.as_ref()?;
    let parents = event
        .merge_commit
        .and_then(|merge| repo.recorded_parents(merge).ok());
    let commit = match parents.as_deref() {
        Some([merged, head]) if *head == event.head => *merged,
        _ => *named,
    };
    Some((short_name(branch).to_owned(), commit))
}

impl Observer<'_> {
    pub(super) fn view_for_event(
        &self,
        repo: &Repo,
        event: &Event,
        policy: &Repository,
    ) -> git::Result<Option<Rc<RemoteView>>> {
        let remotes = repo.remotes();
        let Some(remote) = home_remote(&remotes, repo, policy).or(remotes.first()) else {
            return Ok(None);
        };
        let mut view = RemoteView::clone(&*self.view(repo, &remote.name, Freshness::Cached)?);
        view.tips.default_branch = event.default_branch.clone().or(view.tips.default_branch);
        Ok(Some(Rc::new(view)))
    }

    /// `usual` is the base as it would be found outside CI.
    pub(super) fn base_for_event(
        &self,
        repo: &Repo,
        event: &Event,
        usual: Option<Base>,
    ) -> git::Result<Option<Base>> {
        let at = |branch: String, commit| Base {
            label: branch.clone(),
            branch: Some(branch),
            commit,
            is_local: false,
        };
        if self.request.base.is_some() {
            return Ok(usual);
        }
        if let Some((branch, commit)) = named_base(repo, event) {
            return Ok(Some(at(branch, Some(present(repo, commit, "base")?))));
        }
        let branch = usual
            .as_ref()
            .and_then(|base| base.branch.clone())
            .or(event.default_branch.clone());
        let pushed = event
            .reference
            .strip_prefix("refs/heads/")
            .filter(|_| self.request.stage == Stage::Push);
        match (branch, usual) {
            // The checkout's copy of the base branch already holds what was pushed to it.
            (Some(branch), _) if Some(branch.as_str()) == pushed => {
                let before = event
                    .before
                    .map(|id| present(repo, id, "previous"))
                    .transpose()?;
                Ok(Some(at(branch, before)))
            }
            (Some(branch), None) if repo.is_shallow() => {
                Err(git::Error::NotInCheckout(format!("the branch {branch}")))
            }
            (_, usual) => Ok(usual),
        }
    }

    /// Fetches the event's commits, and then as much history as it takes to join them.
    pub fn fetch_for_event(&self, event: &Event, mut repo: Rc<Repo>) -> git::Result<Rc<Repo>> {
        let policy = Repository::default();
        let Some(remote) = self.view_for_event(&repo, event, &policy)? else {
            return Ok(repo);
        };
        let commits = [Some(event.head), named_base(&repo, event).map(|(_, id)| id)];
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
            self.fetch_refspecs(&repo, &remote.name, &absent, first)?;
        }
        // After a forced push the remote may have dropped it.
        if let Some(before) = event.before
            && (repo.store().has(before)
                || self
                    .fetch_refspecs(&repo, &remote.name, &[before.to_string()], first)
                    .is_ok())
        {
            refspecs.push(before.to_string());
        }
        for commits in super::resolve::DEEPENING {
            repo = Rc::new(repo.reopen()?);
            let target = self.resolve(
                &Candidate::of_event(repo.clone(), event),
                &policy,
                Freshness::Cached,
            );
            if !target.is_ok_and(|target| target.is_cut_off()) {
                return Ok(repo);
            }
            self.fetch_refspecs(&repo, &remote.name, &refspecs, Depth::Deeper(commits))?;
        }
        repo.reopen().map(Rc::new)
    }
}
