//! Counts failures in the runs that `closeout record` kept. Each recorded check is treated as a
//! tool, and each of its runs as a result.

use super::AttemptSeries;
use crate::checks::context::missing;
use crate::checks::{Context, Draft, Stop};
use crate::model::codes::Code;
use crate::records;

pub(super) fn history(context: &Context<'_>) -> Stop<AttemptSeries> {
    let folder = context.request.evidence_dir.as_deref();
    let mut attempts = records::history(&context.repo()?, folder).map_err(|error| {
        Draft::new(
            Code::PathUnreadable,
            format!("the records cannot be listed: {error}"),
            "check the permissions of their folder, or --evidence-dir",
        )
    })?;
    // Skip checks that are no longer in the policy. They cannot run again, so they could never
    // recover.
    attempts.retain(|run| context.policy.check(&run.tool).is_some());
    if attempts.is_empty() {
        let message = format!("{} has no recorded runs to count", context.check.id);
        let record = format!("record ID{}", context.path_flags(false));
        let next = crate::checks::Step::say("run a recorded check: ").closeout(record);
        return Err(missing(message, next));
    }
    Ok(AttemptSeries {
        title: "In this repository's records".to_owned(),
        attempts,
    })
}
