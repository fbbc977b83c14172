//! The adapter for Gitea, and for Forgejo, which has the same API.

mod project;

use std::time::Duration;

use serde_json::Value;

use super::site::{self, Settings, Site};
use super::{Error, Forge, Project, Result, Service, rest};
use crate::git::RemoteAddress;
use crate::model::vocabulary::Visibility;

/// The end of the URL of Gitea's API. GitHub's URL never ends like this.
pub const API_PATH: &str = "/api/v1";

pub const GITEA: Service = Service {
    name: "Gitea",
    url_variable: "GITHUB_API_URL",
    token_variable: "GITEA_TOKEN",
    media_type: "application/json",
    verdicts: "Commit statuses",
    verdict_permission: "write:repository",
    comment_permission: "write:issue",
};

pub const FORGEJO: Service = Service {
    name: "Forgejo",
    ..GITEA
};

pub struct Gitea {
    site: Site,
    /// The id of the workflow run that closeout is running in.
    run_id: Option<u64>,
}

impl Gitea {
    pub fn new(service: &'static Service, settings: Settings, run_id: Option<u64>) -> Self {
        let site = Site::new(service, settings);
        Self { site, run_id }
    }

    fn api_url(&self) -> Result<&str> {
        let unset = || Error::Setup("GITHUB_API_URL is not set".to_owned());
        self.site.settings.api_url.as_deref().ok_or_else(unset)
    }
}

impl Forge for Gitea {
    fn service(&self) -> &'static Service {
        self.site.service
    }

    fn has_token(&self) -> bool {
        self.site.settings.token.is_some()
    }

    fn path_at(&self, place: &RemoteAddress) -> Option<String> {
        let root = rest::root_url(self.api_url().ok()?)?;
        // A server may be installed under a subpath, which its SSH URLs leave out.
        let folder = root.path().trim_matches('/').to_lowercase();
        let folder = folder.trim_end_matches(API_PATH.trim_start_matches('/'));
        site::slug_at(place, root.host_str()?, folder)
    }

    fn own_path(&self) -> Result<String> {
        self.site.own_path()
    }

    fn open(&self, path: &str, time: Duration) -> Result<Box<dyn Project + '_>> {
        let repository = self.site.open(self.api_url()?, path, time)?;
        Ok(Box::new(project::GiteaProject::new(
            repository,
            self.run_id,
        )))
    }
}

/// The visibility of a repository, from its JSON in an event or an API response. A repository that
/// is not private is still hidden from the public if its owner is.
pub fn visibility(repository: &Value) -> Option<Visibility> {
    let owner = repository["owner"]["visibility"].as_str();
    Some(match (repository["private"].as_bool()?, owner) {
        (true, _) => Visibility::Private,
        (false, Some("limited" | "private")) => Visibility::Internal,
        (false, _) => Visibility::Public,
    })
}
