//! The source `records`: each recorded check is a tool, and each of its runs a result.

use super::{Attempt, Ending, History};
use crate::checks::{Context, Draft, Stop};
use crate::evidence::records;
use crate::model::codes::Code;

pub(super) fn history(context: &Context<'_>) -> Stop<History> {
    let folder = context.request.evidence_dir.as_deref();
    let runs = records::history(&context.repo()?, folder).map_err(|error| {
        Draft::new(
            Code::PathUnreadable,
            format!("the records cannot be listed: {error}"),
            "check the permissions of their folder, or --evidence-dir",
        )
    })?;
    // A check that has left the policy can never run again, so it could never recover.
    let declared = (runs.into_iter()).filter(|run| context.policy.check(&run.check).is_some());
    let attempts: Vec<_> = declared
        .map(|run| Attempt {
            tool: run.check,
            ending: Ending::of(!run.passed),
            label: format!("{:.0}", run.time),
        })
        .collect();
    if attempts.is_empty() {
        let message = format!("{} has no recorded runs to count", context.check.id);
        let record = format!("record ID{}", context.path_flags(false));
        let next = crate::checks::Step::say("run a recorded check: ").closeout(record);
        return Err(Draft::new(Code::EvidenceMissing, message, next).into());
    }
    Ok(History {
        title: "In this repository's records".to_owned(),
        attempts,
    })
}
