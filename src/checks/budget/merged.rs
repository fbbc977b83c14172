//! Files that break a rule only in the merge: one that follows a renamed folder to a forbidden path,
//! or that one side commits raw while the other puts it under Git LFS.

use std::collections::BTreeSet;

use crate::checks::{Answer, Draft, GitContext};
use crate::git::{self, Attributes, BString, LfsPointer, ObjectId, Store, TrialMerge};
use crate::model::codes::Code;

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    if let Some(TrialMerge::Unsettled(cause)) = context.target.trial_merge()? {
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
        let mut rules = context.policy.budget.parts().filter_map(|(paths, limits)| {
            let forbid = limits.forbid.as_ref()?;
            let pattern = forbid
                .value
                .matching(&change.path, !change.kind.is_blob())?;
            let applies =
                change.previous.is_none() && paths.is_none_or(|p| p.matches(&change.path));
            applies.then(|| (pattern, context.policy.place_of(forbid)))
        });
        if let Some((pattern, source)) = rules.next() {
            let path = &change.path;
            let message = format!(
                "merging into {label} moves a file to {path}, which matches the forbidden `{pattern}` ({source})"
            );
            let next = format!("merge {label} into the branch, then move or remove the file");
            answer.add(Draft::new(Code::ForbiddenPath, message, next).path(path.clone()));
        }
    }
    let raw = &raw_under_lfs(store, merged.tree, base)? | &raw_under_lfs(store, merged.tree, tip)?;
    if raw.is_empty() {
        return Ok(());
    }
    let known = &raw_under_lfs(store, tip, base)? | &raw_under_lfs(store, base, tip)?;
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

/// Of the files that `tree` has and `other` lacks, those that should be pointers and are not.
fn raw_under_lfs(store: &Store, tree: ObjectId, other: ObjectId) -> git::Result<BTreeSet<BString>> {
    let mut filters = Attributes::named("filter", store);
    let mut paths = BTreeSet::new();
    for change in store.changes(tree, &[other])?.list {
        if change.kind.is_regular_file()
            && !change.id.is_empty_blob()
            && filters.value(&change)?.is_some_and(|filter| filter == "lfs")
            // A partial clone leaves out the base's files, which the change is not charged with.
            && !matches!(store.size(change.id), Err(git::Error::NotFetched(_)))
            && LfsPointer::read(store, change.id)?.is_none()
        {
            paths.insert(change.path);
        }
    }
    Ok(paths)
}
