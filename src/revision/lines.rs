//! Lists the ranges of many refs at once, without listing their common history again for each.
//!
//! A commit's range begins with the range of its first parent. So the history is split into chains
//! of first parents, called lines, and each line is listed once. A ref's range then consists of a
//! prefix of each line that its own line forks from, followed by a prefix of its own line.

use std::cmp::Reverse;
use std::rc::Rc;

use super::range::{Commits, Piece, Range};
use crate::git::{self, IdMap, IdSet, ObjectId, Repo};

/// The history of several tips, split into lines from which each tip's range can be assembled.
pub(super) struct Lines {
    tips: IdSet,
    /// Every commit that is in the range of some tip.
    pub members: IdSet,
    lines: Vec<Line>,
    ends: IdMap<ObjectId, RangeEnd>,
}

/// The commits that one chain of first parents adds to the range that it forks from, including all
/// the commits that it merges.
struct Line {
    fork: Option<RangeEnd>,
    commits: Rc<[ObjectId]>,
    boundary: Vec<ObjectId>,
}

/// Where one commit's range ends: the index of its line, and how many commits and boundary commits
/// the whole range has.
#[derive(Clone, Copy, Default)]
struct RangeEnd {
    line: usize,
    commits: usize,
    boundary: usize,
    cut_off_at: Option<ObjectId>,
}

/// Maps a commit to the lines that fork from it. Each line lists its oldest commit first.
type Forks = IdMap<ObjectId, Vec<Vec<ObjectId>>>;

impl Lines {
    pub fn new(repo: &Repo, tips: Vec<ObjectId>, hidden: &[ObjectId]) -> git::Result<Self> {
        let members = repo.history().reachable_only_from(&tips, hidden)?;
        let (roots, mut forks) = cut_into_lines(repo, &tips, &members)?;
        let (mut lines, mut ends) = (Vec::new(), IdMap::default());
        let (mut range, mut seen) = (git::Range::default(), IdSet::default());
        // `pending` is a stack, so the newest fork is taken first. That way `range` always begins
        // with the range of the next fork point, and only has to be truncated.
        let mut pending = Vec::from_iter(roots.into_iter().map(|line| (None, line)));
        while let Some((fork, first_parents)) = pending.pop() {
            let start: RangeEnd = fork.unwrap_or_default();
            let above_fork = range.commits.drain(start.commits..);
            for id in above_fork.chain(range.boundary.drain(start.boundary..)) {
                seen.remove(&id);
            }
            range.cut_off_at = start.cut_off_at;
            for id in first_parents {
                repo.history()
                    .extend_range(&mut range, &mut seen, &[id], &members)?;
                let end = RangeEnd {
                    line: lines.len(),
                    commits: range.commits.len(),
                    boundary: range.boundary.len(),
                    cut_off_at: range.cut_off_at,
                };
                ends.insert(id, end);
                let forking_here = forks.remove(&id).into_iter().flatten();
                pending.extend(forking_here.map(|line| (Some(end), line)));
            }
            lines.push(Line {
                fork,
                commits: range.commits[start.commits..].into(),
                boundary: range.boundary[start.boundary..].to_vec(),
            });
        }
        Ok(Self {
            tips: tips.into_iter().collect(),
            members,
            lines,
            ends,
        })
    }

    pub fn has_tip(&self, commit: ObjectId) -> bool {
        self.tips.contains(&commit)
    }

    /// The range of one of the tips. A tip that is on no line is reachable from the hidden commits,
    /// so its range is empty.
    pub fn range_of(&self, tip: ObjectId) -> Range {
        let last = self.ends.get(&tip).copied();
        let ends = Vec::from_iter(std::iter::successors(last, |end| self.lines[end.line].fork));
        let (mut pieces, mut boundary) = (Vec::new(), Vec::new());
        for end in ends.iter().rev() {
            let line = &self.lines[end.line];
            let start = line.fork.unwrap_or_default();
            pieces.push(Piece {
                list: line.commits.clone(),
                len: end.commits - start.commits,
            });
            boundary.extend(&line.boundary[..end.boundary - start.boundary]);
        }
        Range {
            commits: Commits::new(pieces),
            boundary,
            cut_off_at: last.and_then(|end| end.cut_off_at),
        }
    }
}

/// Splits the first-parent history of `tips` into lines. Returns the lines that do not fork from a
/// commit in `members`, and then those that do.
fn cut_into_lines(
    repo: &Repo,
    tips: &[ObjectId],
    members: &IdSet,
) -> git::Result<(Vec<Vec<ObjectId>>, Forks)> {
    let first_parent = |id| {
        let parent = repo.history().commit(id)?.parents.first().copied();
        git::Result::Ok(parent.filter(|parent| members.contains(parent)))
    };
    let mut depths: IdMap<ObjectId, usize> = IdMap::default();
    for id in repo.history().range_within(tips, members)?.commits {
        let below = first_parent(id)?.and_then(|parent| depths.get(&parent));
        depths.insert(id, below.map_or(0, |depth| depth + 1));
    }
    // Taking the longest lines first keeps the number of pieces in a range small.
    let mut tips = Vec::from_iter(tips.iter().filter(|tip| members.contains(*tip)));
    tips.sort_by_key(|tip| Reverse(depths.get(*tip)));
    let (mut roots, mut forks, mut taken) = (Vec::new(), Forks::default(), IdSet::default());
    for tip in tips {
        let (mut line, mut next) = (Vec::new(), Some(*tip));
        while let Some(id) = next.filter(|id| taken.insert(*id)) {
            line.push(id);
            next = first_parent(id)?;
        }
        line.reverse();
        match next {
            _ if line.is_empty() => {}
            Some(fork) => forks.entry(fork).or_default().push(line),
            None => roots.push(line),
        }
    }
    Ok((roots, forks))
}
