//! The rule for a file of the base that is moved, unchanged, to where the limit is lower.

use super::scans_whole_tree;
use crate::checks::{Answer, Draft, GitContext, Offenders};
use crate::git::{self, Change, IdMap};
use crate::model::codes::Code;
use crate::model::vocabulary::Effect;
use crate::support::text::bytes_over;

/// It adds nothing to history, so it only warns, but a release would stop at it.
pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let (budget, store) = (&context.policy.budget, context.target.repo.store());
    let has_scopes = budget.parts().any(|(paths, _)| paths.is_some());
    if !has_scopes || scans_whole_tree(context) {
        return Ok(());
    }
    let is_over = |file: &Change| {
        let limit = budget.file_limit(&file.path).value.0;
        file.kind.is_blob() && store.size(file.id).is_ok_and(|size| size > limit)
    };
    let moved = context.additions_at_tip(|file| is_over(file) && context.is_reused(file))?;
    if moved.is_empty() {
        return Ok(());
    }
    let mut was_over: IdMap<_, _> = moved.iter().map(|file| (file.id, None)).collect();
    for tree in context.target.starting_trees()? {
        for old in store.changes(tree, &[])?.list {
            if let Some(verdict) = was_over.get_mut(&old.id) {
                *verdict = (*verdict).max(Some(is_over(&old)));
            }
        }
    }
    let offenders = Offenders::new(context)?;
    for file in moved {
        if was_over.get(&file.id) != Some(&Some(false)) || !offenders.is_at_tip(file)? {
            continue;
        }
        let (size, limit) = (store.size(file.id)?, budget.file_limit(&file.path));
        let (shown, allowed) = bytes_over(size, limit.value.0);
        let source = context.policy.place_of(limit);
        let draft = Draft::new(
            Code::FileTooLarge,
            format!(
                "{} is {shown}; the limit at its new path is {allowed} ({source})",
                file.path
            ),
            "keep it where it was, or let a scope of the policy cover the new path",
        );
        let draft = draft
            .evidence("value", size)
            .evidence("limit", limit.value.0);
        answer.add(offenders.place(draft.at_most(Effect::Warn), file, answer)?);
    }
    Ok(())
}
