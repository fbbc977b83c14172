//! Checks that look at a live fact now. What a source printed or sent never enters a finding.

pub mod file;
pub mod git_ref;
pub mod http;
pub mod probe;
pub mod provider;

use super::{Context, Draft, Step};
use crate::model::codes::Code;

/// The check looked, and what it saw is wrong.
fn failure(context: &Context<'_>, what: impl std::fmt::Display) -> Box<Draft> {
    let next = Step::say("mend that, then check again: ").append(context.rerun(""));
    Draft::new(
        Code::EvidenceFailed,
        format!("{}: {what}", context.check.id),
        next,
    )
    .into()
}

fn timed_out(context: &Context<'_>, source: &str) -> Box<Draft> {
    let message = format!(
        "{}: {source} did not finish within {:?}",
        context.check.id, context.check.timeout.0
    );
    Draft::new(
        Code::ProviderTimeout,
        message,
        "find out what it waits for, or raise the check's `timeout`",
    )
    .into()
}

fn too_much_output(context: &Context<'_>, source: &str) -> Box<Draft> {
    let message = format!(
        "{}: {source} gave more than {} bytes",
        context.check.id, context.check.max_output.0
    );
    Draft::new(
        Code::ProviderOutputLimit,
        message,
        "make it say less, or raise the check's `max_output`",
    )
    .into()
}
