//! How the target stands with its base: whether it is known, and whether a release is part of it.

use super::remote::is_on_remote;
use crate::checks::{Answer, Draft, GitContext};
use crate::codes::Code;
use crate::git::{self, ObjectId};
use crate::text::shell_word;
use crate::vocabulary::Stage;

const UNFINISHED: [&str; 3] = ["fixup! ", "squash! ", "amend! "];

pub fn check_known(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    if !target.has_no_range() {
        answer.fact("commits", target.range()?.commits.len());
    }
    // A push needs no base when git has said where the base branch is.
    let is_known =
        target.base_commit().is_some() || target.base.is_some() && target.stage == Stage::Push;
    if is_known || target.object.is_none() || target.is_unrelated() {
        return Ok(());
    }
    let message = match (&target.base, &context.policy.repository.base, &target.home) {
        (Some(base), ..) => format!("the base {} was never fetched", base.label),
        (_, Some(declared), _) => format!("the policy's base, {declared}, was not found"),
        (.., Some(home)) => format!(
            "{} has no default branch, main or master that is known here",
            home.name
        ),
        _ => "there is no main or master branch to compare with".to_owned(),
    };
    let judged = match target.stage {
        Stage::Push => "Every commit that the destination is not known to have was judged.",
        _ => "The whole tree was judged.",
    };
    let is_first_push = target
        .update
        .as_ref()
        .is_some_and(|update| update.old.is_none())
        && target
            .home
            .as_ref()
            .is_some_and(|home| home.tips.branches.is_empty());
    let next = match &target.home {
        _ if is_first_push => {
            "nothing, if this is the first push to an empty remote; otherwise fetch the base branch"
                .to_owned()
        }
        Some(home) => format!(
            "git fetch {0} && git remote set-head {0} --auto; or correct the policy's `base`",
            shell_word(&home.name)
        ),
        None => "name the base with --base or the policy's `base`".to_owned(),
    };
    answer.add(Draft::new(Code::BaseUnknown, message, next).detail(judged));
    Ok(())
}

pub fn check_unfinished_commits(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let (Stage::Merge, Some(base)) = (target.stage, &target.base) else {
        return Ok(());
    };
    for commit in &target.range()?.commits {
        let subject = target.repo.subject(*commit)?;
        if UNFINISHED.iter().any(|prefix| subject.starts_with(prefix)) {
            let message = format!(
                "{} was meant to be folded into another commit",
                context.describe(*commit)?
            );
            let next = format!("git rebase -i --autosquash {}", shell_word(&base.label));
            answer.add(Draft::new(Code::UnfinishedCommit, message, next).commit(*commit));
        }
    }
    Ok(())
}

pub fn check_integrated(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let (Stage::Release, Some(tip), Some(base)) = (target.stage, target.commit(), &target.base)
    else {
        return Ok(());
    };
    let protected = context.policy.repository.protected.as_ref();
    let counts = |branch: &str| {
        base.branch.as_deref() == Some(branch)
            || protected
                .is_some_and(|patterns| patterns.matches_ref(&format!("refs/heads/{branch}")))
    };
    let on_remote = target.home.as_ref().filter(|_| !base.is_local);
    let mut local_tips: Vec<ObjectId> = Vec::new();
    if base.is_local || base.branch.is_none() {
        local_tips.extend(base.commit);
    }
    if on_remote.is_none() {
        let branches = target.repo.refs_under("refs/heads/")?.into_iter();
        local_tips.extend(
            branches
                .filter(|(branch, _)| counts(branch))
                .map(|(_, id)| id),
        );
    }
    if target.repo.is_reachable(tip, &local_tips)?
        || on_remote.map_or(Ok(false), |home| {
            is_on_remote(context, home, counts, answer)
        })?
    {
        return Ok(());
    }
    // In a shallow clone the target may lie below where the base's history ends.
    target.fork_point()?;
    let mut draft = Draft::new(
        Code::NotIntegrated,
        format!(
            "{} is not part of {} or of a protected branch",
            git::short(tip),
            base.label
        ),
        "merge it first, and release the merged commit",
    );
    if on_remote.is_some_and(|home| home.unfetched.iter().any(|branch| counts(branch))) {
        draft = draft.detail(
            "The remote has commits that were never fetched; --freshness live looks at them too.",
        );
    }
    answer.add(draft.commit(tip));
    Ok(())
}
