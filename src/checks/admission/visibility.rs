//! Whether GitHub agrees with the visibility that the policy declares.

use std::time::Duration;

use serde::Deserialize;

use crate::checks::{Answer, Draft, GitContext};
use crate::codes::Code;
use crate::git;
use crate::github::{Client, Slug};
use crate::target::RemoteState;
use crate::vocabulary::Visibility;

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
    let actual = match context.request.event() {
        Some(event) => event.visibility,
        None => ask_github(context),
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

/// Asked only in a run that has reached the home remote. With no answer the declaration stands:
/// without a token, GitHub does not even admit that a private repository exists.
fn ask_github(context: &GitContext<'_>) -> Option<Visibility> {
    let home = context
        .target
        .home
        .as_ref()
        .filter(|home| home.state == RemoteState::Confirmed)?;
    let remote = context
        .target
        .repo
        .remotes()
        .into_iter()
        .find(|remote| remote.name == home.name)?;
    let slug = remote.fetch_places.iter().find_map(Slug::of_place)?;
    let found: Repository = Client::from_env(TIME_TO_ASK)
        .ok()?
        .get(&slug.route(""))
        .ok()?;
    found.visibility.or(Some(if found.private {
        Visibility::Private
    } else {
        Visibility::Public
    }))
}
