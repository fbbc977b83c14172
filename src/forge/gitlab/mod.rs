//! The adapter for GitLab. There a job's own status is the verdict, so only a note on the merge
//! request is posted.

mod notes;

use std::sync::OnceLock;
use std::time::Duration;

use super::rest::Connection;
use super::{Error, Forge, Project, Result, Service};
use crate::git::RemoteAddress;

const SERVICE: Service = Service {
    name: "GitLab",
    url_variable: "CI_API_V4_URL",
    token_variable: "GITLAB_TOKEN",
    media_type: "application/json",
    verdicts: "Verdicts",
    verdict_permission: "scope: api",
    comment_permission: "scope: api",
};

/// The settings as they were given. An invalid one causes an error only when it is needed.
pub struct Settings {
    pub api_url: Option<String>,
    pub token: Option<String>,
    /// The CI job's own token. It is never sent, and is only used to notice that `token` was set to
    /// it.
    pub job_token: Option<String>,
    /// The id of the project that has the merge request, or else the pipeline.
    pub project: Option<String>,
}

pub struct GitLab {
    settings: Settings,
    connection: OnceLock<Result<Connection>>,
}

impl GitLab {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            connection: OnceLock::new(),
        }
    }

    fn connect(&self) -> Result<Connection> {
        let Settings {
            api_url,
            token,
            job_token,
            ..
        } = &self.settings;
        if token.is_some() && token == job_token {
            let message = "GITLAB_TOKEN is the job's own token, which cannot write notes; \
                           set it to an access token with the scope `api`";
            return Err(Error::Setup(message.to_owned()));
        }
        // The URL has no default, because that could send another server's token to gitlab.com.
        Connection::new(
            &SERVICE,
            api_url.as_deref().unwrap_or_default(),
            token.clone(),
        )
    }
}

impl Forge for GitLab {
    fn service(&self) -> &'static Service {
        &SERVICE
    }

    fn has_token(&self) -> bool {
        self.settings.token.is_some()
    }

    /// Always returns `None`, because only the pipeline's own project is ever opened.
    fn path_at(&self, _place: &RemoteAddress) -> Option<String> {
        None
    }

    fn own_path(&self) -> Result<String> {
        let id = self.settings.project.clone();
        id.filter(|id| id.parse::<u64>().is_ok())
            .ok_or_else(|| Error::Setup("the project's id is not a number".to_owned()))
    }

    fn open(&self, path: &str, time: Duration) -> Result<Box<dyn Project + '_>> {
        let connection = self.connection.get_or_init(|| self.connect()).as_ref();
        Ok(Box::new(notes::GitLabProject {
            client: connection.map_err(Clone::clone)?.client(time),
            project: path.to_owned(),
        }))
    }
}
