//! Reads the check runs and the commit status that have a given name on a commit.

use std::cmp::Reverse;

use serde::Deserialize;

use crate::forge::rest::ApiPath;
use crate::forge::site::RepositoryApi;
use crate::forge::{CheckRun, Error, Result, RunProgress, State, is_commit};
use crate::git::ObjectId;

#[derive(Deserialize)]
struct ApiCheckRun {
    id: u64,
    name: String,
    head_sha: String,
    status: String,
    conclusion: Option<String>,
    check_suite: Option<Suite>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Suite {
    id: u64,
}

#[derive(Deserialize)]
struct CommitStatus {
    id: u64,
    context: String,
    state: String,
}

pub fn runs_route(repository: &RepositoryApi<'_>, commit: ObjectId, name: &str) -> ApiPath {
    let route = repository.route(&format!("commits/{commit}/check-runs"));
    route.query("check_name", name).query("filter", "all")
}

/// The newest run with this name in each check suite. A run does not replace those of another
/// suite, which may be another workflow.
pub fn newest_runs(
    repository: &RepositoryApi<'_>,
    commit: ObjectId,
    name: &str,
) -> Result<Option<Vec<CheckRun>>> {
    let route = runs_route(repository, commit, name);
    let mut runs: Vec<ApiCheckRun> = match repository.client.get_all(&route, Some("check_runs")) {
        Err(Error::Rejected(422, _)) => return Ok(None),
        runs => runs?,
    };
    runs.retain(|run| run.name == name && is_commit(&run.head_sha, commit));
    // Sort by id, which grows with time, because a run that is still queued has no date.
    runs.sort_by_key(|run| (run.check_suite, Reverse(run.id)));
    runs.dedup_by_key(|run| run.check_suite);
    Ok(Some(runs.into_iter().map(check_run).collect()))
}

pub fn status(
    repository: &RepositoryApi<'_>,
    commit: ObjectId,
    name: &str,
) -> Result<Option<CheckRun>> {
    let route = repository.route(&format!("commits/{commit}/status"));
    let mut statuses: Vec<CommitStatus> = repository.client.get_all(&route, Some("statuses"))?;
    // GitHub ignores case in the names of statuses.
    statuses.retain(|status| status.context.to_lowercase() == name.to_lowercase());
    let newest = statuses.into_iter().max_by_key(|status| status.id);
    Ok(newest.map(|status| CheckRun::of_status(status.id, status.state)))
}

fn check_run(run: ApiCheckRun) -> CheckRun {
    let conclusion = run.conclusion.filter(|_| run.status == "completed");
    let progress = match conclusion.as_deref() {
        None => RunProgress::Pending,
        Some("success") => RunProgress::Succeeded,
        Some("failure" | "timed_out" | "cancelled" | "action_required" | "startup_failure") => {
            RunProgress::Failed
        }
        Some(_) => RunProgress::Inconclusive,
    };
    let word = conclusion.unwrap_or(run.status);
    CheckRun {
        id: run.id,
        state: State { progress, word },
    }
}
