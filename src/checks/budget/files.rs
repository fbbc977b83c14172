//! The rules for single files: size, Git LFS and forbidden paths.

use std::collections::HashSet;

use super::{files_to_judge, scans_whole_tree};
use crate::checks::{Answer, Draft, GitContext, quoted};
use crate::codes::Code;
use crate::git::{self, Attributes, Change, LfsPointer};
use crate::text::{self, bytes_over};
use crate::vocabulary::Effect;

/// A tree that could not be listed in full has not passed the rules about paths.
pub fn check_listing(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let (true, Some(tree)) = (files_to_judge(context)?.is_abridged, context.target.tree()?) else {
        return Ok(());
    };
    let files = context.target.repo.store().totals(tree, false)?.files;
    let message = format!(
        "a tree repeats its folders to spell more than {} paths, too many to check; the tip holds {}",
        git::MAX_REPEATED_PATHS,
        text::count(files, "file")
    );
    let next = "do not check it out; drop the commit that adds the repeated folders";
    answer.add(Draft::new(Code::TooManyFiles, message, next).evidence("value", files));
    Ok(())
}

pub fn check_sizes(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let changes = &files_to_judge(context)?.list;
    let blobs: Vec<_> = changes
        .iter()
        .filter(|change| change.kind.is_blob())
        .collect();
    let ids: Vec<_> = blobs.iter().map(|change| change.id).collect();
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
        let before = size_before(context, change)?.filter(|before| *before > limit.value.0);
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
            true => {
                "shrink it, move it to Git LFS, or give it an exception in the policy".to_owned()
            }
            false => context.removal_step(change)?,
        };
        let draft = Draft::new(Code::FileTooLarge, message, next);
        let draft = draft
            .evidence("value", size)
            .evidence("limit", limit.value.0);
        let mut draft = context.place(draft, change, answer)?;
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

/// The size that the file had before this work began.
fn size_before(context: &GitContext<'_>, change: &Change) -> git::Result<Option<u64>> {
    if change.commit.is_none() {
        return Ok(None);
    }
    let target = context.target;
    let store = target.repo.store();
    // Measured from the base, a file cannot creep up by less than double in each push.
    let trees = match (target.base_commit(), target.fork_point()?) {
        (Some(base), Some(fork)) => vec![target.repo.tree_of(base)?, target.repo.tree_of(fork)?],
        _ => target.starting_trees()?,
    };
    let mut versions = Vec::new();
    for tree in trees {
        let node = store.lookup(tree, &change.path)?;
        versions.extend(node.filter(|node| node.kind.is_blob()).map(|node| node.id));
    }
    // It may have been renamed to this path earlier in the range.
    let first_at_path = target
        .changes()?
        .list
        .iter()
        .find(|other| other.path == change.path);
    let renamed =
        first_at_path.filter(|first| first.previous.is_none() && context.is_reused(first));
    versions.extend(renamed.map(|first| first.id));
    let sizes = versions.into_iter().map(|id| store.size(id));
    Ok(sizes.collect::<git::Result<Vec<_>>>()?.into_iter().max())
}

pub fn check_lfs(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let store = context.target.repo.store();
    let mut filters = Attributes::named("filter", store);
    let mut reported = HashSet::new();
    for change in &files_to_judge(context)?.list {
        // Git LFS stores an empty file as it is.
        if !change.kind.is_regular_file()
            || change.id.is_empty_blob()
            || filters.value(change)?.is_none_or(|filter| filter != "lfs")
        {
            continue;
        }
        let pointer = LfsPointer::read(store, change.id);
        if matches!(pointer, Ok(Some(_)))
            || context.is_reused(change)
            || !reported.insert(&change.path)
        {
            continue;
        }
        pointer?;
        let size = text::bytes(store.size(change.id)?);
        let message = format!(
            "{} belongs to Git LFS, but its {size} of content was committed",
            change.path
        );
        let next = match change.commit {
            Some(_) => "run `git lfs install`, then convert the unpushed commits: git lfs migrate import --fixup".to_owned(),
            None => format!("run `git lfs install`, then commit: git add --renormalize -- {}", quoted(&change.path)),
        };
        answer.add(context.place(
            Draft::new(Code::LfsPointerMissing, message, next),
            change,
            answer,
        )?);
    }
    Ok(())
}

pub fn check_forbidden(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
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
    for change in candidates {
        if let Some((pattern, forbid)) = rule_against(change) {
            let message = format!(
                "{} matches the forbidden `{pattern}` ({})",
                change.path,
                context.policy.place_of(forbid)
            );
            let next = format!(
                "remove it in a new commit: git rm --cached -- {}",
                quoted(&change.path)
            );
            answer.add(context.place(
                Draft::new(Code::ForbiddenPath, message, next),
                change,
                answer,
            )?);
        }
    }
    Ok(())
}
