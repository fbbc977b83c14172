//! Detects which forge the runner belongs to. The runners of Gitea and Forgejo set GitHub's
//! variables too, so those variables alone do not mean GitHub.

use std::sync::Arc;

use super::variable;
use crate::forge::gitea::{self, Gitea};
use crate::forge::github::GitHub;
use crate::forge::{Forge, Service, Settings};

/// Creates a client for the forge that the environment variables describe. This also works outside
/// a workflow.
pub fn forge() -> Arc<dyn Forge> {
    let settings = |tokens: &[&str]| Settings {
        api_url: variable("GITHUB_API_URL"),
        server_url: variable("GITHUB_SERVER_URL"),
        token: tokens.iter().find_map(|name| variable(name)),
        repository: variable("GITHUB_REPOSITORY"),
    };
    match gitea_service() {
        Some(service) => {
            let settings = settings(&["GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN"]);
            let run_id = variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok());
            Arc::new(Gitea::new(service, settings, run_id))
        }
        None => Arc::new(GitHub::new(settings(&["GITHUB_TOKEN", "GH_TOKEN"]))),
    }
}

fn gitea_service() -> Option<&'static Service> {
    let is_on = |name| variable(name).is_some_and(|value| value == "true");
    let is_its_api = |url: String| url.trim_end_matches('/').ends_with(gitea::API_PATH);
    // Forgejo's runner sets `GITEA_ACTIONS` as well, so Forgejo has to be tested for first.
    if is_on("FORGEJO_ACTIONS") {
        Some(&gitea::FORGEJO)
    } else if is_on("GITEA_ACTIONS") || variable("GITHUB_API_URL").is_some_and(is_its_api) {
        Some(&gitea::GITEA)
    } else {
        None
    }
}
