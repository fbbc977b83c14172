//! The history beyond some commits, walked once for all the refs of a push.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::git::{self, IdMap, IdSet, ObjectId, Range, Repo};

#[derive(Default)]
pub(super) struct Walk {
    /// Sorted.
    pub hidden: Rc<[ObjectId]>,
    /// What the refs name. Empty when one target walks alone.
    pushed: Vec<ObjectId>,
    shared: OnceCell<Option<SharedWalks>>,
}

/// The tags of one history lie along a few lines of first parents, and each line is listed once.
#[derive(Default)]
struct SharedWalks {
    tips: IdSet,
    lines: Vec<Range>,
    prefixes: IdMap<ObjectId, Prefix>,
}

/// The beginning of a line that is one commit's range.
struct Prefix {
    line: usize,
    commits: usize,
    boundary: usize,
    cut_off_at: Option<ObjectId>,
}

impl Walk {
    pub fn new(hidden: Rc<[ObjectId]>, pushed: Vec<ObjectId>) -> Self {
        Self {
            hidden,
            pushed,
            shared: OnceCell::new(),
        }
    }

    pub fn is_shared(&self) -> bool {
        !self.pushed.is_empty()
    }

    /// The first of `tips` is one of the pushed refs. Any others are grafted to it.
    pub fn range(&self, repo: &Repo, tips: &[ObjectId]) -> git::Result<Range> {
        // If one ref's history is damaged, each walks alone and the others still answer.
        let shared = || {
            self.shared
                .get_or_init(|| SharedWalks::new(repo, self).ok())
        };
        match tips {
            [tip]
                if self.is_shared()
                    && let Some(range) = shared().as_ref().and_then(|all| all.range_of(tip)) =>
            {
                Ok(range)
            }
            _ => repo.range(tips, &self.hidden),
        }
    }
}

impl SharedWalks {
    fn new(repo: &Repo, walk: &Walk) -> git::Result<Self> {
        let mut tips = Vec::new();
        for id in &walk.pushed {
            tips.extend(repo.store().local_commit(*id).unwrap_or_default());
        }
        let members = repo.reachable_only_from(&tips, &walk.hidden)?;
        // Children first, whatever their dates, so that a line is met at its end.
        let mut order = repo.range_within(&tips, &members, |_, _| {})?.commits;
        let tips = IdSet::from_iter(tips);
        order.retain(|id| tips.contains(id));
        let mut shared = Self::default();
        for tip in order.into_iter().rev() {
            if shared.prefixes.contains_key(&tip) {
                continue;
            }
            let line = shared.lines.len();
            shared
                .lines
                .push(repo.range_within(&[tip], &members, |id, so_far| {
                    if tips.contains(&id) {
                        let (commits, boundary) = (so_far.commits.len(), so_far.boundary.len());
                        let cut_off_at = so_far.cut_off_at;
                        shared.prefixes.insert(
                            id,
                            Prefix {
                                line,
                                commits,
                                boundary,
                                cut_off_at,
                            },
                        );
                    }
                })?);
        }
        Ok(Self { tips, ..shared })
    }

    fn range_of(&self, tip: &ObjectId) -> Option<Range> {
        let Some(prefix) = self.prefixes.get(tip) else {
            // A pushed commit that is on no line is hidden.
            return self.tips.contains(tip).then(Range::default);
        };
        Some(Range {
            commits: self.lines[prefix.line].commits[..prefix.commits].to_vec(),
            boundary: self.lines[prefix.line].boundary[..prefix.boundary].to_vec(),
            cut_off_at: prefix.cut_off_at,
        })
    }
}
