//! `github_deployment`: this commit was deployed to an environment, and nothing has replaced it.

use serde::Deserialize;

use super::{Inquiry, short, word};
use crate::checks::CheckKind;
use crate::checks::{Answer, Context, Stop};
use crate::policy::reader::Table;
use crate::policy::suspect::Syntax;

/// Each one costs a request.
const MAX_LATER_DEPLOYMENTS: usize = 20;

#[derive(Deserialize)]
struct ListedDeployment {
    id: u64,
    sha: String,
    environment: String,
    task: Option<String>,
}

#[derive(Deserialize)]
struct Status {
    id: u64,
    state: String,
}

/// A successful deployment of this commit.
#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct Deployment {
    pub environment: String,
}

impl CheckKind for Deployment {
    fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["environment"]);
        table
            .require("environment", "\"production\"")
            .map(|environment| Self { environment })
    }

    fn run(&self, context: &Context<'_>) -> Answer {
        let source = format!("GitHub deployment to {}", self.environment);
        context.observe(source, |answer| {
            let github = Inquiry::begin(context)?;
            let environment = context.expand(&self.environment)?;
            let subject = format!("{} to {environment}", github.short_commit());
            let route = (github.repository.route("deployments")).query("environment", &environment);
            // Environments' names ignore case.
            let is_there =
                |d: &ListedDeployment| d.environment.to_lowercase() == environment.to_lowercase();

            let of_commit = route.clone().query("sha", github.commit);
            let all: Vec<ListedDeployment> =
                github.answered(github.client.get_all(&of_commit, None))?;
            let own = all
                .iter()
                .filter(|d| is_there(d) && github.is_target(&d.sha));
            let Some(own) = own.max_by_key(|deployment| deployment.id) else {
                let message = format!("GitHub has no deployment of {subject}");
                return Err(github.unknown(message, "deploy this commit"));
            };
            answer.fact("deployment_id", own.id);
            let state = state_of(&github, own)?;
            let message = format!("the deployment of {subject} has the state {}", word(&state));
            match state.as_str() {
                "success" => {}
                "failure" | "error" | "inactive" => {
                    return Err(github.failed(message, "deploy this commit again"));
                }
                _ => return Err(github.unknown(message, "wait for it")),
            }

            // In a production environment, GitHub leaves a replaced deployment marked as a success.
            let reaches_own = |seen: &[ListedDeployment]| seen.iter().any(|d| d.id == own.id);
            let is_enough = |seen: &[ListedDeployment]| reaches_own(seen) || seen.len() >= 500;
            let mut later = github.answered(github.client.get_until(&route, None, is_enough))?;
            later.retain(|d| is_there(d) && d.id > own.id && d.task == own.task);
            later.sort_by_key(|deployment| std::cmp::Reverse(deployment.id));
            for other in later.iter().take(MAX_LATER_DEPLOYMENTS) {
                if !github.is_target(&other.sha) && state_of(&github, other)? == "success" {
                    let other = short(&other.sha);
                    let message =
                        format!("the deployment of {subject} was replaced by one of {other}");
                    return Err(github.failed(message, "deploy this commit again"));
                }
            }
            if later.len() > MAX_LATER_DEPLOYMENTS {
                let message =
                    format!("too many deployments have followed that of {subject} to tell");
                return Err(github.unknown(message, "deploy this commit again"));
            }
            Ok(state)
        })
    }
}

fn state_of(github: &Inquiry<'_>, deployment: &ListedDeployment) -> Stop<String> {
    let route = (github
        .repository
        .route("deployments")
        .segment(deployment.id))
    .segment("statuses");
    let statuses: Vec<Status> = github.answered(github.client.get_all(&route, None))?;
    let newest = statuses.into_iter().max_by_key(|status| status.id);
    Ok(newest.map_or_else(|| "pending".to_owned(), |status| status.state))
}
