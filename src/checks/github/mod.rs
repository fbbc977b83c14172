//! The `github` checks.

use super::{Answer, Context, Draft};
use crate::codes::Code;
use crate::policy::kinds::github;

pub fn check_run(_: &Context<'_>, _: &github::CheckRun) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}

pub fn release(_: &Context<'_>, _: &github::Release) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}

pub fn deployment(_: &Context<'_>, _: &github::Deployment) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}
