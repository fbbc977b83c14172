//! GitHub and GitHub Enterprise Server.

mod comment;
mod jobs;
mod project;
mod verdict;

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use super::rest::{self, Connection};
use super::{Error, Forge, Project, Result, Service};
use crate::git::Place;
use project::Repository;

const SERVICE: Service = Service {
    name: "GitHub",
    url_variable: "GITHUB_API_URL",
    token_variable: "GITHUB_TOKEN",
    media_type: "application/vnd.github+json",
    verdicts: "Check runs",
    verdict_permission: "checks: write",
    comment_permission: "pull-requests: write",
};

/// As they were given. A wrong one is an error only once it is needed.
pub struct Settings {
    pub api_url: Option<String>,
    pub server_url: Option<String>,
    pub token: Option<String>,
    /// The repository whose workflow is running.
    pub repository: Option<String>,
}

pub struct GitHub {
    settings: Settings,
    connection: OnceLock<Result<Connection>>,
}

impl GitHub {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            connection: OnceLock::new(),
        }
    }

    fn api_url(&self) -> &str {
        (self.settings.api_url.as_deref()).unwrap_or("https://api.github.com")
    }

    /// The host that the API's repositories are cloned from.
    fn server_host(&self) -> Option<String> {
        let url = match &self.settings.server_url {
            Some(server) => server.parse().ok()?,
            None => rest::root_url(self.api_url())?,
        };
        Some(match url.host_str()? {
            // A tunnel or a proxy on this machine says nothing of what is behind it.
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
        self.settings.token.is_some()
    }

    fn path_at(&self, place: &Place) -> Option<String> {
        let (_, path) = place.host_and_path()?;
        let there = Place::of_identity(&format!("{}/{path}", self.server_host()?), Path::new(""));
        (is_slug(path) && place.is_same(&there)).then(|| path.to_owned())
    }

    fn own_path(&self) -> Result<String> {
        let path = self.settings.repository.clone();
        path.filter(|path| is_slug(path))
            .ok_or_else(|| Error::Setup("GITHUB_REPOSITORY is not OWNER/NAME".to_owned()))
    }

    fn open(&self, path: &str, time: Duration) -> Result<Box<dyn Project + '_>> {
        let connect = || Connection::new(&SERVICE, self.api_url(), self.settings.token.clone());
        let connection = self.connection.get_or_init(connect).as_ref();
        Ok(Box::new(Repository {
            client: connection.map_err(Clone::clone)?.client(time),
            slug: path.to_owned(),
        }))
    }
}

/// Whether this is `owner/name`, and so safe in a route.
fn is_slug(path: &str) -> bool {
    let is_name = |part: &str| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        !matches!(part, "" | "." | "..") && part.chars().all(is_allowed)
    };
    (path.split_once('/')).is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}
