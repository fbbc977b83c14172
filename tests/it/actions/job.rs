//! A job on a runner: an event, a checkout as actions/checkout leaves it, and the runner's files.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::fake::{GitHub, REPOSITORY};
use crate::support::{CLOSEOUT, Cmd, Repo, Run};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// The default: one commit, and no other ref.
    One,
    /// `fetch-depth: 0`.
    Full,
}

pub struct Job {
    pub checkout: Repo,
    /// `RUNNER_TEMP`, which also holds the event and the runner's files.
    pub temp: Repo,
    pub variables: Vec<(&'static str, String)>,
}

/// Opens pull request 7 from the current branch into `main`, with its test merge.
/// Returns the payload and that merge.
pub fn open_pull_request(repo: &Repo) -> (Value, String) {
    repo.publish("--force origin HEAD:refs/pull/7/head");
    let origin = repo.origin();
    let (head, base) = (repo.id("HEAD"), origin.id("main"));
    let tree = origin.git(["merge-tree", "--write-tree", &base, &head]);
    let merge = origin.git([
        "commit-tree",
        &tree,
        "-p",
        &base,
        "-p",
        &head,
        "-m",
        "Merge",
    ]);
    origin.git(["update-ref", "refs/pull/7/merge", &merge]);
    let payload = json!({"pull_request": {
        "number": 7,
        "head": {"sha": head, "ref": repo.git("branch --show-current")},
        "base": {"sha": repo.git("merge-base HEAD origin/main"), "ref": "main"},
    }});
    (payload, merge)
}

impl Job {
    pub fn pull_request(repo: &Repo, depth: Depth) -> Self {
        let (payload, merge) = open_pull_request(repo);
        Self::new(
            repo,
            "pull_request",
            payload,
            ("refs/pull/7/merge", &merge),
            depth,
        )
    }

    /// Pushes `reference` and runs on that event.
    pub fn push(repo: &Repo, reference: &str, depth: Depth) -> Self {
        let origin = repo.origin();
        let before = if origin.has_ref(reference) {
            origin.id(reference)
        } else {
            "0".repeat(40)
        };
        repo.publish(&format!("--force origin {reference}"));
        let commit = repo.id(&format!("{reference}^{{commit}}"));
        let payload = json!({
            "ref": reference, "before": before, "after": repo.id(reference),
            "head_commit": {"id": commit},
        });
        Self::new(repo, "push", payload, (reference, &commit), depth)
    }

    /// `at` is `GITHUB_REF` and `GITHUB_SHA`.
    pub fn new(
        repo: &Repo,
        event: &str,
        mut payload: Value,
        at: (&str, &str),
        depth: Depth,
    ) -> Self {
        static JOBS: AtomicUsize = AtomicUsize::new(0);
        let name = format!("job-{}", JOBS.fetch_add(1, Ordering::Relaxed));
        let (checkout, temp) = (repo.sibling(&name), repo.sibling(&format!("{name}-temp")));
        let (reference, commit) = at;
        repo.git(["init", "--template=", checkout.location()]);
        checkout.git(format!(
            "remote add origin file://{}",
            repo.origin().location()
        ));
        let local = reference
            .replace("refs/pull/", "refs/remotes/pull/")
            .replace("refs/heads/", "refs/remotes/origin/");
        checkout.git(match depth {
            Depth::One => format!("fetch --no-tags --depth=1 origin +{commit}:{local}"),
            Depth::Full => format!(
                "fetch origin +refs/heads/*:refs/remotes/origin/* +refs/tags/*:refs/tags/* {}",
                if reference.starts_with("refs/pull/") {
                    format!("+{commit}:{local}")
                } else {
                    String::new()
                }
            ),
        });
        match reference.strip_prefix("refs/heads/") {
            Some(branch) => checkout.git(["checkout", "-B", branch, &local]),
            None => checkout.git(["checkout", "--detach", commit]),
        };
        payload["repository"] =
            json!({"default_branch": "main", "private": false, "visibility": "public"});
        temp.write("event.json", payload.to_string());
        let file = |name: &str| format!("{}/{name}", temp.location());
        let variables = vec![
            ("GITHUB_ACTIONS", "true".to_owned()),
            ("GITHUB_EVENT_NAME", event.to_owned()),
            ("GITHUB_EVENT_PATH", file("event.json")),
            ("GITHUB_REF", reference.to_owned()),
            ("GITHUB_SHA", commit.to_owned()),
            ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
            ("GITHUB_OUTPUT", file("output")),
            ("GITHUB_PATH", file("path")),
            ("GITHUB_STEP_SUMMARY", file("summary")),
            ("RUNNER_TEMP", temp.location().to_owned()),
        ];
        Self {
            checkout,
            temp,
            variables,
        }
    }

    /// A step, which starts with empty files.
    pub fn step(&self, program: &str) -> Cmd {
        self.temp.write("output", "");
        self.temp.write("summary", "");
        let variables = self.variables.iter();
        variables.fold(self.checkout.command(program), |step, (name, value)| {
            step.env(name, value)
        })
    }

    /// `closeout ci` with no token, as its log shows it.
    #[track_caller]
    pub fn log(&self, args: &str) -> Run {
        self.step(CLOSEOUT).args("ci").args(args).run()
    }

    /// `closeout ci` with no token, with a receipt.
    #[track_caller]
    pub fn ci(&self, args: &str) -> Run {
        self.log(&format!("--format json {args}"))
    }

    /// `closeout` with a token.
    #[track_caller]
    pub fn with(&self, github: &GitHub, args: &str) -> Run {
        github.connect(self.step(CLOSEOUT)).args(args).run()
    }

    pub fn summary(&self) -> String {
        self.temp.read("summary")
    }

    pub fn outputs(&self) -> BTreeMap<String, String> {
        let text = self.temp.read("output");
        let pairs = text.lines().map(|line| line.split_once('=').unwrap());
        pairs.map(|(k, v)| (k.to_owned(), v.to_owned())).collect()
    }

    pub fn saved_receipt(&self) -> Value {
        serde_json::from_slice(&fs::read(&self.outputs()["receipt"]).unwrap()).unwrap()
    }
}

/// A workflow command, as the runner reads it.
#[derive(Debug)]
pub struct Command {
    pub name: String,
    pub properties: BTreeMap<String, String>,
    pub message: String,
}

impl Command {
    pub fn title(&self) -> &str {
        &self.properties["title"]
    }
}

/// Every command that the runner would obey in a step's output.
#[track_caller]
pub fn commands(run: &Run) -> Vec<Command> {
    let output = format!("{}\n{}", run.stdout, run.stderr);
    assert!(!output.contains('\x1b'), "a terminal escape\n{run}");
    let unescape = |text: &str| {
        text.replace("%0D", "\r")
            .replace("%0A", "\n")
            .replace("%25", "%")
    };
    let mut commands = Vec::new();
    for line in output.split(['\n', '\r']) {
        let command = line.trim_start().strip_prefix("::");
        let Some((head, message)) = command.and_then(|rest| rest.split_once("::")) else {
            assert!(!line.contains("##["), "a legacy command: {line}");
            continue;
        };
        let (name, properties) = head.split_once(' ').unwrap_or((head, ""));
        let pairs = properties.split(',').filter_map(|p| p.split_once('='));
        let value = |text: &str| unescape(&text.replace("%3A", ":").replace("%2C", ","));
        commands.push(Command {
            name: name.to_owned(),
            properties: pairs.map(|(k, v)| (k.to_owned(), value(v))).collect(),
            message: unescape(message),
        });
    }
    commands
}

#[track_caller]
pub fn titles(run: &Run) -> Vec<String> {
    commands(run).iter().map(|c| c.title().to_owned()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in\n{text}");
    }
}

/// A branch that adds this many files that the base's policy forbids.
pub fn with_forbidden_files(number: usize) -> Repo {
    let repo = Repo::topic_with_policy("[budget]\nforbid = ['*.log']\nmax_files = 10000\n");
    (0..number).for_each(|n| repo.write(format!("logs/{n}.log"), ""));
    repo.commit_file("notes.txt", "notes\n");
    repo
}
