//! The product's questions, as GitHub's routes and answers.

use serde::Deserialize;

use super::{comment, jobs, verdict};
use crate::forge::rest::{Client, Route};
use crate::forge::{
    CheckRun, Deployed, Deployment, Error, JobQuery, Progress, Project, Release, Result, State,
    VerdictPost, is_commit,
};
use crate::git::ObjectId;
use crate::model::attempt::Attempt;
use crate::model::vocabulary::Visibility;
use crate::report::github::Annotation;
use crate::support::text::count;

const MAX_NESTED_TAGS: usize = 8;

pub struct Repository<'a> {
    pub client: Client<'a>,
    pub slug: String,
}

#[derive(Deserialize)]
struct Profile {
    private: bool,
    visibility: Option<Visibility>,
}

#[derive(Deserialize)]
struct ListedRun {
    id: u64,
    name: String,
    head_sha: String,
    status: String,
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct ListedRelease {
    tag_name: String,
    draft: bool,
    #[serde(default)]
    prerelease: bool,
    assets: Vec<Asset>,
}

#[derive(Deserialize)]
struct Asset {
    name: String,
    state: String,
}

/// A ref or an annotated tag.
#[derive(Deserialize)]
struct Pointer {
    object: Object,
}

#[derive(Deserialize)]
struct Object {
    sha: String,
    r#type: String,
}

#[derive(Deserialize)]
struct Status {
    id: u64,
    state: String,
}

impl Repository<'_> {
    /// `path` must hold no user's text: see [`Route::segment`].
    pub fn route(&self, path: &str) -> Route {
        Route::new(format!("repos/{}/{path}", self.slug).trim_end_matches('/'))
    }

    pub fn check_runs_route(&self, commit: ObjectId, name: &str) -> Route {
        let route = self.route(&format!("commits/{commit}/check-runs"));
        // `filter=latest` collapses runs only within one suite.
        route.query("check_name", name).query("filter", "all")
    }
}

impl Project for Repository<'_> {
    fn post_verdict(&self, post: &VerdictPost<'_>, unseen: &mut Vec<Annotation>) -> Result<()> {
        verdict::post(self, post, unseen)
    }

    fn keep_comment(&self, pull_request: u64, marker: &str, text: &str) -> Result<()> {
        comment::keep(self, pull_request, marker, text)
    }

    fn visibility(&self) -> Result<Visibility> {
        let found: Profile = self.client.get(&self.route(""))?;
        Ok(found.visibility.unwrap_or(match found.private {
            true => Visibility::Private,
            false => Visibility::Public,
        }))
    }

    fn check_runs(&self, commit: ObjectId, name: &str) -> Result<Option<Vec<CheckRun>>> {
        let route = self.check_runs_route(commit, name);
        let mut runs: Vec<ListedRun> = match self.client.get_all(&route, Some("check_runs")) {
            Err(Error::Rejected(422, _)) => return Ok(None),
            runs => runs?,
        };
        runs.retain(|run| run.name == name && is_commit(&run.head_sha, commit));
        Ok(Some(runs.into_iter().map(check_run).collect()))
    }

    fn release(&self, tag: &str) -> Result<Option<Release>> {
        let is_wanted = |release: &ListedRelease| release.tag_name == tag;
        let found = match self.client.get(&self.route("releases/tags").segment(tag)) {
            // A draft is never found by its tag. The list also tells a repository that is out of sight.
            Err(Error::NotFound) => {
                let is_enough =
                    |seen: &[ListedRelease]| seen.len() >= 300 || seen.iter().any(is_wanted);
                (self.client).get_until(&self.route("releases"), None, is_enough)?
            }
            release => vec![release?],
        };
        Ok(found.into_iter().find(is_wanted).map(|release| {
            let uploaded = release.assets.into_iter().filter(|a| a.state == "uploaded");
            Release {
                is_draft: release.draft,
                is_prerelease: release.prerelease,
                assets: uploaded.map(|asset| asset.name).collect(),
            }
        }))
    }

    fn tagged_commit(&self, tag: &str) -> Result<String> {
        let mut route = (tag.split('/')).fold(self.route("git/ref/tags"), Route::segment);
        for _ in 0..MAX_NESTED_TAGS {
            let Pointer { object } = self.client.get(&route)?;
            if object.r#type != "tag" {
                return Ok(object.sha);
            }
            route = self.route("git/tags").segment(object.sha);
        }
        Err(Error::TooLarge(count(MAX_NESTED_TAGS, "nested tag")))
    }

    fn deployments(&self, environment: &str, which: Deployed) -> Result<Vec<Deployment>> {
        let route = self.route("deployments").query("environment", environment);
        let mut found: Vec<Deployment> = match which {
            Deployed::Commit(commit) => self.client.get_all(&route.query("sha", commit), None)?,
            Deployed::After(id) => {
                self.client.get_until(&route, None, |seen: &[Deployment]| {
                    seen.len() >= 500 || seen.iter().any(|deployment| deployment.id == id)
                })?
            }
        };
        found.retain(|deployment| match which {
            Deployed::Commit(commit) => is_commit(&deployment.sha, commit),
            Deployed::After(id) => deployment.id > id,
        });
        // Environments' names ignore case.
        found.retain(|found| found.environment.to_lowercase() == environment.to_lowercase());
        Ok(found)
    }

    fn deployment_state(&self, id: u64) -> Result<State> {
        let route = self.route(&format!("deployments/{id}/statuses"));
        let statuses: Vec<Status> = self.client.get_all(&route, None)?;
        let newest = statuses.into_iter().max_by_key(|status| status.id);
        let word = newest.map_or_else(|| "pending".to_owned(), |status| status.state);
        let progress = match word.as_str() {
            "success" => Progress::Succeeded,
            "failure" | "error" | "inactive" => Progress::Failed,
            _ => Progress::Pending,
        };
        Ok(State { progress, word })
    }

    fn jobs(&self, query: &JobQuery<'_>) -> Result<Vec<Attempt>> {
        jobs::list(self, query)
    }
}

fn check_run(run: ListedRun) -> CheckRun {
    let conclusion = run.conclusion.filter(|_| run.status == "completed");
    let progress = match conclusion.as_deref() {
        None => Progress::Pending,
        Some("success") => Progress::Succeeded,
        Some("failure" | "timed_out" | "cancelled" | "action_required" | "startup_failure") => {
            Progress::Failed
        }
        Some(_) => Progress::Inconclusive,
    };
    let word = conclusion.unwrap_or(run.status);
    CheckRun {
        id: run.id,
        state: State { progress, word },
    }
}
