//! A job as GitLab and its runner set it up: the refspecs, the checkout and the variables.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::support::{CLOSEOUT, Cmd, Repo, Run};

pub const DEFAULT_DEPTH: u32 = 20;
pub const FULL: u32 = 0;
pub const JOB_TOKEN: &str = "fake-job-token";

pub struct Pipeline {
    /// The project that runs it.
    project: Repo,
    commit: String,
    /// What a shallow checkout fetches beside the commit.
    own_refspec: Option<String>,
    variables: Vec<(&'static str, String)>,
}

pub struct Job {
    pub checkout: Repo,
    variables: Vec<(&'static str, String)>,
}

impl Pipeline {
    fn new(project: Repo, commit: &str, source: &str) -> Self {
        let pipeline = Self {
            project,
            commit: commit.to_owned(),
            own_refspec: None,
            variables: Vec::new(),
        };
        pipeline.with(&[
            ("GITLAB_CI", "true"),
            ("CI_PIPELINE_SOURCE", source),
            ("CI_COMMIT_SHA", commit),
            ("CI_COMMIT_BEFORE_SHA", &"0".repeat(commit.len())),
            ("CI_COMMIT_REF_PROTECTED", "false"),
            ("CI_DEFAULT_BRANCH", "main"),
            ("CI_JOB_TOKEN", JOB_TOKEN),
            ("CI_PROJECT_ID", "42"),
            ("CI_PROJECT_PATH", "acme/team/app"),
            ("CI_PROJECT_VISIBILITY", "private"),
        ])
    }

    pub fn with(mut self, variables: &[(&'static str, &str)]) -> Self {
        (self.variables).extend(
            variables
                .iter()
                .map(|(name, value)| (*name, value.to_string())),
        );
        self
    }

    pub fn branch(repo: &Repo, name: &str, source: &str) -> Self {
        repo.publish(&format!("--force origin {name}"));
        Self {
            own_refspec: Some(format!("+refs/heads/{name}:refs/remotes/origin/{name}")),
            ..Self::new(repo.origin(), &repo.id(name), source)
        }
        .with(&[("CI_COMMIT_BRANCH", name)])
    }

    pub fn push(repo: &Repo, name: &str) -> Self {
        let before = repo.origin().try_git(["rev-parse", "--verify", name]);
        let pipeline = Self::branch(repo, name, "push");
        match before.status {
            0 => pipeline.with(&[("CI_COMMIT_BEFORE_SHA", before.stdout.trim())]),
            _ => pipeline,
        }
    }

    pub fn tag(repo: &Repo, name: &str) -> Self {
        repo.publish(&format!("origin {name}"));
        Self {
            own_refspec: Some(format!("+refs/tags/{name}:refs/tags/{name}")),
            ..Self::new(repo.origin(), &repo.id(&format!("{name}^0")), "push")
        }
        .with(&[("CI_COMMIT_TAG", name)])
    }

    /// Merge request 7, from `topic` into `main`.
    pub fn detached(repo: &Repo) -> Self {
        repo.publish("--force origin topic:refs/merge-requests/7/head");
        let url = format!("file://{}", repo.sibling("origin").location());
        Self::new(repo.origin(), &repo.id("topic"), "merge_request_event").with(&[
            ("CI_MERGE_REQUEST_IID", "7"),
            ("CI_MERGE_REQUEST_EVENT_TYPE", "detached"),
            ("CI_MERGE_REQUEST_PROJECT_ID", "42"),
            ("CI_MERGE_REQUEST_PROJECT_PATH", "acme/team/app"),
            ("CI_MERGE_REQUEST_PROJECT_URL", &url),
            ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "42"),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "topic"),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", ""),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", ""),
        ])
    }

    /// A pipeline of this `kind` for what `git merge` with these options makes of `onto`.
    pub fn merged(repo: &Repo, kind: &str, onto: &str, options: &str) -> Self {
        repo.git(format!("switch --detach {onto}"));
        repo.git(format!("merge --no-commit {options} topic"));
        let commit = repo.commit("Merge branch 'topic' into 'main'");
        repo.publish("--force origin HEAD:refs/merge-requests/7/merge");
        repo.git("switch topic");
        let pipeline = Self::detached(repo).with(&[
            ("CI_COMMIT_SHA", &commit),
            ("CI_MERGE_REQUEST_EVENT_TYPE", kind),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", &repo.id("topic")),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", &repo.id(onto)),
        ]);
        Self { commit, ..pipeline }
    }

    /// It runs in a fork, whose owner has moved the fork's `main` to `topic`.
    pub fn in_fork(repo: &Repo) -> Self {
        let project = repo.add_remote("fork");
        repo.publish("fork topic topic:main");
        Self {
            project,
            ..Self::detached(repo)
        }
        .with(&[
            ("CI_PROJECT_ID", "99"),
            ("CI_PROJECT_PATH", "someone/app"),
            ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "99"),
        ])
    }

    pub fn job(&self, depth: u32) -> Job {
        static JOBS: AtomicU64 = AtomicU64::new(1);
        let name = format!("job-{}", JOBS.fetch_add(1, Ordering::Relaxed));
        self.project.git(format!("init --template= ../{name}"));
        let checkout = self.project.sibling(&name);
        checkout.git(format!(
            "remote add origin file://{}",
            self.project.location()
        ));
        self.job_in(checkout, depth)
    }

    /// A runner keeps its folder from one job to the next.
    pub fn job_in(&self, checkout: Repo, depth: u32) -> Job {
        let kept = format!("refs/pipelines/{}", &self.commit[..8]);
        self.project.git(["update-ref", &kept, &self.commit]);
        let rest = match depth {
            FULL => "+refs/heads/*:refs/remotes/origin/* +refs/tags/*:refs/tags/*".to_owned(),
            _ => format!(
                "{} --depth {depth}",
                self.own_refspec.as_deref().unwrap_or("")
            ),
        };
        checkout.git(format!(
            "fetch origin +{kept}:{kept} {rest} --prune --quiet"
        ));
        checkout.git(format!("checkout -f -q {}", self.commit));
        let mut variables = self.variables.clone();
        variables.extend((depth != DEFAULT_DEPTH).then(|| ("GIT_DEPTH", depth.to_string())));
        Job {
            checkout,
            variables,
        }
    }
}

impl Job {
    pub fn command(&self, program: &str) -> Cmd {
        let command = self.checkout.command(program);
        (self.variables.iter()).fold(command, |command, (name, value)| command.env(name, value))
    }

    #[track_caller]
    pub fn ci(&self, flags: &str) -> Run {
        self.command(CLOSEOUT)
            .args("ci --format json")
            .args(flags)
            .run()
    }
}
