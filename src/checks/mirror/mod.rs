//! The `mirror` checks.

use super::{Answer, Context, Draft};
use crate::codes::Code;
use crate::policy::kinds::mirror;

pub fn run(_: &Context<'_>, _: &mirror::Mirror) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}
