//! Whether GitHub agrees with the visibility that the policy declares.

use std::time::Duration;

use serde::Deserialize;

use crate::checks::{Answer, Draft, GitContext};
use crate::forge::github::{self, Client, Slug};
use crate::git;
use crate::model::codes::Code;
use crate::model::vocabulary::{Effect, Stage, Visibility};
use crate::revision::RemoteState;

const TIME_TO_ASK: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Repository {
    private: bool,
    visibility: Option<Visibility>,
}

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    // A fork or a private copy carries the project's policy, but is not the project.
    let is_elsewhere = answer
        .drafts
        .iter()
        .any(|draft| draft.code == Code::RemoteMismatch);
    let (Some(declared), false) = (context.policy.repository.visibility, is_elsewhere) else {
        return Ok(());
    };
    let actual = match context.request.visibility {
        Some(reported) => Some(reported),
        None => ask_github(context).unwrap_or_else(|error| {
            let message = format!("it is not known whether the repository is {declared}: {error}");
            let draft = Draft::new(Code::LiveEvidenceUnavailable, message, error.next_step());
            answer.add(match context.target.stage {
                Stage::Release => draft,
                _ => draft.at_most(Effect::Warn),
            });
            None
        }),
    };
    answer.fact("visibility_confirmed", actual == Some(declared));
    if let Some(actual) = actual.filter(|actual| *actual != declared) {
        answer.add(Draft::new(
            Code::VisibilityMismatch,
            format!(
                "the policy declares the repository {declared}, but GitHub says that it is {actual}"
            ),
            "change the repository's visibility, or correct `visibility` in the policy",
        ));
    }
    Ok(())
}

/// Asked only in a run that has reached the home remote. After a 404 the declaration stands:
/// without a token, GitHub does not even admit that a private repository exists.
fn ask_github(context: &GitContext<'_>) -> Result<Option<Visibility>, github::Error> {
    let Some(slug) = home_slug(context) else {
        return Ok(None);
    };
    let found: Repository = match Client::from_env(TIME_TO_ASK)?.get(&slug.route("")) {
        Err(github::Error::NotFound) => return Ok(None),
        found => found?,
    };
    Ok(found.visibility.or(Some(match found.private {
        true => Visibility::Private,
        false => Visibility::Public,
    })))
}

fn home_slug(context: &GitContext<'_>) -> Option<Slug> {
    let home = context.target.home.as_ref();
    let home = home.filter(|home| home.state == RemoteState::Confirmed)?;
    let remotes = context.target.repo.remotes();
    let remote = remotes.iter().find(|remote| remote.name == home.name)?;
    remote.fetch_places.iter().find_map(Slug::of_place)
}
