//! Pushes that delete or rewrite a protected ref.

use crate::checks::{Answer, Draft, GitContext};
use crate::codes::Code;
use crate::git::{self, ObjectId};
use crate::policy::{self, Policy};
use crate::target::short_name;
use crate::text::{count, shell_word};

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let (Some(update), Some(remote)) = (&target.update, &target.destination) else {
        return Ok(());
    };
    // A fork's branches are its owner's to reset.
    let Some(old) = update.old.filter(|_| target.goes_home()) else {
        return Ok(());
    };
    let previous = target.previous_tip()?;
    let lost = match (previous, target.commit()) {
        // The range of an ordinary push starts at the previous tip, which spares a second walk.
        (Some(previous), _)
            if target
                .range()
                .is_ok_and(|range| range.boundary.contains(&previous)) =>
        {
            0
        }
        (Some(previous), Some(tip)) => target.repo.range(&[previous], &[tip])?.commits.len(),
        _ => 0,
    };
    let only_adds =
        target.branch().is_some() && previous.is_some() && target.commit().is_some() && lost == 0;
    if only_adds || update.new == Some(old) || !is_protected(context)? {
        return Ok(());
    }
    let name = short_name(&update.remote_ref);
    let remote = shell_word(&remote.name);
    let (message, next) = match (update.new, target.branch(), previous) {
        (None, ..) => (
            format!("this push deletes {name}, which is protected"),
            "leave it, or first take it out of the policy's `protected` on the base".to_owned(),
        ),
        (_, None, _) => (
            format!("this push moves {name}, which is protected"),
            "push under a new name".to_owned(),
        ),
        (.., None) => (
            format!("{name} is protected, and the remote has commits that you lack: fetch first"),
            format!(
                "git pull --rebase {remote} {}, then push without force",
                shell_word(name)
            ),
        ),
        _ => (
            format!(
                "this push rewrites {name}, which is protected, and drops {}",
                count(lost, "commit")
            ),
            format!(
                "put your work on top of {}, or undo commits with git revert",
                git::short(old)
            ),
        ),
    };
    answer.add(Draft::new(Code::ProtectedRef, message, next));
    Ok(())
}

/// The policies of the base and of the ref's present tip count too, or a rewrite could lift its
/// own protection.
fn is_protected(context: &GitContext<'_>) -> git::Result<bool> {
    let target = context.target;
    if target.is_protected_by(&context.policy.repository) {
        return Ok(true);
    }
    let earlier = [target.base_commit(), target.previous_tip()?]
        .into_iter()
        .flatten();
    for commit in earlier.filter(|_| context.request.policy_file.is_none()) {
        let policy = policy_at(context, commit)?.unwrap_or_else(Policy::defaults);
        if target.is_protected_by(&policy.repository) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn policy_at(context: &GitContext<'_>, commit: ObjectId) -> git::Result<Option<Policy>> {
    let repo = &context.target.repo;
    let file = repo.committed_file(commit, policy::FILE_NAME, policy::reader::MAX_FILE_BYTES)?;
    Ok(file.and_then(|bytes| Policy::parse(policy::FILE_NAME, &bytes.ok()?).ok()))
}
