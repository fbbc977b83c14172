//! Checks that the visibility that the policy declares matches what the forge reports.

use std::time::Duration;

use crate::checks::kinds::github::path_of_remote;
use crate::checks::{Answer, Draft, GitContext};
use crate::forge::{self, Forge};
use crate::git;
use crate::model::codes::Code;
use crate::model::vocabulary::{Effect, Stage, Visibility};
use crate::revision::RemoteState;

const TIME_TO_ASK: Duration = Duration::from_secs(10);

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    // A fork or a private copy contains the project's policy, but may have another visibility.
    let is_elsewhere = answer
        .drafts
        .iter()
        .any(|draft| draft.code == Code::RemoteMismatch);
    let (Some(declared), false) = (context.policy.repository.visibility, is_elsewhere) else {
        return Ok(());
    };
    let actual = context.request.visibility.or_else(|| {
        let forge = context.forge?;
        ask(forge, context).unwrap_or_else(|error| {
            let cause = forge.service().explain(&error);
            let message = format!("it is not known whether the repository is {declared}: {cause}");
            let next = forge.service().next_step(&error);
            let draft = Draft::new(Code::LiveEvidenceUnavailable, message, next);
            answer.add(match context.target.stage {
                Stage::Release => draft,
                _ => draft.at_most(Effect::Warn),
            });
            None
        })
    });
    answer.fact("visibility_confirmed", actual == Some(declared));
    if let Some(actual) = actual.filter(|actual| *actual != declared) {
        let host = context
            .forge
            .map_or("its host", |forge| forge.service().name);
        answer.add(Draft::new(
            Code::VisibilityMismatch,
            format!(
                "the policy declares the repository {declared}, but {host} says that it is {actual}"
            ),
            "change the repository's visibility, or correct `visibility` in the policy",
        ));
    }
    Ok(())
}

/// Asks the forge for the visibility, but only if this run has reached the home remote. After a 404
/// the declared visibility is kept, because without a token a forge answers 404 for a private
/// repository.
fn ask(forge: &dyn Forge, context: &GitContext<'_>) -> forge::Result<Option<Visibility>> {
    let home = context.target.home.as_ref();
    let home = home.filter(|home| home.state == RemoteState::Confirmed);
    let Some(path) = home.and_then(|home| path_of_remote(forge, &context.target.repo, &home.name))
    else {
        return Ok(None);
    };
    match forge.open(&path, TIME_TO_ASK)?.visibility() {
        Err(forge::Error::NotFound | forge::Error::Unsupported) => Ok(None),
        found => found.map(Some),
    }
}
