//! The source `workflow`: each job is a tool, and each attempt at it a result.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Deserialize;

use super::{Attempt, Ending, History};
use crate::checks::{Context, Draft, Stop};
use crate::forge::github::{Client, Error, Slug};
use crate::model::codes::Code;

/// Each run costs a request, out of as few as 1,000 an hour.
const MAX_RUNS: usize = 30;

#[derive(Deserialize)]
struct Run {
    id: u64,
    head_sha: Option<String>,
    conclusion: Option<String>,
    updated_at: Option<Timestamp>,
    repository: Option<Repository>,
    head_repository: Option<Repository>,
}

#[derive(Deserialize, PartialEq)]
struct Repository {
    id: u64,
}

#[derive(Deserialize)]
struct Job {
    name: String,
    conclusion: Option<String>,
    run_attempt: Option<u64>,
    started_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
}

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
    let query = Query {
        slug: crate::checks::github::repository_of(context)?,
        workflow: workflow
            .strip_prefix(".github/workflows/")
            .unwrap_or(workflow),
        branch,
        commit: revision.commit.to_string(),
    };
    let attempts = Client::from_env(context.check.timeout.0)
        .and_then(|client| query.attempts(&client, window))
        .map_err(|error| {
            let message = format!("the jobs of {workflow} are not known: {error}");
            let next = match error {
                Error::NotFound => format!("check the file name, or {}", error.next_step()),
                _ => error.next_step().to_owned(),
            };
            missing(message, &next)
        })?;
    if attempts.iter().all(|a| a.ending == Ending::Excused) {
        let message = format!("{workflow} has finished no job on {branch}");
        return Err(missing(message, "push the branch, and let the workflow finish").into());
    }
    Ok(History {
        title: format!("In {workflow} on {branch}"),
        attempts,
    })
}

struct Query<'a> {
    slug: Slug,
    workflow: &'a str,
    branch: &'a str,
    commit: String,
}

impl Query<'_> {
    /// Oldest first.
    fn attempts(&self, client: &Client, window: u64) -> Result<Vec<Attempt>, Error> {
        let mut dated = Vec::new();
        for run in self.runs(client)? {
            if dated.len() as u64 >= window {
                break;
            }
            let route = (self.slug.route("actions/runs").segment(run.id))
                .segment("jobs")
                .query("filter", "all");
            let jobs = client.get_all(&route, Some("jobs"))?;
            dated.extend(self.attempts_of(&run, jobs));
        }
        dated.sort_by_key(|(order, _)| *order);
        let mut attempts: Vec<_> = dated.into_iter().map(|(_, attempt)| attempt).collect();
        // That the workflow starts is worth a place in the window only after it did not.
        let mut has_failed_to_start = false;
        attempts.retain(|attempt| {
            let is_start = attempt.tool == self.workflow;
            has_failed_to_start |= is_start && attempt.ending == Ending::Failure;
            !is_start || has_failed_to_start
        });
        Ok(attempts)
    }

    /// The newest runs, the last to be active first.
    fn runs(&self, client: &Client) -> Result<Vec<Run>, Error> {
        let route = (self.slug.route("actions/workflows").segment(self.workflow))
            .segment("runs")
            .query("branch", self.branch);
        let runs: Vec<Run> =
            client.get_until(&route, Some("workflow_runs"), |runs: &[Run]| {
                self.of_this_branch(runs).filter(|is| *is).count() >= MAX_RUNS
            })?;
        let is_ours: Vec<_> = self.of_this_branch(&runs).collect();
        let ours = runs.into_iter().zip(is_ours).filter(|(_, is)| *is);
        let mut runs: Vec<_> = ours.map(|(run, _)| run).collect();
        runs.sort_by_key(|run| std::cmp::Reverse((run.updated_at, run.id)));
        runs.dedup_by_key(|run| run.id);
        runs.truncate(MAX_RUNS);
        Ok(runs)
    }

    /// GitHub selects by name alone, so a fork's `main` is listed with ours. The branch is a fork's
    /// only if the target has run from there and not from here.
    fn of_this_branch(&self, runs: &[Run]) -> impl Iterator<Item = bool> {
        let is_home = |run: &Run| run.head_repository == run.repository;
        let of_target = runs
            .iter()
            .filter(|run| run.head_sha.as_ref() == Some(&self.commit));
        let fork = of_target
            .max_by_key(|run| is_home(run))
            .filter(|run| !is_home(run));
        runs.iter().map(move |run| match fork {
            Some(fork) => run.head_repository == fork.head_repository,
            None => is_home(run),
        })
    }

    fn attempts_of(
        &self,
        run: &Run,
        mut jobs: Vec<Job>,
    ) -> Vec<(impl Ord + Copy + use<>, Attempt)> {
        // A workflow that cannot start, as when its file is invalid, fails with no job.
        let start = match ending_of(run.conclusion.as_deref()) {
            _ if !jobs.is_empty() => Some(Ending::Success),
            ending => ending.filter(|ending| *ending == Ending::Failure),
        };
        let start = start.map(|ending| {
            let attempt = Attempt {
                tool: self.workflow.to_owned(),
                ending,
                label: format!("run {}", run.id),
            };
            ((run.updated_at, run.id, 0), attempt)
        });
        // A re-run of some jobs lists the others again, with their old times.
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
}

/// None for what is still running, or never ran.
fn ending_of(conclusion: Option<&str>) -> Option<Ending> {
    match conclusion? {
        "success" => Some(Ending::Success),
        "failure" | "timed_out" | "startup_failure" => Some(Ending::Failure),
        "skipped" => None,
        _ => Some(Ending::Excused),
    }
}
