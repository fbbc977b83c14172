//! Which refs are protected. The policies of the base and of a ref's present tip count beside the
//! target's own, or a push could lift its own protection.

use super::base::{USUAL_BASES, base_branch};
use super::{Destination, Observer, RemoteView, Target, short_name};
use crate::git::{self, ObjectId, Repo};
use crate::policy::Repository;
use crate::policy::file::Safeguards;

/// Reads the policy of a commit, if it has one.
pub type SafeguardsIn<'a> = dyn Fn(&Repo, ObjectId) -> git::Result<Option<Safeguards>> + 'a;

/// The policies that have a say over one push.
#[derive(Default)]
pub(super) struct Protection {
    own: Repository,
    /// `None` where the commit has no policy.
    earlier: Vec<git::Result<Option<Safeguards>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protected {
    Yes,
    No,
    /// A mistake in an earlier policy hides what it protects.
    Perhaps,
}

impl Observer<'_> {
    pub(super) fn protection_of(
        &self,
        target: &Target,
        own: &Repository,
    ) -> git::Result<Protection> {
        let mut commits = Vec::new();
        if let Destination::Receiving(reception) = self.destination {
            // The judge has the only say, unless a mistake hides what the default branch protects.
            let tip = reception.default_branch().map(|(_, tip)| tip);
            let at_tip = tip.map(|tip| (self.safeguards_in)(&target.repo, tip));
            let is_hidden = matches!(at_tip, Some(Ok(Some(Safeguards(None)))));
            commits.extend(tip.filter(|_| is_hidden));
        } else if target.update.is_some() && self.request.policy_file.is_none() {
            commits.extend(
                target
                    .base_commit()
                    .into_iter()
                    .chain(target.previous_tip()?),
            );
            commits.dedup();
        }
        let earlier = commits
            .iter()
            .map(|id| (self.safeguards_in)(&target.repo, *id));
        Ok(Protection {
            own: own.clone(),
            earlier: earlier.collect(),
        })
    }
}

impl Target {
    /// Whether a ref of the home remote is protected.
    pub fn protects(&self, reference: &str) -> git::Result<Protected> {
        let Some(home) = &self.home else {
            return Ok(Protected::No);
        };
        if protects(&self.protection.own, home, reference) {
            return Ok(Protected::Yes);
        }
        let mut answer = Ok(Protected::No);
        let defaults = Repository::default();
        for file in &self.protection.earlier {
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
        self.protection.earlier.iter().any(|file| match file {
            Ok(file) => file.as_ref().is_some_and(|file| file.may_be_private()),
            Err(_) => true,
        })
    }
}

/// With no `protected`, that is the base branch. If the policy's is not there, the usual one is.
fn protects(policy: &Repository, home: &RemoteView, reference: &str) -> bool {
    let branch = reference.strip_prefix("refs/heads/");
    if let Some(patterns) = &policy.protected {
        let as_tracked = branch.map(|branch| format!("{}/{branch}", home.name));
        return patterns.matches_ref(reference)
            || as_tracked.is_some_and(|name| patterns.written().contains(&name.as_str()));
    }
    let Some(branch) = branch else { return false };
    let declared = policy.base.as_deref().map(short_name);
    declared == Some(branch)
        || match base_branch(home, policy).or_else(|| base_branch(home, &Repository::default())) {
            Some(base) => base == branch,
            None => USUAL_BASES.contains(&branch),
        }
}
