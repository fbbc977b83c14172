//! The shipped workflow, from a pull request's opening to its merge.

use serde_json::{Value, json};

use super::runner::Runner;
use super::server::{Gitea, PUBLIC_URL, eventually};
use super::{APP, POLICY, create_repository, git, merge, propose};
use crate::support::{CLOSEOUT, Repo};

const TEMPLATE: &str = include_str!("../../../templates/gitea/pull-request.yml");
const ARCHIVE: &str = "closeout-x86_64-unknown-linux-musl.tar.gz";

/// Releases closeout on the server, and gives the template with that release filled in.
fn release(server: &Gitea) -> String {
    server.send(
        "POST /user/repos",
        json!({"name": "closeout", "auto_init": true}),
    );
    let route = "/repos/acme/closeout/releases";
    let id = server.send(&format!("POST {route}"), json!({"tag_name": "v1"}))["id"].take();
    let folder = Repo::plain_folder();
    std::os::unix::fs::symlink(CLOSEOUT, folder.path("closeout")).unwrap();
    let pack = format!("tar -czf {ARCHIVE} closeout && sha256sum {ARCHIVE}");
    let sum = folder.command("sh").args(["-c", &pack]).run();
    let file = format!("attachment=@{}/{ARCHIVE}", folder.location());
    let upload = server.request(&format!("POST {route}/{id}/assets"));
    upload.args(["--form", &file]).run().exits(0);
    let url = format!("{}/acme/closeout/releases/download/v1", server.url);
    (TEMPLATE.replace("CLOSEOUT-RELEASE-URL", &url)).replace("CLOSEOUT-SHA256", &sum.stdout[..64])
}

/// On `topic`, which adds a file that the policy on `main` forbids, and lifts that rule.
fn with_bad_topic(server: &Gitea, workflow: &str) -> Repo {
    let repo = create_repository(server);
    repo.write(".gitea/workflows/closeout.yml", workflow);
    repo.commit_policy(POLICY);
    git(&repo, "push origin main").exits(0);
    repo.git("switch -c topic");
    repo.write_policy("");
    repo.commit_file("debug.log", "");
    repo
}

/// closeout's statuses of a commit: health's and convergence's, if they are there.
fn statuses(server: &Gitea, commit: &str) -> Vec<Value> {
    let combined = server.get(&format!("{APP}/commits/{commit}/status"));
    let all = combined["statuses"].as_array().unwrap();
    let named = |name| all.iter().find(|status| status["context"] == name).cloned();
    let names = ["closeout / health", "closeout / convergence"];
    names.into_iter().filter_map(named).collect()
}

fn states(server: &Gitea, commit: &str) -> Vec<Value> {
    let statuses = statuses(server, commit).into_iter();
    statuses.map(|mut status| status["status"].take()).collect()
}

#[track_caller]
fn only_comment(server: &Gitea) -> String {
    let comments = server.get(&format!("{APP}/issues/1/comments"));
    assert_eq!(comments.as_array().unwrap().len(), 1, "{comments}");
    comments[0]["body"].as_str().unwrap().to_owned()
}

#[test]
fn a_pull_request_shows_both_statuses_and_one_comment() {
    let Some(server) = Gitea::start() else { return };
    let (workflow, runner) = (release(&server), Runner::register(&server));
    let repo = with_bad_topic(&server, &workflow);
    git(&repo, "push origin topic").exits(0);
    propose(&server, "topic");
    let rule = json!({
        "rule_name": "main", "enable_status_check": true,
        "status_check_contexts": ["closeout / health", "closeout / convergence"],
    });
    server.send(&format!("POST {APP}/branch_protections"), rule);

    let (job, bad) = (runner.next_job(&repo), repo.id("HEAD"));
    let tampered = job.run(&workflow.replace("| sha256sum", "| tr 0-9 1-90 | sha256sum"));
    tampered.exits(1).says("FAILED").never_says("convergence");
    for _ in 0..2 {
        let run = job.run(&workflow);
        run.exits(1).never_says(job.token());
        run.says("::error file=debug.log")
            .never_says("not be posted");
        assert_eq!(states(&server, &bad), ["success", "failure"]);
        assert!(only_comment(&server).contains("debug.log"));
    }
    let convergence = &statuses(&server, &bad)[1];
    let description = convergence["description"].as_str().unwrap();
    assert!(
        description.starts_with("convergence: block"),
        "{convergence}"
    );
    let log = format!("{PUBLIC_URL}/acme/app/actions/runs/1");
    assert_eq!(convergence["target_url"], log);
    merge(&server).says("required status checks");

    repo.git("reset --hard main");
    let good = repo.commit_file("notes.txt", "A note\n");
    git(&repo, "push --force origin topic").exits(0);
    runner.next_job(&repo).run(&workflow).exits(0);
    assert_eq!(states(&server, &good), ["success", "success"]);
    assert!(!only_comment(&server).contains("debug.log"));

    // Another base has another policy.
    repo.git("switch -c strict main");
    repo.commit_policy("[budget]\nforbid = ['*.txt']\n");
    git(&repo, "push origin strict").exits(0);
    eventually("the branch", || {
        let run = server.request(&format!("GET {APP}/branches/strict")).run();
        (run.status == 0).then_some(())
    });
    for (base, state) in [("strict", "failure"), ("main", "success")] {
        server.send(&format!("PATCH {APP}/pulls/1"), json!({"base": base}));
        runner.next_job(&repo).run(&workflow);
        assert_eq!(states(&server, &good), ["success", state]);
    }
    merge(&server).exits(0);
}

#[test]
fn a_pull_request_from_a_fork_or_without_a_branch_is_judged_too() {
    let Some(server) = Gitea::start() else { return };
    let (workflow, runner) = (release(&server), Runner::register(&server));
    let repo = with_bad_topic(&server, &workflow);
    let fork = super::fork(&server);
    git(&repo, &format!("push {fork} topic")).exits(0);
    propose(&server, "others:topic");
    let run = runner.next_job(&repo).run(&workflow);
    run.exits(1).says("::error file=debug.log");
    run.says("Commit statuses could not be posted");
    assert!(statuses(&server, &repo.id("HEAD")).is_empty());
    assert!(only_comment(&server).contains("debug.log"));

    repo.commit_file("notes.txt", "A note\n");
    git(&repo, "push origin HEAD:refs/for/main/notes").exits(0);
    let job = runner.next_job(&repo);
    let run = job.step(CLOSEOUT).args("ci --format json").run();
    run.exits(1).has("forbidden_path");
    run.never_says("refs/heads/refs/")
        .never_says("switch refs/");
}

#[test]
fn a_push_is_judged_with_the_visibility_that_the_owner_gives() {
    let Some(server) = Gitea::start() else { return };
    let runner = Runner::register(&server);
    let repo = create_repository(&server);
    let limited = json!({"login_name": "acme", "visibility": "limited"});
    server.send("PATCH /admin/users/acme", limited);
    let workflow = TEMPLATE.replace("\non:\n", "\non:\n  push:\n");
    repo.write(".gitea/workflows/closeout.yml", workflow);
    repo.commit_policy("[repository]\nvisibility = 'public'\n");
    git(&repo, "push origin main").exits(0);
    runner.next_job(&repo);
    let head = repo.commit_file("notes.txt", "A note\n");
    git(&repo, "push origin main").exits(0);
    let job = runner.next_job(&repo);
    let step = job.step(CLOSEOUT).env("GITHUB_TOKEN", job.token());
    let run = step.args("ci --format json").run();
    run.has("visibility_mismatch");
    run.says("Gitea says that it is internal");
    assert_eq!(statuses(&server, &head).len(), 2);
}

#[test]
fn a_check_reads_the_newest_status_of_its_name() {
    let Some(server) = Gitea::start() else { return };
    let repo = create_repository(&server);
    git(&repo, "push origin main").exits(0);
    repo.commit_policy("[checks.it]\nkind = 'github_check'\nname = 'ci / test (push)'\n");
    let is = |outcome: &str| {
        let run = (repo.command(CLOSEOUT))
            .env("GITHUB_API_URL", format!("{}/api/v1", server.url))
            .env("GITEA_TOKEN", &server.token)
            .args("gate --check it --freshness probe --format json")
            .run();
        assert_eq!(run.check("it")["outcome"], outcome, "{run}");
        run
    };
    is("unknown").says("Gitea does not have the commit");
    git(&repo, "push origin main").exits(0);
    let post = |context: &str, state: &str| {
        let line = format!("POST {APP}/statuses/{}", repo.id("HEAD"));
        server.send(&line, json!({"context": context, "state": state}));
    };
    post("another", "success");
    is("unknown").says("Gitea has no check named");
    for (state, outcome) in [
        ("pending", "unknown"),
        ("error", "fail"),
        ("skipped", "unknown"),
        ("success", "pass"),
    ] {
        post("ci / test (push)", state);
        is(outcome);
    }
    (0..50).for_each(|_| post("another", "success"));
    is("pass");
    post("ci / test (push)", "failure");
    is("fail");
}
