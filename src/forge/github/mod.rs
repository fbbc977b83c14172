//! The adapter for GitHub and GitHub Enterprise Server.

mod checks;
mod jobs;
mod project;
mod verdict;

use std::time::Duration;

use super::site::{self, Settings, Site};
use super::{Forge, Project, Result, Service, rest};
use crate::git::RemoteAddress;

const SERVICE: Service = Service {
    name: "GitHub",
    url_variable: "GITHUB_API_URL",
    token_variable: "GITHUB_TOKEN",
    media_type: "application/vnd.github+json",
    verdicts: "Check runs",
    verdict_permission: "checks: write",
    comment_permission: "pull-requests: write",
};

pub struct GitHub(Site);

impl GitHub {
    pub fn new(settings: Settings) -> Self {
        Self(Site::new(&SERVICE, settings))
    }

    fn api_url(&self) -> &str {
        (self.0.settings.api_url.as_deref()).unwrap_or("https://api.github.com")
    }

    /// The host that the API's repositories are cloned from.
    fn server_host(&self) -> Option<String> {
        let url = match &self.0.settings.server_url {
            Some(server) => server.parse().ok()?,
            None => rest::root_url(self.api_url())?,
        };
        Some(match url.host_str()? {
            // A loopback address is a tunnel or a proxy, and does not reveal the real host, so
            // assume github.com.
            "localhost" | "127.0.0.1" | "[::1]" => "github.com".to_owned(),
            host => host.strip_prefix("api.").unwrap_or(host).to_owned(),
        })
    }
}

impl Forge for GitHub {
    fn service(&self) -> &'static Service {
        &SERVICE
    }

    fn has_token(&self) -> bool {
        self.0.settings.token.is_some()
    }

    fn path_at(&self, place: &RemoteAddress) -> Option<String> {
        site::slug_at(place, &self.server_host()?, "")
    }

    fn own_path(&self) -> Result<String> {
        self.0.own_path()
    }

    fn open(&self, path: &str, time: Duration) -> Result<Box<dyn Project + '_>> {
        let repository = self.0.open(self.api_url(), path, time)?;
        Ok(Box::new(project::GitHubProject(repository)))
    }
}
