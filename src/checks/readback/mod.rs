//! The `readback` checks.

use super::{Answer, Context, Draft};
use crate::codes::Code;
use crate::policy::kinds::readback;

pub fn command(_: &Context<'_>, _: &readback::Command) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}

pub fn file(_: &Context<'_>, _: &readback::File) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}

pub fn http(_: &Context<'_>, _: &readback::Http) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}

pub fn git_ref(_: &Context<'_>, _: &readback::GitRef) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}

pub fn provider(_: &Context<'_>, _: &readback::Provider) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}
