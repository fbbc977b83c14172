//! What GitHub and Gitea share: a runner's settings, and repositories under `repos/OWNER/NAME`.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use super::rest::{ApiPath, Client, Connection};
use super::{Error, Result, Service};
use crate::git::RemoteAddress;

/// The settings as they were given. An invalid one causes an error only when it is needed.
pub struct Settings {
    pub api_url: Option<String>,
    pub server_url: Option<String>,
    pub token: Option<String>,
    /// The repository whose workflow is running.
    pub repository: Option<String>,
}

pub struct Site {
    pub service: &'static Service,
    pub settings: Settings,
    connection: OnceLock<Result<Connection>>,
}

pub struct RepositoryApi<'a> {
    pub client: Client<'a>,
    slug: String,
}

impl Site {
    pub fn new(service: &'static Service, settings: Settings) -> Self {
        Self {
            service,
            settings,
            connection: OnceLock::new(),
        }
    }

    pub fn own_path(&self) -> Result<String> {
        let path = self.settings.repository.clone();
        path.filter(|path| is_slug(path))
            .ok_or_else(|| Error::Setup("GITHUB_REPOSITORY is not OWNER/NAME".to_owned()))
    }

    pub fn open(&self, api_url: &str, path: &str, time: Duration) -> Result<RepositoryApi<'_>> {
        let connect = || Connection::new(self.service, api_url, self.settings.token.clone());
        let connection = self.connection.get_or_init(connect).as_ref();
        Ok(RepositoryApi {
            client: connection.map_err(Clone::clone)?.client(time),
            slug: path.to_owned(),
        })
    }
}

impl RepositoryApi<'_> {
    /// The API path of something in this repository. `path` is not escaped, so add any user's text
    /// with [`ApiPath::segment`].
    pub fn route(&self, path: &str) -> ApiPath {
        ApiPath::new(format!("repos/{}/{path}", self.slug).trim_end_matches('/'))
    }
}

/// The `owner/name` of the repository at `place`, if it is on this host. A leading `folder` in its
/// path is ignored.
pub fn slug_at(place: &RemoteAddress, host: &str, folder: &str) -> Option<String> {
    let (_, path) = place.host_and_path()?;
    let there = RemoteAddress::of_identity(&format!("{host}/{path}"), Path::new(""));
    let below = path.strip_prefix(folder).filter(|rest| is_slug(rest));
    let slug = below.unwrap_or(path);
    (is_slug(slug) && place.is_same(&there)).then(|| slug.to_owned())
}

/// Whether this has the form `owner/name`, and so needs no escaping in an API path.
fn is_slug(path: &str) -> bool {
    let is_name = |part: &str| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        !matches!(part, "" | "." | "..") && part.chars().all(is_allowed)
    };
    (path.split_once('/')).is_some_and(|(owner, name)| is_name(owner) && is_name(name))
}
