//! Which refs are protected. The policies of the base and of a ref's present tip count beside the
//! target's own, or a push could lift its own protection. With `--policy FILE`, the repository's
//! policies still count, so that file can only add protection.

use std::rc::Rc;

use super::base::{USUAL_BASES, base_branch};
use super::remotes::home_remote;
use super::{Destination, RemoteResolver, RemoteView, Target, short_name};
use crate::git::{self, ObjectId, Repo};
use crate::policy::Repository;
use crate::policy::file::Safeguards;

/// Reads the policy of a commit, or with `None` that of the worktree, if there is one.
pub type SafeguardsIn<'a> = dyn Fn(&Repo, Option<ObjectId>) -> git::Result<Option<Safeguards>> + 'a;

/// The policies that have a say over one push.
#[derive(Default)]
pub(super) struct Protection {
    own: Repository,
    /// `None` where the commit or the worktree has no policy.
    others: Vec<git::Result<Option<Safeguards>>>,
    /// The remote whose refs are protected.
    remote: Option<Rc<RemoteView>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protected {
    Yes,
    No,
    /// A mistake in another copy of the policy hides what it protects.
    Perhaps,
}

impl RemoteResolver<'_> {
    pub(super) fn protection_of(
        &self,
        target: &Target,
        own: &Repository,
    ) -> git::Result<Protection> {
        let read = |commit| (self.safeguards_in)(&target.repo, commit);
        let mut protection = Protection {
            own: own.clone(),
            others: Vec::new(),
            remote: target.home.clone(),
        };
        let mut commits = Vec::new();
        if let Destination::Receiving(reception) = self.destination {
            // The judge has the only say, unless a mistake hides what the default branch protects.
            let tip = reception.default_branch().map(|(_, tip)| tip);
            let is_hidden = |tip: &ObjectId| matches!(read(Some(*tip)), Ok(Some(Safeguards(None))));
            commits.extend(tip.filter(is_hidden));
        } else if target.update.is_some() {
            commits.extend(target.base_commit());
            commits.extend(target.previous_tip()?);
            if self.request.policy_file.is_some() {
                commits.extend(self.add_repository_policies(target, &mut protection)?);
            }
        }
        commits.sort_unstable();
        commits.dedup();
        (protection.others).extend(commits.into_iter().map(|id| read(Some(id))));
        Ok(protection)
    }

    /// Adds the pushed commit's policy and the worktree's, which `--policy FILE` has replaced.
    /// They may name another home remote or base than that file, so this returns their bases' tips.
    fn add_repository_policies(
        &self,
        target: &Target,
        protection: &mut Protection,
    ) -> git::Result<Vec<ObjectId>> {
        let repo = &target.repo;
        let mut copies = Vec::from_iter(target.commit().map(Some));
        copies.extend(repo.worktree().map(|_| None));
        let copies = Vec::from_iter(
            copies
                .into_iter()
                .map(|copy| (self.safeguards_in)(repo, copy)),
        );
        let valid = copies.iter().flatten().flatten();
        let mut policies = Vec::from_iter(valid.filter_map(|copy| copy.0.as_deref()));
        let defaults = Repository::default();
        if policies.is_empty() {
            policies.push(&defaults);
        }
        if let Some(destination) = &target.destination {
            let remotes = repo.remotes().all();
            let is_home = |policy: &&Repository| {
                home_remote(&remotes, repo, policy)
                    .is_some_and(|home| home.name == destination.name)
            };
            if policies.iter().any(is_home) {
                protection.remote = Some(destination.clone());
            }
        }
        let bases = policies.iter().filter_map(|policy| {
            let remote = protection.remote.as_ref()?;
            remote.last_known(&base_branch(remote, policy)?)
        });
        let bases = bases.collect();
        // A copy that is absent adds nothing to those that are there.
        let present = copies.into_iter().filter(|copy| !matches!(copy, Ok(None)));
        protection.others.extend(present);
        Ok(bases)
    }
}

impl Target {
    /// Whether the push goes to the remote whose refs are protected, and not to a fork or a mirror.
    pub fn goes_to_protected_remote(&self) -> bool {
        self.protection.remote.as_ref().map(|view| &view.name)
            == self.destination.as_ref().map(|view| &view.name)
    }

    /// Whether a policy file of the repository protects a ref, beside the one that checks this push.
    pub fn is_protected_by_other_policy(&self, reference: &str) -> bool {
        let files = self.protection.others.iter().flatten().flatten();
        let mut policies = files.filter_map(|file| file.0.as_deref());
        (self.protection.remote.as_ref())
            .is_some_and(|home| policies.any(|policy| protects(policy, home, reference)))
    }

    /// Whether a ref of the home remote is protected.
    pub fn protects(&self, reference: &str) -> git::Result<Protected> {
        let Some(home) = &self.protection.remote else {
            return Ok(Protected::No);
        };
        if protects(&self.protection.own, home, reference) {
            return Ok(Protected::Yes);
        }
        let mut answer = Ok(Protected::No);
        let defaults = Repository::default();
        for file in &self.protection.others {
            let file = file
                .as_ref()
                .map(|file| file.as_ref().map_or(Some(&defaults), |f| f.0.as_deref()));
            match file {
                Ok(Some(policy)) if protects(policy, home, reference) => return Ok(Protected::Yes),
                Ok(Some(_)) => {}
                _ if protects(&defaults, home, reference) => return Ok(Protected::Yes),
                Ok(None) => answer = answer.and(Ok(Protected::Perhaps)),
                Err(error) => answer = Err(error.clone()),
            }
        }
        answer
    }

    /// Whether the history that the target builds on was declared private, or may have been.
    pub fn builds_on_private_history(&self) -> bool {
        self.protection.others.iter().any(|file| match file {
            Ok(file) => file.as_ref().is_some_and(|file| file.may_be_private()),
            Err(_) => true,
        })
    }
}

/// The base branch is always protected, and `protected` adds to it. If the remote lacks the
/// policy's base, the usual one is protected in its place.
fn protects(policy: &Repository, home: &RemoteView, reference: &str) -> bool {
    let branch = reference.strip_prefix("refs/heads/");
    let is_listed = policy.protected.as_ref().is_some_and(|patterns| {
        let as_tracked = branch.map(|branch| format!("{}/{branch}", home.name));
        patterns.matches_ref(reference)
            || as_tracked.is_some_and(|name| patterns.written().contains(&name.as_str()))
    });
    is_listed || branch.is_some_and(|branch| is_base(policy, home, branch))
}

fn is_base(policy: &Repository, home: &RemoteView, branch: &str) -> bool {
    let declared = policy.base.as_deref().map(short_name);
    declared == Some(branch)
        || match base_branch(home, policy).or_else(|| base_branch(home, &Repository::default())) {
            Some(base) => base == branch,
            None => USUAL_BASES.contains(&branch),
        }
}
