//! `github_check`: the newest check run of a name succeeded on this commit.

use serde::Deserialize;

use super::{Inquiry, word};
use crate::checks::CheckKind;
use crate::checks::{Answer, Context};
use crate::forge::github::Error;
use crate::policy::reader::Table;
use crate::policy::suspect::Syntax;

#[derive(Deserialize)]
struct Run {
    id: u64,
    name: String,
    head_sha: String,
    status: String,
    conclusion: Option<String>,
}

/// A check run that must have succeeded for this commit.
#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct CheckRun {
    pub name: String,
}

impl CheckKind for CheckRun {
    fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["name"]);
        table.require("name", "\"test\"").map(|name| Self { name })
    }

    fn run(&self, context: &Context<'_>) -> Answer {
        context.observe(format!("GitHub check {}", self.name), |answer| {
            let github = Inquiry::begin(context)?;
            let (name, commit) = (context.expand(&self.name)?, github.short_commit());
            // `filter=latest` collapses runs only within one suite.
            let route = (github.repository.route("commits").segment(github.commit))
                .segment("check-runs")
                .query("check_name", &name)
                .query("filter", "all");
            let runs: Vec<Run> = match github.client.get_all(&route, Some("check_runs")) {
                Err(Error::Rejected { status: 422, .. }) => {
                    let message = format!("GitHub does not have the commit {commit}");
                    return Err(github.unknown(message, "push it"));
                }
                result => github.answered(result)?,
            };
            let runs = runs.into_iter();
            let own = runs.filter(|run| run.name == name && github.is_target(&run.head_sha));
            // Ids grow with time, and a run that is still queued has no date.
            let Some(run) = own.max_by_key(|run| run.id) else {
                let message = format!("GitHub has no check named {name} on {commit}");
                return Err(github.unknown(message, "run its workflow on this commit"));
            };
            answer.fact("check_run_id", run.id);
            let Some(conclusion) = run.conclusion.filter(|_| run.status == "completed") else {
                let message = format!("the check {name} on {commit} is {}", word(&run.status));
                return Err(github.unknown(message, "wait for it"));
            };
            let message = format!(
                "the check {name} on {commit} ended as {}",
                word(&conclusion)
            );
            match conclusion.as_str() {
                "success" => Ok(conclusion),
                "failure" | "timed_out" | "cancelled" | "action_required" | "startup_failure" => {
                    Err(github.failed(message, "read its log, mend it and run it again"))
                }
                _ => Err(github.unknown(message, "have it really run on this commit")),
            }
        })
    }
}
