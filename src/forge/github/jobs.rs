//! Lists the attempts at a workflow's jobs on one branch, for the `tool_failures` check.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Deserialize;

use crate::forge::site::RepositoryApi;
use crate::forge::{JobQuery, Result, is_commit};
use crate::model::attempt::{Attempt, Ending};

/// At most this many runs are read. Each costs a request, and a token may have as few as 1,000 an
/// hour.
const MAX_RUNS: usize = 30;

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    head_sha: Option<String>,
    conclusion: Option<String>,
    updated_at: Option<Timestamp>,
    repository: Option<RepositoryId>,
    head_repository: Option<RepositoryId>,
}

#[derive(Deserialize, PartialEq)]
struct RepositoryId {
    id: u64,
}

#[derive(Deserialize)]
struct WorkflowJob {
    name: String,
    conclusion: Option<String>,
    run_attempt: Option<u64>,
    started_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
}

pub fn list(repository: &RepositoryApi<'_>, query: &JobQuery<'_>) -> Result<Vec<Attempt>> {
    let workflow = (query.workflow.strip_prefix(".github/workflows/")).unwrap_or(query.workflow);
    let mut dated = Vec::new();
    for run in runs(repository, workflow, query)? {
        if dated.len() as u64 >= query.window {
            break;
        }
        let route = repository.route(&format!("actions/runs/{}/jobs", run.id));
        let jobs = (repository.client).get_all(&route.query("filter", "all"), Some("jobs"))?;
        dated.extend(attempts_of(workflow, &run, jobs));
    }
    dated.sort_by_key(|(order, _)| *order);
    let mut attempts: Vec<_> = dated.into_iter().map(|(_, attempt)| attempt).collect();
    // A successful start of the workflow is listed only after a failed one. Otherwise it would only
    // take up room in the window.
    let mut has_failed_to_start = false;
    attempts.retain(|attempt| {
        let is_start = attempt.tool == workflow;
        has_failed_to_start |= is_start && attempt.ending == Ending::Failure;
        !is_start || has_failed_to_start
    });
    Ok(attempts)
}

/// The branch's newest runs, with the most recently updated first.
fn runs(
    repository: &RepositoryApi<'_>,
    workflow: &str,
    query: &JobQuery<'_>,
) -> Result<Vec<WorkflowRun>> {
    let route = (repository.route("actions/workflows").segment(workflow))
        .segment("runs")
        .query("branch", query.branch);
    let runs: Vec<WorkflowRun> =
        repository
            .client
            .get_until(&route, Some("workflow_runs"), |runs: &[WorkflowRun]| {
                of_this_branch(query, runs).filter(|is| *is).count() >= MAX_RUNS
            })?;
    let is_ours: Vec<_> = of_this_branch(query, &runs).collect();
    let ours = runs.into_iter().zip(is_ours).filter(|(_, is)| *is);
    let mut runs: Vec<_> = ours.map(|(run, _)| run).collect();
    runs.sort_by_key(|run| std::cmp::Reverse((run.updated_at, run.id)));
    runs.dedup_by_key(|run| run.id);
    runs.truncate(MAX_RUNS);
    Ok(runs)
}

/// For each run, whether it is on the target's branch. GitHub filters by name alone, so it lists a
/// fork's `main` together with ours. The target's branch is taken to be a fork's only if its commit
/// has run from that fork and not from this repository.
fn of_this_branch(query: &JobQuery<'_>, runs: &[WorkflowRun]) -> impl Iterator<Item = bool> {
    let is_home = |run: &WorkflowRun| run.head_repository == run.repository;
    let of_target = runs
        .iter()
        .filter(|run| run.head_sha.iter().any(|id| is_commit(id, query.commit)));
    let fork = of_target
        .max_by_key(|run| is_home(run))
        .filter(|run| !is_home(run));
    runs.iter().map(move |run| match fork {
        Some(fork) => run.head_repository == fork.head_repository,
        None => is_home(run),
    })
}

fn attempts_of(
    workflow: &str,
    run: &WorkflowRun,
    mut jobs: Vec<WorkflowJob>,
) -> Vec<(impl Ord + Copy + use<>, Attempt)> {
    // A workflow that cannot start, as when its file is invalid, fails with no job.
    let start = match ending_of(run.conclusion.as_deref()) {
        _ if !jobs.is_empty() => Some(Ending::Success),
        ending => ending.filter(|ending| *ending == Ending::Failure),
    };
    let start = start.map(|ending| {
        let attempt = Attempt {
            tool: workflow.to_owned(),
            ending,
            label: format!("run {}", run.id),
        };
        ((run.updated_at, run.id, 0), attempt)
    });
    // A re-run of some jobs lists the others again with their old times, so drop those duplicates.
    let mut seen = HashSet::new();
    jobs.sort_by_key(|job| job.run_attempt);
    jobs.retain(|job| {
        job.completed_at.is_none()
            || seen.insert((job.name.clone(), job.started_at, job.completed_at))
    });
    let finished = jobs.into_iter().filter_map(|job| {
        let number = job.run_attempt.unwrap_or(1);
        let attempt = Attempt {
            ending: ending_of(job.conclusion.as_deref())?,
            tool: job.name,
            label: format!("run {}, attempt {number}", run.id),
        };
        let time = job.completed_at.or(run.updated_at);
        Some(((time, run.id, number), attempt))
    });
    start.into_iter().chain(finished).collect()
}

/// How a job ended, or `None` if it is still running or was skipped.
fn ending_of(conclusion: Option<&str>) -> Option<Ending> {
    match conclusion? {
        "success" => Some(Ending::Success),
        "failure" | "timed_out" | "startup_failure" => Some(Ending::Failure),
        "skipped" => None,
        _ => Some(Ending::Inconclusive),
    }
}
