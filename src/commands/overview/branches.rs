//! Where the commits behind each tip are kept. All tips of a repository share the same walks.

use super::report::{State, Tag};
use crate::git::{self, IdSet, ObjectId, ObjectKind, Repo};
use crate::revision::{AllRemotes, RemoteBase, RemoteState, RemoteView};

#[derive(Clone)]
pub struct Custody {
    pub state: State,
    pub commits_only_here: usize,
    /// Why the state is unknown.
    pub doubt: Option<String>,
}

impl Custody {
    fn of(state: State) -> Self {
        Self {
            state,
            commits_only_here: 0,
            doubt: None,
        }
    }

    fn unknown(doubt: impl ToString) -> Self {
        Self {
            doubt: Some(doubt.to_string()),
            ..Self::of(State::Unknown)
        }
    }
}

pub struct Keepers<'a> {
    repo: &'a Repo,
    remotes: &'a AllRemotes,
    base: Option<ObjectId>,
    /// The commits that the remotes are known to have.
    held: Vec<ObjectId>,
    /// Where their branches were, before they moved to commits that were never fetched.
    once_held: Vec<ObjectId>,
}

/// The commits behind some tips that each kind of keeper lacks.
struct Walks {
    off_base: IdSet,
    off_remotes: IdSet,
}

impl<'a> Keepers<'a> {
    pub fn new(repo: &'a Repo, remotes: &'a AllRemotes, base: Option<&RemoteBase<'_>>) -> Self {
        let base = base.map(|base| base.commit);
        let (mut held, mut once_held) = (Vec::from_iter(base), Vec::new());
        for remote in &remotes.views {
            held.extend(remote.tips.tags.values().chain(&remote.tips.others));
            for (branch, id) in &remote.tips.branches {
                if remote.unfetched.contains(branch) {
                    once_held.push(*id)
                } else {
                    held.push(*id)
                }
            }
        }
        Self {
            repo,
            remotes,
            base,
            held,
            once_held,
        }
    }

    /// The commits that the remotes are known to have.
    pub fn held(&self) -> &[ObjectId] {
        &self.held
    }

    pub fn custodies(&self, tips: &[ObjectId]) -> Vec<Custody> {
        match (self.walk(tips), tips) {
            (Ok(walks), _) => {
                let each = tips.iter().map(|tip| self.custody(*tip, &walks));
                each.map(|found| found.unwrap_or_else(Custody::unknown))
                    .collect()
            }
            (Err(error), [_]) => vec![Custody::unknown(error)],
            // One damaged branch must not hide the others.
            (Err(_), _) => tips.chunks(1).flat_map(|tip| self.custodies(tip)).collect(),
        }
    }

    fn walk(&self, tips: &[ObjectId]) -> git::Result<Walks> {
        let off_base = match self.base {
            Some(base) => self.repo.history().reachable_only_from(tips, &[base])?,
            None => IdSet::default(),
        };
        Ok(Walks {
            off_base,
            off_remotes: self.repo.history().reachable_only_from(tips, &self.held)?,
        })
    }

    fn custody(&self, tip: ObjectId, walks: &Walks) -> git::Result<Custody> {
        let repo = self.repo;
        let is_integrated = self.base.map_or(Ok(false), |base| {
            repo.merges()
                .is_integrated_among(base, tip, &walks.off_base)
        });
        if matches!(is_integrated, Ok(true)) {
            return Ok(Custody::of(State::Integrated));
        } else if !walks.off_remotes.contains(&tip) {
            return Ok(Custody::of(State::Pushed));
        }
        is_integrated?;
        let is_untracked = |remote: &RemoteView| {
            repo.worktree().is_none()
                && remote.state != RemoteState::Confirmed
                && remote.tips.branches.is_empty()
        };
        if self.remotes.views.iter().any(is_untracked) {
            let doubt = "this bare clone keeps no record of its remote; use --freshness probe";
            return Ok(Custody::unknown(doubt));
        } else if repo.history().is_reachable(tip, &self.once_held)? {
            let doubt = "the remote's branch has moved since it held this; fetch, and look again";
            return Ok(Custody::unknown(doubt));
        }
        let own = repo.history().range_within(&[tip], &walks.off_remotes)?;
        Ok(Custody {
            commits_only_here: own.commits.len(),
            ..Custody::of(State::OnlyHere)
        })
    }

    /// Only a remote can say which tags it has. Unasked, a tag counts if it alone keeps a commit.
    pub fn unsaved_tags(&self, branches: &[ObjectId]) -> git::Result<Vec<Tag>> {
        let remotes = &self.remotes.views;
        let is_known = remotes.iter().all(|r| r.state == RemoteState::Confirmed);
        let (mut tags, mut commits) = (Vec::new(), Vec::new());
        for (name, id) in self.repo.refs().refs_under("refs/tags/")? {
            let (id, kind) = self.repo.store().peel(id)?;
            let has_it = |remote: &RemoteView| {
                let theirs = remote.tips.tags.get(&name);
                theirs.or(remote.unfetched_tags.get(&name)) == Some(&id)
            };
            if !remotes.iter().any(has_it) {
                commits.extend((kind == ObjectKind::Commit).then_some(id));
                tags.push((name, id));
            }
        }
        if !is_known && !tags.is_empty() {
            let kept = [&self.held, branches].concat();
            let alone = self.repo.history().reachable_only_from(&commits, &kept)?;
            tags.retain(|(_, id)| alone.contains(id));
        }
        let state = if is_known {
            State::OnlyHere
        } else {
            State::Unknown
        };
        let tags = tags.into_iter().map(|(name, _)| Tag { name, state });
        Ok(tags.collect())
    }
}
