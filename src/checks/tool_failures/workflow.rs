//! The source `workflow`: each job is a tool, and each attempt at it a result.

use super::{Attempt, Ending, History};
use crate::checks::{Context, Draft, Stop, github};
use crate::forge::{Error, JobQuery, Progress};
use crate::model::codes::Code;

pub(super) fn history(context: &Context<'_>, workflow: &str, window: u64) -> Stop<History> {
    context.need_network()?;
    let missing = |message: String, next: &str| Draft::new(Code::EvidenceMissing, message, next);
    let revision = context.revision()?;
    let branch = revision.branch.as_ref().ok_or_else(|| {
        let message = format!("{workflow} is counted by branch, and the target is not one");
        Draft::new(
            Code::EvidenceMissing,
            message,
            context.rerun("--target BRANCH"),
        )
    })?;
    let (forge, path) = github::project_of(context)?;
    let query = JobQuery {
        workflow,
        branch,
        commit: revision.commit,
        window,
    };
    let project = forge.open(&path, context.check.timeout.0);
    let jobs = project
        .and_then(|project| project.jobs(&query))
        .map_err(|error| {
            let (cause, next) = (
                forge.service().explain(&error),
                forge.service().next_step(&error),
            );
            let message = format!("the jobs of {workflow} are not known: {cause}");
            match error {
                Error::NotFound => missing(message, &format!("check the file name, or {next}")),
                _ => missing(message, &next),
            }
        })?;
    let attempts = Vec::from_iter(jobs.into_iter().map(|job| Attempt {
        tool: job.name,
        ending: match job.progress {
            Progress::Succeeded => Ending::Success,
            Progress::Failed => Ending::Failure,
            Progress::Pending | Progress::Inconclusive => Ending::Excused,
        },
        label: job.label,
    }));
    if attempts.iter().all(|a| a.ending == Ending::Excused) {
        let message = format!("{workflow} has finished no job on {branch}");
        return Err(missing(message, "push the branch, and let the workflow finish").into());
    }
    Ok(History {
        title: format!("In {workflow} on {branch}"),
        attempts,
    })
}
