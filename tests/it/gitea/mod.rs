//! Gitea, against a real server, and the choice of the forge, against a fake.

mod choice;
mod hook;
mod runner;
mod server;
mod workflow;

use serde_json::{Value, json};

use crate::support::{Repo, Run};
use server::{Gitea, eventually};

const APP: &str = "/repos/acme/app";
const POLICY: &str = "[budget]\nforbid = ['*.log']\n";

/// git, which may speak HTTP.
fn git(repo: &Repo, args: &str) -> Run {
    let git = repo.command("git").env("GIT_ALLOW_PROTOCOL", "http");
    git.args(args).run()
}

/// A clone of `acme/app`, which is new and empty on the server.
fn create_repository(server: &Gitea) -> Repo {
    let profile = json!({"name": "app", "default_branch": "main"});
    server.send("POST /user/repos", profile);
    let repo = Repo::local();
    let url = server.clone_url("acme/app", &server.token);
    repo.git(["remote", "add", "origin", &url]);
    repo
}

/// Forks the repository to `others/app`, and gives that address.
fn fork(server: &Gitea) -> String {
    server.send("POST /orgs", json!({"username": "others"}));
    let owner = json!({"organization": "others"});
    server.send(&format!("POST {APP}/forks"), owner);
    server.clone_url("others/app", &server.token)
}

/// Opens a pull request into `main`, once the server has taken in the pushes.
fn propose(server: &Gitea, head: &str) -> Value {
    let body = json!({"head": head, "base": "main", "title": "A change"});
    eventually("the pull request", || {
        let run = server::with_json(server.request(&format!("POST {APP}/pulls")), &body).run();
        (run.status == 0).then(|| run.receipt().clone())
    })
}

/// Tries to merge pull request 1, once the server knows that it has no conflict.
fn merge(server: &Gitea) -> Run {
    eventually("the test for conflicts", || {
        let request = server.request(&format!("POST {APP}/pulls/1/merge"));
        let run = server::with_json(request, &json!({"Do": "merge"})).run();
        (!run.stdout.contains("try again later")).then_some(run)
    })
}
