//! The rule for paths that the policy forbids.

use crate::checks::pass::{ChangeRule, File, Hits, Scope};
use crate::checks::{Answer, Draft, GitContext, Policy};
use crate::git::{self, Change};
use crate::model::codes::Code;

#[derive(Default)]
pub struct Forbidden;

impl ChangeRule for Forbidden {
    type Hit = ();

    fn scope(context: &GitContext<'_>) -> Scope {
        super::scope(context)
    }

    fn inspect(file: &File<'_>) -> git::Result<Option<()>> {
        let mut policies = file.policies.iter();
        Ok(policies.find_map(|policy| breach(policy, file.change).map(drop)))
    }

    fn report(
        &mut self,
        context: &GitContext<'_>,
        hits: Hits<'_, ()>,
        answer: &mut Answer,
    ) -> git::Result<()> {
        for change in context.still_added(hits.changes())? {
            if let Some(breach) = breach(context.policy, change) {
                let message = format!("{} {breach}", change.path);
                let draft = Draft::new(Code::ForbiddenPath, message, context.untrack(change));
                answer.add(context.place(draft, change, answer)?);
            }
        }
        Ok(())
    }
}

/// What is wrong with a new path, as the rest of a sentence about it.
pub fn breach(policy: &Policy, change: &Change) -> Option<String> {
    let path = change.previous.is_none().then_some(&change.path)?;
    let (pattern, list) = policy.budget.forbidding(path, !change.kind.is_blob())?;
    let source = policy.place_of(list);
    Some(format!("matches the forbidden `{pattern}` ({source})"))
}
