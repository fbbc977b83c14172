//! Reports files that break a rule only after merging. A file can follow a renamed folder to a
//! forbidden path, or one side can commit its content while the other puts it under Git LFS.

use std::collections::BTreeSet;

use crate::checks::rules::{forbidden, lfs};
use crate::checks::{Answer, Draft, GitContext};
use crate::git::{self, BString, ObjectId, TrialMerge};
use crate::model::codes::Code;

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    if let Some(TrialMerge::Undetermined(cause)) = context.target.trial_merge()? {
        let message = format!("the merge with the base could not be measured: {cause}");
        answer.add(Draft::new(
            Code::MergeUnverified,
            message,
            "merge the base into the branch",
        ));
    }
    let (Some(merged), Some(tip)) = (context.target.merged()?, context.target.tree()?) else {
        return Ok(());
    };
    let (store, base, label) = (
        context.target.repo.store(),
        merged.base_tree,
        merged.base_label,
    );
    for change in store.changes(merged.tree, &[base, tip])?.list {
        if let Some(breach) = forbidden::breach(context.policy, &change) {
            let path = &change.path;
            let message = format!("merging into {label} moves a file to {path}, which {breach}");
            let next = format!("merge {label} into the branch, then move or remove the file");
            answer.add(Draft::new(Code::ForbiddenPath, message, next).path(path.clone()));
        }
    }
    let raw =
        &raw_under_lfs(context, merged.tree, base)? | &raw_under_lfs(context, merged.tree, tip)?;
    if raw.is_empty() {
        return Ok(());
    }
    let known = &raw_under_lfs(context, tip, base)? | &raw_under_lfs(context, base, tip)?;
    for path in raw.difference(&known) {
        let message = format!(
            "{path} belongs to Git LFS once this is merged into {label}, but its content was committed"
        );
        let next = format!(
            "merge {label} into the branch, then add the file again with `git add --renormalize`"
        );
        answer.add(Draft::new(Code::LfsPointerMissing, message, next).path(path.clone()));
    }
    Ok(())
}

/// Returns the files that `tree` has and `other` lacks, and that should be LFS pointers but are
/// not.
fn raw_under_lfs(
    context: &GitContext<'_>,
    tree: ObjectId,
    other: ObjectId,
) -> git::Result<BTreeSet<BString>> {
    let mut paths = BTreeSet::new();
    for change in context.target.repo.store().changes(tree, &[other])?.list {
        match lfs::raw_size(&context.file(&change))? {
            // A partial clone can lack the base's files. They are not part of the change, so skip
            // them.
            None | Some(Err(git::Error::NotFetched(_))) => {}
            Some(size) => paths.extend([size.map(|_| change.path)?]),
        }
    }
    Ok(paths)
}
