//! Which refs are protected, whatever a list or `--policy FILE` leaves out.

use crate::support::Repo;

const RELEASES: &str = "[repository]\nprotected = ['release/*']";

#[test]
fn no_list_unprotects_the_base() {
    for list in ["[]", "['refs/tags/v*']", "['*', '!main']"] {
        let repo = Repo::topic_with_policy(&format!("[repository]\nprotected = {list}"));
        repo.git("commit --amend --message Rewritten");
        repo.dry_push("--force origin topic:main")
            .exits(1)
            .has("protected_ref");
        repo.dry_push("origin :main").exits(1).has("protected_ref");
        repo.origin().closeout("install --server").exits(0);
        repo.try_git("push --force origin topic:main")
            .exits(1)
            .says("protected_ref");
    }
}

#[test]
fn leaving_the_base_out_of_the_list_is_no_loosening() {
    let listing = |list: &str| format!("[repository]\nprotected = {list}");
    for before in [
        String::new(),
        listing("['main']"),
        listing("['refs/heads/main']"),
    ] {
        let repo = Repo::topic_with_policy(&before);
        repo.commit_policy(&listing("['release/*']"));
        repo.dry_push("origin topic").is_clean();
    }
}

fn install_shared_policy(repo: &Repo, policy: &str) {
    repo.write("../shared.toml", policy);
    repo.closeout("install --policy ../shared.toml").exits(0);
}

#[track_caller]
fn is_protected(repo: &Repo, push: &str) {
    repo.try_git(format!("push {push}"))
        .exits(1)
        .says("protected_ref");
}

#[test]
fn a_shared_policy_adds_to_what_the_base_protects() {
    for more in ["", "base = 'dev'"] {
        let repo = Repo::published();
        repo.git("branch old");
        repo.publish("origin main:release/1 main:dev main:stable main:scratch");
        repo.commit_policy(RELEASES);
        repo.publish("origin main");
        repo.git("switch old");
        install_shared_policy(
            &repo,
            &format!("[repository]\nprotected = ['stable']\n{more}"),
        );
        for push in [
            "origin :release/1",
            "origin :stable",
            "--force origin old:main",
        ] {
            is_protected(&repo, push);
        }
        repo.git("push origin :scratch");
    }
}

#[test]
fn a_shared_policy_keeps_what_any_one_copy_protects() {
    for copy in ["worktree", "pushed", "present tip"] {
        let repo = Repo::topic();
        repo.commit_file("a.txt", "a");
        if copy == "present tip" {
            repo.commit_policy(RELEASES);
        }
        repo.publish("origin topic:release/1");
        repo.git("switch --create rewritten main");
        if copy == "pushed" {
            repo.commit_policy(RELEASES);
        }
        repo.git("switch main");
        if copy == "worktree" {
            repo.write_policy(RELEASES);
        }
        install_shared_policy(&repo, "");
        is_protected(&repo, "--force origin rewritten:release/1");
    }
}

#[test]
fn a_shared_policy_keeps_the_home_remote_protected() {
    let repo = Repo::topic_with_policy(&format!("{RELEASES}\nremote = 'company'"));
    repo.add_remote("company");
    repo.publish("company topic:main topic:release/1");
    install_shared_policy(&repo, "");
    is_protected(&repo, "company :release/1");
}

#[test]
fn a_server_reports_a_push_that_moves_the_base() {
    let repo = Repo::topic_with_policy(RELEASES);
    repo.publish("origin topic:dev");
    repo.origin().closeout("install --server").exits(0);
    repo.commit_policy(&format!("{RELEASES}\nbase = 'dev'"));
    repo.try_git("push origin topic:main")
        .exits(0)
        .says("the base is moved from main to dev");
}

#[test]
fn a_mirror_push_cannot_delete_a_protected_branch() {
    let repo = Repo::topic_with_policy(RELEASES).with_hook();
    repo.git("push --mirror origin");
    repo.origin().git("branch release/1 main");
    if cfg!(target_os = "linux") {
        is_protected(&repo, "--mirror origin");
    }
    repo.git(["push", "origin", "refs/*:refs/*"]);
    repo.git("config remote.origin.mirror true");
    is_protected(&repo, "origin");
    assert!(repo.origin().has_ref("refs/heads/release/1"));
}
