//! Walks the history that is not reachable from a set of hidden commits. The refs of a push share
//! one walk, so that their common history is read only once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::lines::Lines;
use super::range::Range;
use crate::git::{self, IdSet, ObjectId, Repo};

/// Lists ranges as `git rev-list TIP --not HIDDEN` does, and caches what several refs can share.
#[derive(Default)]
pub(super) struct Walk {
    /// The commits whose history is excluded, sorted.
    pub hidden: Rc<[ObjectId]>,
    /// The new values of all the pushed refs. This is empty if the walk serves only one target.
    pushed: Vec<ObjectId>,
    lines: OnceCell<Option<Lines>>,
    /// The commits that [`Self::take_reachable`] has returned.
    taken: RefCell<IdSet>,
    first_tips: RefCell<HashMap<Vec<ObjectId>, ObjectId>>,
    blobs: RefCell<HashMap<Vec<ObjectId>, Rc<IdSet>>>,
}

impl Walk {
    pub fn new(hidden: Rc<[ObjectId]>, pushed: Vec<ObjectId>) -> Self {
        Self {
            hidden,
            pushed,
            ..Self::default()
        }
    }

    pub fn is_shared(&self) -> bool {
        !self.pushed.is_empty()
    }

    pub fn hides(&self, commit: ObjectId) -> bool {
        self.hidden.binary_search(&commit).is_ok()
    }

    /// The range of `tips`. The first tip is a pushed ref, and any others are its grafted parents.
    pub fn range(&self, repo: &Repo, tips: &[ObjectId]) -> git::Result<Range> {
        match self.lines_with(repo, tips) {
            Some(lines) => Ok(lines.range_of(tips[0])),
            None => repo.history().range(tips, &self.hidden).map(Range::from),
        }
    }

    /// The commits in the range of `tips` that are reachable from `starts`, except those that an
    /// earlier call has returned. Returns `None` if this ref cannot use the shared walk.
    pub fn take_reachable(
        &self,
        repo: &Repo,
        tips: &[ObjectId],
        starts: &[ObjectId],
    ) -> git::Result<Option<Vec<ObjectId>>> {
        let Some(lines) = self.lines_with(repo, tips) else {
            return Ok(None);
        };
        let (mut range, taken) = (git::Range::default(), &mut self.taken.borrow_mut());
        repo.history()
            .extend_range(&mut range, taken, starts, &lines.members)?;
        Ok(Some(range.commits))
    }

    /// Returns the first tip that this method was called with for the same `boundary`, so that such
    /// tips can share one cached merge base.
    pub fn first_tip_with(&self, boundary: &[ObjectId], tip: ObjectId) -> ObjectId {
        let first_tips = &mut self.first_tips.borrow_mut();
        *first_tips.entry(boundary.to_vec()).or_insert(tip)
    }

    /// Every blob in these trees. The result is cached, because the refs of one push mostly start
    /// from the same trees.
    pub fn blobs_in(&self, repo: &Repo, trees: Vec<ObjectId>) -> git::Result<Rc<IdSet>> {
        if let Some(known) = self.blobs.borrow().get(&trees) {
            return Ok(known.clone());
        }
        let blobs = Rc::new(repo.store().blobs_in(&trees)?);
        self.blobs.borrow_mut().insert(trees, blobs.clone());
        Ok(blobs)
    }

    /// Returns the shared lines if `tips` is a single pushed commit whose range they contain.
    fn lines_with(&self, repo: &Repo, tips: &[ObjectId]) -> Option<&Lines> {
        if !self.is_shared() || tips.len() != 1 {
            return None;
        }
        // If one ref's history is damaged, building the lines fails and each ref is walked
        // separately. The damaged ref then reports the error, and the others are still checked.
        let lines = self.lines.get_or_init(|| {
            let commits = self.pushed.iter().map(|id| repo.store().local_commit(*id));
            Lines::new(repo, commits.flatten().flatten().collect(), &self.hidden).ok()
        });
        lines.as_ref().filter(|lines| lines.has_tip(tips[0]))
    }
}
