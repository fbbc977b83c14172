//! The `task` checks.

use super::{Answer, Context, Draft};
use crate::codes::Code;
use crate::policy::kinds::task;

pub fn run(_: &Context<'_>, _: &task::Task) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}
