//! Implements [`Project`] with Gitea's REST API. Commit statuses take the place of check runs.

use std::cell::OnceCell;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::forge::site::RepositoryApi;
use crate::forge::{CheckRun, Error, Project, Result, VerdictPost, comment};
use crate::git::ObjectId;
use crate::model::vocabulary::{Verdict, Visibility};
use crate::report::annotation::Annotation;

/// The largest page that a server returns by default.
const PAGE_SIZE: usize = 50;

pub struct GiteaProject<'a> {
    repository: RepositoryApi<'a>,
    run_id: Option<u64>,
    run_page: OnceCell<Option<String>>,
}

#[derive(Deserialize)]
struct GiteaStatus {
    /// A later status of the commit has a higher id.
    id: u64,
    context: String,
    status: String,
}

#[derive(Deserialize)]
struct ActionRun {
    html_url: String,
}

impl<'a> GiteaProject<'a> {
    pub fn new(repository: RepositoryApi<'a>, run_id: Option<u64>) -> Self {
        Self {
            repository,
            run_id,
            run_page: OnceCell::new(),
        }
    }

    /// The URL of the job's log. The server is asked for it, because a runner may know the server
    /// only by an internal address.
    fn run_page(&self) -> Option<&str> {
        let ask = || {
            let route = self.repository.route("actions/runs").segment(self.run_id?);
            let run: ActionRun = self.repository.client.get(&route).ok()?;
            Some(run.html_url)
        };
        self.run_page.get_or_init(ask).as_deref()
    }
}

impl Project for GiteaProject<'_> {
    fn post_verdict(&self, post: &VerdictPost<'_>, _: &mut Vec<Annotation>) -> Result<()> {
        // On Forgejo `warning` fails a required check, and `skipped` is not a state.
        let state = match post.question.verdict(post.receipt) {
            Verdict::Block => "failure",
            Verdict::Pass | Verdict::Warn | Verdict::NotApplicable => "success",
        };
        let body = json!({
            "context": post.name,
            "state": state,
            "description": post.question.headline(post.receipt),
            "target_url": self.run_page().unwrap_or_default(),
        });
        let client = &self.repository.client;
        let route = self.repository.route("statuses").segment(post.commit);
        // Only the newest status of a name counts, so a second one does no harm.
        let write = || client.post::<GiteaStatus>(&route, &body).map(drop);
        client.write_once(write, || Ok(None))
    }

    fn verdict_lists_findings(&self) -> bool {
        false
    }

    fn keep_comment(&self, pull_request: u64, marker: &str, text: &str) -> Result<()> {
        comment::keep(&self.repository, pull_request, marker, text)
    }

    fn visibility(&self) -> Result<Visibility> {
        let profile = self.repository.client.get(&self.repository.route(""))?;
        super::visibility(&profile).ok_or(Error::Malformed("it lacks `private`"))
    }

    fn check_runs(&self, commit: ObjectId, name: &str) -> Result<Option<Vec<CheckRun>>> {
        let client = &self.repository.client;
        let route = self.repository.route(&format!("commits/{commit}/statuses"));
        // This sorts the oldest first, so that a status that is posted meanwhile does not move
        // others to another page.
        let route = route
            .query("sort", "highestindex")
            .query("limit", PAGE_SIZE);
        // Ask for pages by number, because the `Link` header has the server's public address, which
        // may not be the one in use.
        let statuses: Vec<GiteaStatus> = match client.get_numbered(&route) {
            Err(Error::NotFound) => {
                client.get::<IgnoredAny>(&self.repository.route(""))?;
                return Ok(None);
            }
            statuses => statuses?,
        };
        let named = statuses.into_iter().filter(|status| status.context == name);
        let newest = named.max_by_key(|status| status.id);
        let run = newest.map(|status| CheckRun::of_status(status.id, status.status));
        Ok(Some(Vec::from_iter(run)))
    }
}
