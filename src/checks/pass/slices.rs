//! Inspects a whole history one slice at a time. To limit memory, only the changes that some rule
//! hit are kept.

use std::borrow::Cow;

use super::{ChangeSet, Pass};
use crate::checks::Policy;
use crate::git::{ObjectId, Repo};
use crate::support::progress::Progress;

const COMMITS_AT_ONCE: usize = 1024;
/// A slice ends once it contains this many changes, which take about 10 MiB.
const CHANGES_IN_A_SLICE: usize = 50_000;

impl Pass<'_> {
    pub(super) fn inspect_in_slices(
        &mut self,
        repo: &Repo,
        commits: &[ObjectId],
        policies: &[&Policy],
        progress: &Progress,
    ) {
        let activity = progress.begin_counted("reading commits", commits.len());
        let is_whole_tree = |set: &usize| !self.sets[*set].list().is_empty();
        let mut slice = Vec::from_iter((0..self.sets.len()).filter(is_whole_tree));
        let mut changes = 0;
        // Packs store old objects as deltas of newer ones, so going from newest to oldest needs the
        // least decoding.
        let mut batches = commits.rchunks(COMMITS_AT_ONCE);
        loop {
            let batch = batches.next().unwrap_or_default();
            self.compare(repo, batch);
            activity.advance(batch.len());
            for set in batch.iter().map(|commit| self.set_of_object[commit]) {
                changes += self.sets[set].list().len();
                slice.push(set);
            }
            if changes < CHANGES_IN_A_SLICE && !batch.is_empty() {
                continue;
            }
            slice.sort_unstable();
            self.inspect(repo.store(), &slice, policies);
            for set in slice.drain(..) {
                self.sets[set].keep_only_hits();
            }
            changes = 0;
            if batch.is_empty() {
                return;
            }
        }
    }
}

impl ChangeSet<'_> {
    fn keep_only_hits(&mut self) {
        let Ok(Cow::Owned(changes)) = &mut self.changes else {
            return;
        };
        let mut kept = Vec::from_iter(self.hits.iter().map(|found| found.change));
        kept.sort_unstable();
        kept.dedup();
        changes.list = Vec::from_iter(kept.iter().map(|at| changes.list[*at].clone()));
        for found in &mut self.hits {
            found.change = kept.partition_point(|at| *at < found.change);
        }
    }
}
