//! The `supply` checks.

use super::{Answer, Context, Draft};
use crate::codes::Code;
use crate::policy::kinds::supply;

pub fn run(_: &Context<'_>, _: &supply::Supply) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}
