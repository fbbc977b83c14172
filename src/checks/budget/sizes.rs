//! The rule for the size of a single file.

use std::collections::HashSet;

use super::files_to_judge;
use super::lineage::Lineage;
use crate::checks::{Answer, Draft, GitContext, Offenders, Removal, Versions};
use crate::git;
use crate::model::codes::Code;
use crate::model::vocabulary::Effect;
use crate::support::text::{self, bytes_over};

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let changes = &files_to_judge(context)?.list;
    let blobs: Vec<_> = changes
        .iter()
        .filter(|change| change.kind.is_blob())
        .collect();
    let ids: Vec<_> = blobs.iter().map(|change| change.id).collect();
    let offenders = Offenders::new(context)?;
    let removal = Removal::new(context, &offenders);
    let mut lineage = None;
    let mut reported = HashSet::new();
    let mut unreadable = Ok(());
    for (change, size) in blobs
        .into_iter()
        .zip(context.target.repo.store().sizes(&ids))
    {
        let limit = context.policy.budget.file_limit(&change.path);
        if size.as_ref().is_ok_and(|size| *size <= limit.value.0) || context.is_reused(change) {
            continue;
        }
        let Ok(size) = size else {
            unreadable = unreadable.and(size.map(drop));
            continue;
        };
        if lineage.is_none() && change.commit.is_some() {
            lineage = Some(Lineage::new(context)?);
        }
        let before = lineage
            .as_mut()
            .map(|all| all.size_before(change, &offenders))
            .transpose()?;
        let before = before.flatten().filter(|before| *before > limit.value.0);
        let is_tolerated = before.is_some_and(|before| size / 2 < before);
        // One blob is stored once, and one warning for a file's many versions is enough.
        if !reported.insert((&change.path, (!is_tolerated).then_some(change.id))) {
            continue;
        }
        let (shown, allowed) = bytes_over(size, limit.value.0);
        let source = context.policy.place_of(limit);
        let message = format!(
            "{} is {shown}; the limit is {allowed} ({source})",
            change.path
        );
        let next = match is_tolerated {
            true => "shrink it, move it to Git LFS, or give it an exception in the policy".into(),
            false => {
                // A later version that is within the limit is work to keep.
                let store = context.target.repo.store();
                let is_small = |blob| store.size(blob).is_ok_and(|size| size <= limit.value.0);
                let versions = match offenders.at_tip(&change.path)?.is_some_and(is_small) {
                    true => Versions::OnlyThis,
                    false => Versions::All,
                };
                removal.out_of_history(change, versions)?
            }
        };
        let draft = Draft::new(Code::FileTooLarge, message, next);
        let draft = draft
            .evidence("value", size)
            .evidence("limit", limit.value.0);
        let mut draft = offenders.place(draft, change, answer)?;
        if let Some(before) = before {
            let verdict = if is_tolerated {
                "so this only warns"
            } else {
                "but it has doubled"
            };
            draft = draft.detail(format!(
                "It was already over the limit, at {}, {verdict}.",
                text::bytes(before)
            ));
        }
        answer.add(if is_tolerated {
            draft.at_most(Effect::Warn)
        } else {
            draft
        });
    }
    unreadable
}
