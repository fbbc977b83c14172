//! The `recorded` checks.

use super::{Answer, Context, Draft};
use crate::codes::Code;
use crate::policy::kinds::recorded;

pub fn recorded(_: &Context<'_>, _: &recorded::Recorded) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}

pub fn attested(_: &Context<'_>, _: &recorded::Attested) -> Answer {
    Answer::of(Draft::new(
        Code::ProviderMissing,
        "this kind of check is not built yet",
        "remove it",
    ))
}
