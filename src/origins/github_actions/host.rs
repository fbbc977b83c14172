//! The forge whose runner this is.

use std::sync::Arc;

use super::variable;
use crate::forge::Forge;
use crate::forge::github::{GitHub, Settings};

/// GitHub as the environment describes it, in a workflow or outside one.
pub fn forge() -> Arc<dyn Forge> {
    Arc::new(GitHub::new(Settings {
        api_url: variable("GITHUB_API_URL"),
        server_url: variable("GITHUB_SERVER_URL"),
        token: variable("GITHUB_TOKEN").or_else(|| variable("GH_TOKEN")),
        repository: variable("GITHUB_REPOSITORY"),
    }))
}
