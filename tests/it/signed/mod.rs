//! Signed records, and their way through a remote.

mod dropped;
mod keys;
mod travel;
mod trust;

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::records::{OBEDIENT, has_outcome, project, record_with_status, stored, unit};
use crate::support::{CLOSEOUT, Repo, Run};

/// Makes a key pair beside the repository, and gives its public line.
fn new_key(repo: &Repo, name: &str, kind: &str) -> String {
    let file = format!("../{name}");
    let arguments = ["-q", "-t", kind, "-N", "", "-C", name, "-f", &file];
    repo.command("ssh-keygen").args(arguments).run().exits(0);
    repo.read(&format!("{file}.pub")).trim().to_owned()
}

fn sign_as(repo: &Repo, name: &str) {
    repo.git(format!("config user.signingKey ../{name}"));
}

/// `unit` counts only what the key `trusted` signed, and git signs with it.
fn signed_project() -> Repo {
    let repo = project(OBEDIENT, "");
    let key = new_key(&repo, "trusted", "ed25519");
    repo.commit_policy(&unit(
        OBEDIENT,
        &format!("inputs = ['*.rs']\nsigners = ['{key}']"),
    ));
    sign_as(&repo, "trusted");
    repo
}

fn json_of(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// Saves an edited record beside `file`, under the name that closeout would give it.
fn save_beside(file: &Path, record: &Value) {
    let text = |field: &str| record[field].as_str().unwrap();
    let time: jiff::Timestamp = text("recorded_at").parse().unwrap();
    let name = format!(
        "{}-{}-{}-{}-0.record.json",
        time.as_microsecond(),
        &text("binding")[..16],
        &text("content")[..16],
        text("result")
    );
    fs::write(file.with_file_name(name), record.to_string()).unwrap();
}

fn in_seconds(seconds: i64) -> Value {
    let time = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(seconds);
    time.to_string().into()
}

#[track_caller]
fn is_untrusted(repo: &Repo, why: &str) -> Run {
    let run = has_outcome(repo, "", "unknown");
    let message = run.finding("evidence_untrusted")["message"].as_str();
    assert!(message.unwrap().contains(why), "{run}");
    run
}

/// `closeout ci` on a pull request from HEAD into main.
fn pull_request(repo: &Repo) -> Run {
    let side = |name: &str, commit| serde_json::json!({"ref": name, "sha": repo.id(commit)});
    let event = serde_json::json!({
        "number": 1,
        "pull_request": {"number": 1, "head": side("topic", "HEAD"), "base": side("main", "origin/main")},
        "repository": {"default_branch": "main"},
    });
    repo.write("../event.json", event.to_string());
    repo.command(CLOSEOUT)
        .args("ci --check unit --format json")
        .env("GITHUB_EVENT_NAME", "pull_request")
        .env("GITHUB_EVENT_PATH", repo.path("../event.json"))
        .env("GITHUB_REF", "refs/pull/1/merge")
        .env("GITHUB_SHA", repo.id("HEAD"))
        .run()
}
