//! Which code a secret is reported under, and how to be rid of it.

use super::leaves_home;
use super::versions::fingerprints;
use crate::checks::pass::Changed;
use crate::checks::workplace::Workplace;
use crate::checks::{Draft, GitContext, Step, Versions};
use crate::git::{self, Change};
use crate::model::codes::Code;
use crate::model::vocabulary::{Effect, Visibility};
use crate::support::secrets::{Exposure, Form};

pub fn draft(context: &GitContext<'_>, change: &Change, one: &Exposure, removal: Step) -> Draft {
    let (code, readers, at_most) = match context.visibility() {
        Some(Visibility::Public) => (
            Code::PublicExposureConflict,
            "the repository is public",
            Effect::Block,
        ),
        Some(_) if !leaves_home(context) => (
            Code::SecretExposed,
            "everyone with a clone can read it",
            Effect::Warn,
        ),
        _ => (
            Code::VisibilityUnknown,
            "it is not known who can read the destination",
            Effect::Block,
        ),
    };
    let code = if one.is_in_credential_file {
        code
    } else {
        Code::SecretExposed
    };
    // A policy that gives the code a severity means it for a private repository too.
    let at_most = match context.policy.severity.contains_key(&code) {
        true => Effect::Block,
        false => at_most,
    };
    let mut next = Step::say("revoke it, and ").append(removal);
    if context.policy.is_floor {
        next =
            next.then("; or, if it is harmless, ask the server's administrator for an exception");
    } else if context.is_audit() {
        // That step already offers an exception.
    } else if !one.is_in_text {
        next = next.then("; or, if it is harmless, give it an exception in the policy");
    } else if code == Code::SecretExposed {
        next = next.then("; or, if it is harmless, put closeout:allow on its line");
    } else if context.visibility().is_none() {
        next = next
            .then("; or, if it belongs here, declare `visibility` or an exception in the policy");
    }
    let place = match one.is_in_text {
        true => format!(" on line {}", one.line),
        false => String::new(),
    };
    let (path, what) = (&change.path, one.describe());
    let message = format!("{path} holds {what}{place}, and {readers}");
    let mut draft = Draft::new(code, message, next)
        .line(one.line)
        .evidence("issuer", one.issuer)
        .at_most(at_most);
    // An exception for a fixture holds whichever of the codes its secret is reported under.
    let other = match code {
        Code::SecretExposed if one.form == Form::Token && !one.is_in_credential_file => {
            return draft;
        }
        Code::SecretExposed => Code::PublicExposureConflict,
        _ => Code::SecretExposed,
    };
    draft.excused_by = context.policy.exceptions.iter().position(|exception| {
        exception.is_for(other, Some(&change.path)) && !exception.has_expired(context.request.now)
    });
    draft
}

/// The step that takes these secrets out of the branch.
pub fn removal(
    context: &GitContext<'_>,
    among: Changed<'_>,
    change: &Change,
    found: &[&Exposure],
) -> git::Result<Step> {
    // To ignore a source file would only hide it.
    if context.target.form == crate::revision::Form::Uncommitted
        && context.is_pending(change)
        && found.iter().all(|one| !one.is_in_credential_file)
    {
        return Ok("take it out of the file".into());
    }
    let (repo, usual) = (&context.target.repo, || {
        context.out_of_history(change, Versions::All)
    });
    let is_tag = (context.target.update.as_ref())
        .is_some_and(|update| update.local_name.starts_with("refs/tags/"));
    let is_checked_out = || {
        matches!(
            context.workplace(),
            Workplace::Here | Workplace::Worktree(_)
        )
    };
    let Some(commit) = change
        .commit
        .filter(|_| change.previous.is_some() && !is_tag && is_checked_out())
    else {
        return usual();
    };
    // The usual step puts back one version of a tracked file, and later ones would keep the secret.
    let keeps_one = |other: &Change| {
        let held = fingerprints(repo.store(), &other.path, other.id);
        found.iter().any(|one| held.contains(&one.fingerprint))
    };
    let mut later = among
        .at(&change.path)
        .skip_while(|other| other.commit != change.commit);
    if !later.any(|other| other.id != change.id && keeps_one(other)) {
        return usual();
    }
    let unshared = &context.unshared()?.commits;
    let is_linear = || {
        unshared
            .iter()
            .all(|id| repo.commit(*id).is_ok_and(|one| one.parents.len() < 2))
    };
    match repo.commit(commit)?.parents[..] {
        [parent] if unshared.contains(&commit) && is_linear() => {
            let words = "undo the commits from that one on, which keeps their changes staged: ";
            let step =
                context.on_branch(words, &[&format!("reset --soft {}", git::long_id(parent))]);
            Ok(step.then("; then take it out of the file, stage the file anew, and commit again"))
        }
        _ => usual(),
    }
}
