//! Recognises the same change on other commits, as a rebase or a squash leaves it.

use std::collections::BTreeMap;

use similar::{Algorithm, DiffTag};

use super::{BString, ByteSlice, ObjectId, Repo, Result};

/// The old and new object of each path that differs between two commits.
type Patch = BTreeMap<BString, [Option<ObjectId>; 2]>;

impl Repo {
    /// Whether `base_commits` repeat the work of `fork..topic`: all of it in one commit, or each
    /// of `topic_commits` in one of its own.
    pub fn is_reapplied(
        &self,
        (fork, topic): (ObjectId, ObjectId),
        topic_commits: &[ObjectId],
        base_commits: &[ObjectId],
    ) -> Result<bool> {
        let whole = self.patch(fork, topic)?;
        if whole.is_empty() {
            return Ok(false);
        }
        let mut candidates = Vec::new();
        for commit in base_commits {
            if let [parent] = self.commit(*commit)?.parents[..] {
                candidates.push(self.patch(parent, *commit)?);
            }
        }
        if self.is_among(&whole, &candidates)? {
            return Ok(true);
        }
        for commit in topic_commits {
            let is_repeated = match self.commit(*commit)?.parents[..] {
                [parent] => {
                    let patch = self.patch(parent, *commit)?;
                    patch.is_empty() || self.is_among(&patch, &candidates)?
                }
                // A merge may hold work of its own, which a rebase would have dropped.
                _ => self.changes_in(&[*commit])?.list.is_empty(),
            };
            if !is_repeated {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn patch(&self, old: ObjectId, new: ObjectId) -> Result<Patch> {
        let trees = [self.tree_of(old)?, self.tree_of(new)?];
        let mut patch = Patch::new();
        for side in [0, 1] {
            for change in self.store().changes(trees[side], &[trees[1 - side]])?.list {
                patch.entry(change.path).or_default()[side] = Some(change.id);
            }
        }
        Ok(patch)
    }

    /// Whether the last of `candidates` to apply or revert `patch` applies it.
    fn is_among(&self, patch: &Patch, candidates: &[Patch]) -> Result<bool> {
        for candidate in candidates
            .iter()
            .rev()
            .filter(|candidate| patch.keys().eq(candidate.keys()))
        {
            if self.is_same(patch, candidate.values().copied())? {
                return Ok(true);
            }
            if self.is_same(patch, candidate.values().map(|[old, new]| [*new, *old]))? {
                break;
            }
        }
        Ok(false)
    }

    fn is_same(
        &self,
        patch: &Patch,
        others: impl Iterator<Item = [Option<ObjectId>; 2]>,
    ) -> Result<bool> {
        for (own, other) in patch.values().zip(others) {
            if *own != other && !self.edit_the_same_lines(own, &other)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn edit_the_same_lines(
        &self,
        one: &[Option<ObjectId>; 2],
        other: &[Option<ObjectId>; 2],
    ) -> Result<bool> {
        let ([Some(old), Some(new)], [Some(other_old), Some(other_new)]) = (*one, *other) else {
            return Ok(false);
        };
        // A submodule's commits are not in this repository.
        if ![old, new, other_old, other_new]
            .iter()
            .all(|id| self.store().has(*id))
        {
            return Ok(false);
        }
        Ok(self.edits(old, new)? == self.edits(other_old, other_new)?)
    }

    /// Each edit's removed and added lines, with the line on either side but not their position.
    fn edits(&self, old: ObjectId, new: ObjectId) -> Result<Vec<[Vec<u8>; 2]>> {
        let (old, new) = (self.store().blob(old)?, self.store().blob(new)?);
        let old: Vec<_> = old.lines_with_terminator().collect();
        let new: Vec<_> = new.lines_with_terminator().collect();
        let in_context = |lines: &[&[u8]], edit: std::ops::Range<usize>| {
            lines[edit.start.saturating_sub(1)..lines.len().min(edit.end + 1)].concat()
        };
        Ok(similar::capture_diff_slices(Algorithm::Myers, &old, &new)
            .iter()
            .filter(|op| op.tag() != DiffTag::Equal)
            .map(|op| {
                [
                    in_context(&old, op.old_range()),
                    in_context(&new, op.new_range()),
                ]
            })
            .collect())
    }
}
