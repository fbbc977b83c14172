//! What is judged: a commit, with its base, its range and the remotes around it.

mod all_remotes;
mod base;
mod candidate;
mod destination;
mod lines;
pub mod merge;
mod protection;
mod range;
mod reception;
mod remotes;
mod resolve;
mod surroundings;
mod upstream;
mod walk;

use std::cell::OnceCell;
use std::rc::Rc;

pub use all_remotes::{AllRemotes, RemoteBase};
pub use base::Base;
pub use candidate::{Candidate, Form, Proposal};
pub use destination::{Destination, Push, RefUpdate};
pub use protection::Protected;
pub use range::{Commits, Range};
pub use reception::Reception;
pub use remotes::{RemoteResolver, RemoteState, RemoteView};
pub use resolve::DEEPENING;
pub use upstream::Upstream;

use crate::git::{self, Change, Changes, IdSet, ObjectId, ObjectKind};
use crate::model::vocabulary::Stage;
use crate::policy::Repository;
use walk::Walk;

/// A target with everything resolved that is cheap. The rest is worked out when a check asks.
pub struct Target {
    /// What was known before the policy. Its fields can be read as the target's own.
    candidate: Candidate,
    pub stage: Stage,
    /// The candidate's object, now known to be readable. A pushed tag need not name a commit, and a
    /// deletion names nothing.
    pub object: Option<(ObjectId, ObjectKind)>,
    /// It is on the home remote already.
    pub is_published: bool,
    /// It is judged by the repository that it is pushed to.
    pub is_received: bool,
    /// The URL that a push under way goes to.
    pub announced_url: Option<String>,
    pub base: Option<Base>,
    pub home: Option<Rc<RemoteView>>,
    /// The remote that the push goes to, or that the branch would be pushed to.
    pub destination: Option<Rc<RemoteView>>,
    /// What a plain `git pull` would merge.
    pulled: Option<Upstream>,
    protection: protection::Protection,
    /// It hides what is not charged to this target.
    charged: Rc<Walk>,
    /// It hides what the destination is known to have.
    sent: Rc<Walk>,
    range: OnceCell<git::Result<Range>>,
    whole_tree: OnceCell<git::Result<Changes>>,
    known_blobs: OnceCell<git::Result<Rc<IdSet>>>,
    fork_point: OnceCell<git::Result<Option<ObjectId>>>,
    trial_merge: OnceCell<git::Result<Option<git::TrialMerge>>>,
}

impl std::ops::Deref for Target {
    type Target = Candidate;

    fn deref(&self) -> &Candidate {
        &self.candidate
    }
}

fn once<T>(
    cell: &OnceCell<git::Result<T>>,
    work: impl FnOnce() -> git::Result<T>,
) -> git::Result<&T> {
    cell.get_or_init(work).as_ref().map_err(Clone::clone)
}

impl Target {
    /// The target's commit, or the one below it if the target is work that is not committed yet.
    pub fn last_real_commit(&self) -> git::Result<Option<ObjectId>> {
        match (self.commit(), &self.form) {
            (Some(tip), Form::Staged | Form::Uncommitted) => {
                Ok(self.repo.history().commit(tip)?.parents.first().copied())
            }
            (tip, _) => Ok(tip),
        }
    }

    pub fn tree(&self) -> git::Result<Option<ObjectId>> {
        match self.object {
            Some((id, ObjectKind::Commit)) => self.repo.history().tree_of(id).map(Some),
            Some((id, ObjectKind::Tree)) => Ok(Some(id)),
            _ => Ok(None),
        }
    }

    pub fn branch(&self) -> Option<&str> {
        self.reference.strip_prefix("refs/heads/")
    }

    /// The branch here whose tip is judged. A push can give it another name, or have none.
    pub fn local_branch(&self) -> Option<&str> {
        self.local_ref.as_deref()?.strip_prefix("refs/heads/")
    }

    pub fn base_commit(&self) -> Option<ObjectId> {
        self.base.as_ref()?.commit
    }

    pub fn is_base_branch(&self) -> bool {
        self.base
            .as_ref()
            .is_some_and(|base| base.is_named_by(&self.reference))
    }

    /// Whether there is no range to judge, so that the tree stands in for it.
    pub fn has_no_range(&self) -> bool {
        self.commit().is_none() || self.stage != Stage::Push && self.charged.hidden.is_empty()
    }

    /// The commits that are charged to this target.
    pub fn range(&self) -> git::Result<&Range> {
        once(&self.range, || match self.commit() {
            // An audit judges what a shallow clone has, and says itself that there is more.
            Some(tip) if matches!(self.form, Form::History(_)) => self.walk(tip, &self.charged),
            Some(tip) if !self.has_no_range() => self.walk(tip, &self.charged)?.complete(),
            _ => Ok(Range::default()),
        })
    }

    fn walk(&self, tip: ObjectId, walk: &Walk) -> git::Result<Range> {
        walk.range(&self.repo, &self.tips_for(tip, walk)?)
    }

    fn tips_for(&self, tip: ObjectId, walk: &Walk) -> git::Result<Vec<ObjectId>> {
        match (&self.form, self.stage) {
            (Form::History(others), _) => Ok([&[tip], &others[..]].concat()),
            (Form::Commit | Form::Uncommitted, Stage::Push) => self
                .repo
                .history()
                .with_grafted_parents(&[tip], &walk.hidden),
            _ => Ok(vec![tip]),
        }
    }

    /// Every commit that a push sends, whether or not it is charged to this target.
    pub fn sent(&self) -> git::Result<Range> {
        let Some(tip) = self.commit() else {
            return Ok(Range::default());
        };
        self.walk(tip, &self.sent)
    }

    /// The commits that a push sends without their being judged, because the base holds them.
    /// Those that another ref of the same push has already returned may be left out.
    pub fn sent_unjudged(&self) -> git::Result<Vec<ObjectId>> {
        let (Some(tip), Some(base)) = (self.commit(), self.base_commit()) else {
            return Ok(Vec::new());
        };
        if self.stage != Stage::Push || self.is_published || self.sent.hides(base) {
            return Ok(Vec::new());
        }
        let (judged, tips) = (self.range()?, self.tips_for(tip, &self.sent)?);
        let below_judged = if judged.commits.is_empty() {
            &tips
        } else {
            &judged.boundary
        };
        if let Some(commits) = self.sent.take_reachable(&self.repo, &tips, below_judged)? {
            return Ok(commits);
        }
        let judged: IdSet = judged.commits.iter().copied().collect();
        let mut sent = self.repo.history().range(&tips, &self.sent.hidden)?.commits;
        sent.retain(|id| !judged.contains(id));
        Ok(sent)
    }

    /// The commits that the destination is known to have.
    pub fn commits_at_destination(&self) -> &[ObjectId] {
        &self.sent.hidden
    }

    /// Whether the very URL that is pushed to is known to be the home remote's.
    pub fn surely_goes_home(&self, policy: &Repository) -> bool {
        let remotes = self.repo.remotes().all();
        matches!((&self.home, &self.destination), (Some(home), Some(destination)) if Rc::ptr_eq(home, destination))
            && (remotes.is_empty() || remotes::home_remote(&remotes, &self.repo, policy).is_some())
    }

    /// The remotes that were looked at for this target.
    pub fn remotes(&self) -> impl Iterator<Item = &Rc<RemoteView>> {
        let pulled = self.pulled.iter().map(|pulled| &pulled.remote);
        self.home.iter().chain(&self.destination).chain(pulled)
    }

    /// The size of the range, if a check has needed it.
    pub fn commits_judged(&self) -> Option<usize> {
        let range = self.range.get()?.as_ref().ok()?;
        (!self.has_no_range()).then_some(range.commits.len())
    }

    /// The list is kept to the end of the run. A rule that can run for every ref of a push should
    /// use [`Self::list_tree`].
    pub fn whole_tree(&self) -> git::Result<&Changes> {
        once(&self.whole_tree, || self.list_tree())
    }

    pub fn list_tree(&self) -> git::Result<Changes> {
        match (self.tree()?, self.object) {
            (Some(tree), _) => self.repo.store().changes(tree, &[]),
            (None, blob) => Ok(Changes {
                list: Vec::from_iter(blob.map(|(id, _)| Change::of_bare_blob(&self.reference, id))),
                is_abridged: false,
            }),
        }
    }

    /// The trees that the range starts from.
    pub fn starting_trees(&self) -> git::Result<Vec<ObjectId>> {
        let boundary = &self.range()?.boundary;
        boundary
            .iter()
            .map(|id| self.repo.history().tree_of(*id))
            .collect()
    }

    /// Blobs that the destination or the base already holds, so that reusing one costs nothing.
    /// This reads whole trees: ask only to confirm an offender.
    pub fn known_blobs(&self) -> git::Result<&IdSet> {
        let blobs = once(&self.known_blobs, || {
            let mut trees = self.starting_trees()?;
            if let Some(base) = self.base_commit().filter(|base| self.charged.hides(*base)) {
                trees.push(self.repo.history().tree_of(base)?);
            }
            self.charged.blobs_in(&self.repo, trees)
        })?;
        Ok(blobs)
    }

    /// Where the target left the base. `None` with no base, or with an unrelated one.
    pub fn fork_point(&self) -> git::Result<Option<ObjectId>> {
        let fork = once(&self.fork_point, || {
            let (Some(tip), Some(base)) = (self.commit(), self.base_commit()) else {
                return Ok(None);
            };
            // The refs of one push mostly start from the same few commits.
            let range = self
                .charged
                .is_shared()
                .then(|| self.range().ok())
                .flatten();
            let start = match range.map(|range| (range.commits.len(), &range.boundary[..])) {
                Some((1.., [])) if !self.repo.history().is_shallow() => return Ok(None),
                Some((_, [only])) => *only,
                // Tips with the same boundary have the same merge base, and the repository caches it.
                Some((_, boundary @ [_, _, ..])) if self.charged.hides(base) => {
                    self.charged.first_tip_with(boundary, tip)
                }
                _ => tip,
            };
            match self.repo.history().merge_base(start, base)? {
                // The base's own history may be cut off above the fork.
                None if self.repo.history().is_shallow() => self
                    .repo
                    .history()
                    .range(&[tip, base], &[])?
                    .complete()
                    .map(|_| None),
                fork => Ok(fork),
            }
        });
        fork.copied()
    }

    /// Whether a shallow clone ends before the target meets its base.
    pub fn is_cut_off(&self) -> bool {
        matches!(
            self.range().err().or_else(|| self.fork_point().err()),
            Some(git::Error::Shallow(_))
        )
    }

    /// Whether the target shares no history with the base, as `gh-pages` and notes do not.
    pub fn is_unrelated(&self) -> bool {
        self.reference.starts_with("refs/notes/")
            || self.object.is_some()
                && self.base_commit().is_some()
                && matches!(self.fork_point(), Ok(None))
    }

    /// Where the pushed ref is at the destination, if that commit is here.
    pub fn previous_tip(&self) -> git::Result<Option<ObjectId>> {
        match self.update.as_ref().and_then(|update| update.old) {
            Some(old) => self.repo.store().local_commit(old),
            None => Ok(None),
        }
    }

    /// The commit that brought a file of the tip, for a finding from a scan of the whole tree.
    pub fn commit_that_brought(&self, change: &Change) -> git::Result<Option<ObjectId>> {
        let (None, Some(mut current)) = (change.commit, self.commit()) else {
            return Ok(change.commit);
        };
        'older: loop {
            let commit = self.repo.history().commit(current)?;
            for parent in &commit.parents {
                let node = self
                    .repo
                    .store()
                    .lookup(self.repo.history().tree_of(*parent)?, &change.path)?;
                if node.is_some_and(|node| node.id == change.id) {
                    current = *parent;
                    continue 'older;
                }
            }
            return Ok((!commit.is_cut_off).then_some(current));
        }
    }
}

/// A ref's name without `refs/heads/` and the like.
pub fn short_name(reference: &str) -> &str {
    ["refs/heads/", "refs/tags/", "refs/remotes/"]
        .iter()
        .find_map(|prefix| reference.strip_prefix(prefix))
        .unwrap_or(reference)
}
