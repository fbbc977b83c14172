//! How the target stands with the remotes: the right one, freshly seen, and holding the commit.

use crate::checks::{Answer, Draft, GitContext};
use crate::codes::Code;
use crate::git::{self, ObjectId, Place};
use crate::target::{RemoteState, RemoteView};
use crate::text::{count, shell_word};
use crate::vocabulary::{Effect, Stage};

pub fn check_identity(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let Some(identity) = &context.policy.repository.identity else {
        return Ok(());
    };
    let repo = &context.target.repo;
    let place = Place::of_identity(&identity.value, repo.root());
    let remotes = repo.remotes();
    if remotes.is_empty() || remotes.iter().any(|remote| remote.is_at(&place)) {
        return Ok(());
    }
    let draft = Draft::new(
        Code::RemoteMismatch,
        format!(
            "no remote is {} ({})",
            identity.value,
            context.policy.place_of(identity)
        ),
        "compare with `git remote -v`, then add the project as a remote or correct `identity`",
    );
    let forks_are_normal = context.request.commits_are_given();
    answer.add(if forks_are_normal {
        draft.at_most(Effect::Warn)
    } else {
        draft
    });
    Ok(())
}

pub fn check_freshness(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let views = || target.home.iter().chain(&target.destination);
    for view in views() {
        if let RemoteState::Unreachable(cause) = &view.state {
            let name = shell_word(&view.name);
            let draft = Draft::new(
                Code::LiveEvidenceUnavailable,
                format!("the remote {} did not answer", view.name),
                format!("check the network and your credentials: git ls-remote {name}"),
            );
            answer.add_once(draft.detail(cause));
        }
    }
    if context.request.commits_are_given() {
        return Ok(());
    }
    if let Some(view) = views().find(|view| view.state == RemoteState::Cached) {
        answer.add(Draft::new(
            Code::CachedObservation,
            format!("this answer rests on {} as it was last fetched", view.name),
            "confirm it against the remote: add --freshness probe",
        ));
    }
    let base = target.base.as_ref().and_then(|base| base.branch.as_ref());
    if let (Some(home), Some(base), false) = (&target.home, base, target.stage == Stage::Release)
        && home.unfetched.contains(base)
    {
        answer.add_once(unfetched(home, base));
    }
    Ok(())
}

fn unfetched(view: &RemoteView, branch: &str) -> Draft {
    Draft::new(
        Code::CachedObservation,
        format!("{}/{branch} has moved since it was last fetched", view.name),
        format!(
            "fetch it: git fetch {}, or add --freshness live",
            shell_word(&view.name)
        ),
    )
}

fn judges_upstream(context: &GitContext<'_>) -> bool {
    context.target.stage != Stage::Push && !context.request.commits_are_given()
}

pub fn check_upstream(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let (true, Some(tip), Some(branch), Some(remote)) = (
        judges_upstream(context),
        target.commit(),
        target.branch(),
        &target.destination,
    ) else {
        return Ok(());
    };
    let upstream = format!("{}/{branch}", remote.name);
    let is_unfetched = remote.unfetched.contains(branch);
    let (ahead, behind) = match remote.tips.branches.get(branch) {
        Some(known) => {
            let only = |from, hidden| target.repo.range(&[from], &[hidden]);
            let ahead = only(tip, *known)?;
            let behind = only(*known, tip)?;
            if ahead.commits.is_empty() || behind.commits.is_empty() {
                (ahead.commits.len(), behind.commits.len())
            } else {
                // Two pieces of one line of history look diverged when the middle is cut out.
                (
                    ahead.complete()?.commits.len(),
                    behind.complete()?.commits.len(),
                )
            }
        }
        None => (0, 0),
    };
    if behind == 0 && !is_unfetched {
        return Ok(());
    }
    let theirs = if is_unfetched {
        "commits that were never fetched".to_owned()
    } else {
        count(behind, "commit")
    };
    let source = format!("{} {}", shell_word(&remote.name), shell_word(branch));
    answer.add(match ahead {
        0 => Draft::new(
            Code::BehindUpstream,
            format!("{branch} is behind {upstream} by {theirs}"),
            format!("bring them in: git pull --ff-only {source}"),
        ),
        _ => Draft::new(
            Code::DivergedUpstream,
            format!("{branch} and {upstream} have diverged: {} here, {theirs} there", count(ahead, "commit")),
            format!("git pull --rebase {source}, or if you rewrote it on purpose, git push --force-with-lease {source}"),
        ),
    });
    Ok(())
}

/// A release must not go out under a name that the remote already gives to another commit.
pub fn check_tag(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let (true, Some(tag), Some(home)) = (
        judges_upstream(context),
        target.reference.strip_prefix("refs/tags/"),
        &target.home,
    ) else {
        return Ok(());
    };
    if let Some(theirs) = home
        .tips
        .tags
        .get(tag)
        .filter(|id| Some(**id) != target.commit())
    {
        let message = format!(
            "{} has the tag {tag} at another commit, {}",
            home.name,
            git::short(*theirs)
        );
        answer.add(Draft::new(
            Code::DivergedUpstream,
            message,
            "give this commit a new tag; others may have fetched the old one",
        ));
    }
    Ok(())
}

pub fn check_pushed(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let (true, Some(tip), Some(remote)) = (
        judges_upstream(context),
        target.commit(),
        &target.destination,
    ) else {
        return Ok(());
    };
    let has_no_tracking_refs = target.repo.worktree().is_none() && remote.tips.branches.is_empty();
    if has_no_tracking_refs && remote.state != RemoteState::Confirmed {
        return Ok(());
    }
    let views = || [remote].into_iter().chain(&target.home);
    for view in views() {
        if view.commits().any(|id| id == tip) && view.unfetched.is_empty()
            || is_on_remote(context, view, |_| true, answer)?
        {
            return Ok(());
        }
    }
    let known: Vec<_> = views().flat_map(|view| view.commits()).collect();
    let missing = target.repo.range(&[tip], &known)?.commits.len();
    if missing == 0 {
        return Ok(());
    }
    let name = shell_word(&remote.name);
    let next = match target.branch() {
        Some(branch) => format!("push it: git push {name} {}", shell_word(branch)),
        None => format!("push a branch that holds {} to {name}", git::short(tip)),
    };
    let message = format!("{} lacks {}", remote.name, count(missing, "commit"));
    answer.add(Draft::new(Code::UnpushedCommits, message, next).commit(tip));
    Ok(())
}

/// Whether one of a remote's chosen branches holds the target. When only the last fetched state
/// of a branch that has since moved says so, that is noted.
pub fn is_on_remote(
    context: &GitContext<'_>,
    view: &RemoteView,
    is_chosen: impl Fn(&str) -> bool,
    answer: &mut Answer,
) -> git::Result<bool> {
    let (repo, Some(tip)) = (&context.target.repo, context.target.commit()) else {
        return Ok(false);
    };
    let chosen = view
        .tips
        .branches
        .iter()
        .filter(|(branch, _)| is_chosen(branch));
    let (moved, current): (Vec<_>, Vec<_>) =
        chosen.partition(|(branch, _)| view.unfetched.contains(*branch));
    let current: Vec<ObjectId> = current.into_iter().map(|(_, id)| *id).collect();
    if repo.is_reachable(tip, &current)? {
        return Ok(true);
    }
    for (branch, id) in moved {
        if repo.is_reachable(tip, &[*id])? {
            answer.add_once(unfetched(view, branch));
            return Ok(true);
        }
    }
    Ok(false)
}
