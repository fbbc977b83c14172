//! The history beyond some commits, walked once for all the refs of a push.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::lines::Lines;
use super::range::Range;
use crate::git::{self, IdSet, ObjectId, Repo};

#[derive(Default)]
pub(super) struct Walk {
    /// Sorted.
    pub hidden: Rc<[ObjectId]>,
    /// What the refs name. Empty when one target walks alone.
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

    /// The first of `tips` is one of the pushed refs. Any others are grafted to it.
    pub fn range(&self, repo: &Repo, tips: &[ObjectId]) -> git::Result<Range> {
        match self.lines_with(repo, tips) {
            Some(lines) => Ok(lines.range_of(tips[0])),
            None => repo.history().range(tips, &self.hidden).map(Range::from),
        }
    }

    /// The commits in the range of `tips` that `starts` reach, except those that an earlier call
    /// has returned. `None` if this ref walks alone.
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

    /// The first tip that was given here with the same boundary.
    pub fn first_tip_with(&self, boundary: &[ObjectId], tip: ObjectId) -> ObjectId {
        let first_tips = &mut self.first_tips.borrow_mut();
        *first_tips.entry(boundary.to_vec()).or_insert(tip)
    }

    /// Every blob that these trees hold. The refs of one push mostly start from the same trees.
    pub fn blobs_in(&self, repo: &Repo, trees: Vec<ObjectId>) -> git::Result<Rc<IdSet>> {
        if let Some(known) = self.blobs.borrow().get(&trees) {
            return Ok(known.clone());
        }
        let blobs = Rc::new(repo.store().blobs_in(&trees)?);
        self.blobs.borrow_mut().insert(trees, blobs.clone());
        Ok(blobs)
    }

    /// `None` unless `tips` is one pushed commit, whose range the shared lines know.
    fn lines_with(&self, repo: &Repo, tips: &[ObjectId]) -> Option<&Lines> {
        if !self.is_shared() || tips.len() != 1 {
            return None;
        }
        // If one ref's history is damaged, each ref walks alone. That ref then reports the error,
        // and the others still answer.
        let lines = self.lines.get_or_init(|| {
            let commits = self.pushed.iter().map(|id| repo.store().local_commit(*id));
            Lines::new(repo, commits.flatten().flatten().collect(), &self.hidden).ok()
        });
        lines.as_ref().filter(|lines| lines.has_tip(tips[0]))
    }
}
