//! The server's hook, beside Gitea's own.

use std::path::Path;

use serde_json::json;

use super::server::{Gitea, eventually, output, with_json};
use super::{APP, POLICY, create_repository, git, merge, propose};
use crate::support::{CLOSEOUT, Repo};

/// On `topic`, at the tip of a `main` that has the policy and came in through the hook.
fn guarded_repository(server: &Gitea) -> Repo {
    let (repo, account) = (create_repository(server), &server.account);
    let mut install = account.command(account.program(Path::new(CLOSEOUT)));
    let stored = account.path("data/gitea-repositories/acme/app.git");
    output(install.args(["install", "--server", "-C"]).arg(stored));
    repo.commit_policy(POLICY);
    git(&repo, "push origin main").exits(0);
    repo.git("switch -c topic");
    repo
}

#[test]
fn a_bad_push_is_refused_and_a_good_one_lands() {
    let Some(server) = Gitea::start() else { return };
    let repo = guarded_repository(&server);
    repo.write_policy("");
    repo.commit_file("debug.log", "");
    for target in ["topic", "main", "refs/for/main/topic"] {
        let run = git(&repo, &format!("push origin topic:{target}"));
        run.exits(1).says("pre-receive hook declined");
        run.says("remote: closeout").says("forbidden_path");
        run.says("debug.log").never_says("gitea-repositories");
    }
    git(&repo, "ls-remote origin").never_says(&repo.id("HEAD"));

    repo.git("reset --hard main");
    let good = repo.commit_file("notes.txt", "A note\n");
    git(&repo, "push origin topic").exits(0);
    // The server's own pushes pass through the hook too.
    propose(&server, "topic");
    merge(&server).exits(0);
    git(&repo, "fetch origin").exits(0);
    assert_eq!(repo.id("origin/main^2"), good);
}

#[test]
fn neither_an_edit_on_the_server_nor_a_fork_gets_around_the_hook() {
    let Some(server) = Gitea::start() else { return };
    let repo = guarded_repository(&server);
    let edit = |name: &str| {
        let request = server.request(&format!("POST {APP}/contents/{name}"));
        with_json(request, &json!({"content": "aGkK"})).run()
    };
    edit("edited.log").says("forbidden_path");
    edit("edited.txt").exits(0);

    let fork = super::fork(&server);
    let bad = repo.commit_file("debug.log", "");
    git(&repo, &format!("push {fork} topic")).exits(0);
    let body = json!({"head": "others:topic", "base": "main", "title": "A change"});
    eventually("the refusal", || {
        let run = with_json(server.request(&format!("POST {APP}/pulls")), &body).run();
        assert_ne!(run.status, 0, "{run}");
        run.stdout.contains("forbidden_path").then_some(())
    });
    git(&repo, "ls-remote origin").exits(0).never_says(&bad);
    git(&repo, "fetch origin").exits(0);
    assert_eq!(
        repo.git("ls-files --with-tree=origin/main edited.*"),
        "edited.txt"
    );
}
