//! Implements [`Project`] with GitHub's REST API.

use serde::Deserialize;

use super::{checks, jobs, verdict};
use crate::forge::rest::ApiPath;
use crate::forge::site::RepositoryApi;
use crate::forge::{
    CheckRun, Deployed, Deployment, Error, JobQuery, Project, Release, Result, RunProgress, State,
    VerdictPost, comment, is_commit,
};
use crate::git::ObjectId;
use crate::model::attempt::Attempt;
use crate::model::vocabulary::Visibility;
use crate::report::annotation::Annotation;
use crate::support::text::count;

const MAX_NESTED_TAGS: usize = 8;

pub struct GitHubProject<'a>(pub RepositoryApi<'a>);

#[derive(Deserialize)]
struct Profile {
    private: bool,
    visibility: Option<Visibility>,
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
    object: RefTarget,
}

#[derive(Deserialize)]
struct RefTarget {
    sha: String,
    r#type: String,
}

#[derive(Deserialize)]
struct DeploymentStatus {
    id: u64,
    state: String,
}

impl Project for GitHubProject<'_> {
    fn post_verdict(&self, post: &VerdictPost<'_>, unseen: &mut Vec<Annotation>) -> Result<()> {
        verdict::post(&self.0, post, unseen)
    }

    fn keep_comment(&self, pull_request: u64, marker: &str, text: &str) -> Result<()> {
        comment::keep(&self.0, pull_request, marker, text)
    }

    fn visibility(&self) -> Result<Visibility> {
        let found: Profile = self.0.client.get(&self.0.route(""))?;
        Ok(found.visibility.unwrap_or(if found.private {
            Visibility::Private
        } else {
            Visibility::Public
        }))
    }

    fn check_runs(&self, commit: ObjectId, name: &str) -> Result<Option<Vec<CheckRun>>> {
        checks::newest_runs(&self.0, commit, name)
    }

    fn commit_status(&self, commit: ObjectId, name: &str) -> Result<Option<CheckRun>> {
        checks::status(&self.0, commit, name)
    }

    fn release(&self, tag: &str) -> Result<Option<Release>> {
        let is_wanted = |release: &ListedRelease| release.tag_name == tag;
        let found = match self
            .0
            .client
            .get(&self.0.route("releases/tags").segment(tag))
        {
            // GitHub does not find a draft by its tag, so search the list. That request also fails
            // if the token cannot see the repository.
            Err(Error::NotFound) => {
                let is_enough =
                    |seen: &[ListedRelease]| seen.len() >= 300 || seen.iter().any(is_wanted);
                (self.0.client).get_until(&self.0.route("releases"), None, is_enough)?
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
        let mut route = (tag.split('/')).fold(self.0.route("git/ref/tags"), ApiPath::segment);
        for _ in 0..MAX_NESTED_TAGS {
            let Pointer { object } = self.0.client.get(&route)?;
            if object.r#type != "tag" {
                return Ok(object.sha);
            }
            route = self.0.route("git/tags").segment(object.sha);
        }
        Err(Error::TooLarge(count(MAX_NESTED_TAGS, "nested tag")))
    }

    fn deployments(&self, environment: &str, which: Deployed) -> Result<Vec<Deployment>> {
        let route = self
            .0
            .route("deployments")
            .query("environment", environment);
        let mut found: Vec<Deployment> = match which {
            Deployed::Commit(commit) => self.0.client.get_all(&route.query("sha", commit), None)?,
            Deployed::After(id) => {
                self.0
                    .client
                    .get_until(&route, None, |seen: &[Deployment]| {
                        seen.len() >= 500 || seen.iter().any(|deployment| deployment.id == id)
                    })?
            }
        };
        found.retain(|deployment| match which {
            Deployed::Commit(commit) => is_commit(&deployment.sha, commit),
            Deployed::After(id) => deployment.id > id,
        });
        // GitHub ignores case in the names of environments.
        found.retain(|found| found.environment.to_lowercase() == environment.to_lowercase());
        Ok(found)
    }

    fn deployment_state(&self, id: u64) -> Result<State> {
        let route = self.0.route(&format!("deployments/{id}/statuses"));
        let statuses: Vec<DeploymentStatus> = self.0.client.get_all(&route, None)?;
        let newest = statuses.into_iter().max_by_key(|status| status.id);
        let word = newest.map_or_else(|| "pending".to_owned(), |status| status.state);
        let progress = match word.as_str() {
            "success" => RunProgress::Succeeded,
            "failure" | "error" | "inactive" => RunProgress::Failed,
            _ => RunProgress::Pending,
        };
        Ok(State { progress, word })
    }

    fn jobs(&self, query: &JobQuery<'_>) -> Result<Vec<Attempt>> {
        jobs::list(&self.0, query)
    }
}
