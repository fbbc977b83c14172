//! The trial merge of a target into its base. It is computed once, and shared by all checks.

use super::{Target, once};
use crate::git::{self, ObjectId, TrialMerge};
use crate::model::vocabulary::Stage;

/// A merge without conflicts whose tree differs from both the base's tree and the target's.
#[derive(Clone, Copy)]
pub struct Merged<'a> {
    pub tree: ObjectId,
    pub base_tree: ObjectId,
    pub base_label: &'a str,
}

impl Target {
    /// Merges the target into its base as a trial. Returns `None` at any stage other than merge,
    /// when there is no common ancestor, and when one side already contains the other.
    pub fn trial_merge(&self) -> git::Result<Option<&TrialMerge>> {
        let trial = once(&self.trial_merge, || {
            let (Stage::Merge, false, Some(tip), Some(base)) = (
                self.stage,
                self.has_no_range(),
                self.commit(),
                self.base_commit(),
            ) else {
                return Ok(None);
            };
            match self.fork_point()? {
                Some(fork) if fork != tip && fork != base => {
                    self.repo.merges().trial_merge(base, tip).map(Some)
                }
                _ => Ok(None),
            }
        });
        trial.map(Option::as_ref)
    }

    /// The result of the trial merge, if it is clean and differs from both sides. Rules about whole
    /// trees need it, because a merge can break such a rule even though each side passes it.
    pub fn merged(&self) -> git::Result<Option<Merged<'_>>> {
        let (Some(&TrialMerge::Clean(tree)), Some(base), Some(commit)) =
            (self.trial_merge()?, &self.base, self.base_commit())
        else {
            return Ok(None);
        };
        let base_tree = self.repo.history().tree_of(commit)?;
        let is_new = tree != base_tree && Some(tree) != self.tree()?;
        Ok(is_new.then_some(Merged {
            tree,
            base_tree,
            base_label: &base.label,
        }))
    }
}
