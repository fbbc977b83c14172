//! The rule for paths that the policy forbids.

use super::scans_whole_tree;
use crate::checks::{Answer, Draft, GitContext, Offenders, Removal};
use crate::git::{self, Change};
use crate::model::codes::Code;

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let budget = &context.policy.budget;
    if budget.parts().all(|(_, limits)| limits.forbid.is_none()) {
        return Ok(());
    }
    let rule_against = |change: &Change| {
        budget.parts().find_map(|(paths, limits)| {
            let forbid = limits.forbid.as_ref()?;
            let pattern = forbid
                .value
                .matching(&change.path, !change.kind.is_blob())?;
            paths
                .is_none_or(|paths| paths.matches(&change.path))
                .then_some((pattern, forbid))
        })
    };
    let candidates = match scans_whole_tree(context) {
        true => context.target.whole_tree()?.list.iter().collect(),
        false => context.additions_at_tip(|change| rule_against(change).is_some())?,
    };
    let offenders = Offenders::new(context)?;
    let removal = Removal::new(context, &offenders);
    for change in candidates {
        if let Some((pattern, forbid)) = rule_against(change) {
            let message = format!(
                "{} matches the forbidden `{pattern}` ({})",
                change.path,
                context.policy.place_of(forbid)
            );
            let next = removal.in_new_commit(change);
            answer.add(offenders.place(
                Draft::new(Code::ForbiddenPath, message, next),
                change,
                answer,
            )?);
        }
    }
    Ok(())
}
