//! What merging the target would meet: a newer base, a conflict, or its own work.

use crate::checks::{Answer, Draft, GitContext};
use crate::codes::Code;
use crate::git::{self, TrialMerge};
use crate::text::{count, shell_word};
use crate::vocabulary::Stage;

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let repo = &target.repo;
    let (Stage::Merge, Some(tip), Some(base), Some(base_tip)) = (
        target.stage,
        target.commit(),
        &target.base,
        target.base_commit(),
    ) else {
        return Ok(());
    };
    let (false, Some(fork)) = (target.has_no_range(), target.fork_point()?) else {
        return Ok(());
    };
    let ahead = &target.range()?.commits;
    let behind = repo.range(&[base_tip], &[tip])?.commits;
    answer.fact("ahead", ahead.len());
    answer.fact("behind", behind.len());

    let merge = match ahead.is_empty() || behind.is_empty() {
        true => None,
        false => Some(repo.trial_merge(base_tip, tip, fork)?),
    };
    let is_integrated = match &merge {
        None => ahead.is_empty(),
        Some(TrialMerge::Clean(tree)) => {
            *tree == repo.tree_of(base_tip)? && repo.tree_of(tip)? != repo.tree_of(fork)?
        }
        // The base may have taken the work and then changed the same lines again.
        Some(TrialMerge::Conflicts(_)) => repo.is_reapplied((fork, tip), ahead, &behind)?,
    };
    let label = shell_word(&base.label);
    if is_integrated {
        if !target.is_base_branch() {
            let how = if ahead.is_empty() {
                ""
            } else {
                ", rebased or squashed"
            };
            let message = format!("{} already holds this work{how}", base.label);
            answer.add(Draft::new(
                Code::AlreadyIntegrated,
                message,
                "there is nothing to merge",
            ));
        }
    } else if let Some(TrialMerge::Conflicts(paths)) = merge {
        for path in paths {
            let message = format!("{path} conflicts with {}", base.label);
            let next = format!("resolve it: git merge {label}, or git rebase {label}");
            answer.add(Draft::new(Code::MergeConflict, message, next).path(path));
        }
    }
    let has_moved = (target.home.iter().zip(&base.branch))
        .any(|(home, branch)| home.unfetched.contains(branch));
    if (has_moved || !behind.is_empty()) && !target.is_base_branch() {
        let newer = match has_moved {
            true => "commits".to_owned(),
            false => count(behind.len(), "commit"),
        };
        let message = format!("{} has {newer} that this target lacks", base.label);
        answer.add(Draft::new(
            Code::BehindBase,
            message,
            format!("to catch up: git rebase {label}"),
        ));
    }
    Ok(())
}
