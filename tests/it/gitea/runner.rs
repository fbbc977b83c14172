//! Stands in for a runner. The server gives it the job, with the real event and the job's own
//! token, and it sets the variables that Gitea's runner derives from those.

use serde_json::{Value, json};

use super::server::{Gitea, eventually, with_json};
use crate::support::{Cmd, Repo, Run};

const SERVICE: &str = "/api/actions/runner.v1.RunnerService";

pub struct Runner<'a> {
    server: &'a Gitea,
    identity: Value,
}

pub struct Job {
    checkout: Repo,
    temp: Repo,
    context: Value,
    server_url: String,
}

impl<'a> Runner<'a> {
    pub fn register(server: &'a Gitea) -> Self {
        let grant = server.send("POST /admin/actions/runners/registration-token", json!({}));
        let body = json!({"name": "test", "token": grant["token"], "labels": ["ubuntu-latest"]});
        let run = with_json(server.curl("POST", &format!("{SERVICE}/Register")), &body).run();
        let identity = run.exits(0).receipt()["runner"].clone();
        Self { server, identity }
    }

    /// Waits for a job, and checks out as actions/checkout does with `fetch-depth: 0`.
    pub fn next_job(&self, beside: &Repo) -> Job {
        let task = eventually("a job", || {
            let mut request = self.server.curl("POST", &format!("{SERVICE}/FetchTask"));
            for key in ["uuid", "token"] {
                let header = format!("x-runner-{key}: {}", text(&self.identity[key]));
                request = request.args(["--header", &header]);
            }
            let run = with_json(request, &json!({})).run();
            run.receipt().get("task").cloned()
        });
        let (name, context) = (format!("job-{}", text(&task["id"])), &task["context"]);
        let (checkout, temp) = (beside.sibling(&name), beside.sibling(&(name + "-temp")));
        let [slug, token, commit] = ["repository", "token", "sha"].map(|key| text(&context[key]));
        beside.git(["init", "--template=", checkout.location()]);
        let url = self.server.clone_url(slug, token);
        let refs = "+refs/heads/*:refs/remotes/origin/* +refs/tags/*:refs/tags/*";
        let fetch = format!("fetch {url} {refs} {}", text(&context["ref"]));
        super::git(&checkout, &fetch).exits(0);
        checkout.git(format!("remote add origin {}/{slug}", self.server.url));
        checkout.git(["checkout", "--detach", commit]);
        temp.write("event.json", context["event"].to_string());
        temp.write("path", "");
        Job {
            checkout,
            temp,
            context: context.clone(),
            server_url: self.server.url.clone(),
        }
    }
}

impl Job {
    pub fn step(&self, program: &str) -> Cmd {
        let mut step = self.checkout.command(program);
        for key in ["event_name", "ref", "sha", "repository", "run_id"] {
            let name = format!("GITHUB_{}", key.to_uppercase());
            step = step.env(&name, text(&self.context[key]));
        }
        let added = self.temp.read("path").replace('\n', ":");
        step.env("GITHUB_ACTIONS", "true")
            .env("GITEA_ACTIONS", "true")
            .env("GITHUB_SERVER_URL", &self.server_url)
            .env("GITHUB_API_URL", format!("{}/api/v1", self.server_url))
            .env("GITHUB_EVENT_PATH", self.temp.path("event.json"))
            .env("GITHUB_OUTPUT", self.temp.path("output"))
            .env("GITHUB_PATH", self.temp.path("path"))
            .env("GITHUB_STEP_SUMMARY", self.temp.path("summary"))
            .env("RUNNER_TEMP", self.temp.root())
            .env("PATH", added + &std::env::var("PATH").unwrap())
    }

    pub fn token(&self) -> &str {
        text(&self.context["token"])
    }

    /// Runs the `run` steps of a workflow, each with its `env`, and gives the last that ran.
    pub fn run(&self, workflow: &str) -> Run {
        let mut last = None;
        for step in workflow.split("\n      - ") {
            let Some((keys, script)) = step.split_once("run: |\n") else {
                continue;
            };
            let mut shell = self.step("bash").args(["-eo", "pipefail", "-c", script]);
            let variables = keys.split_once("env:\n").map_or("", |(_, lines)| lines);
            for (name, value) in variables.lines().filter_map(|line| line.split_once(": ")) {
                let value = value.split(" #").next().unwrap();
                let value = value.replace("${{ github.token }}", self.token());
                shell = shell.env(name.trim(), value);
            }
            if last.insert(shell.run()).status != 0 {
                break;
            }
        }
        last.unwrap()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
