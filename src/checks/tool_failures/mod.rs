//! The `tool_failures` checks.

use super::{Answer, Context, Draft};
use crate::codes::Code;
use crate::policy::kinds::tool_failures;

pub fn run(_: &Context<'_>, _: &tool_failures::ToolFailures) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}
