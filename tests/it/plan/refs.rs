//! The plan for several refs, and for a reader whose clone closeout cannot see.

use super::{POLICY, large, reasons};
use crate::secrets::token;
use crate::support::Repo;

/// `topic` has a large file and a secret, and `upper` is stacked on it.
fn stack() -> Repo {
    let repo = Repo::topic_with_policy(POLICY);
    repo.write("demo.mp4", large("demo"));
    repo.commit_file("app.py", format!("import os\nT = '{}'\n", token()));
    repo.git("switch -c upper");
    repo.commit_file("upper.txt", "upper");
    repo
}

#[test]
fn refs_that_are_not_pushed_are_named_and_left_alone() {
    let repo = stack();
    repo.git("tag v1 topic");
    repo.git("branch unrelated main");
    let upper = repo.id("upper");
    let run = repo.dry_push("origin topic");
    assert!(reasons(&run).contains("old commits: upper, v1."), "{run}");
    repo.carry_out(&run);
    assert_eq!(repo.id("upper"), upper);
}

#[test]
fn a_stack_that_is_pushed_together_stays_a_stack_and_is_edited_once() {
    let repo = stack();
    let run = repo.dry_push("origin upper topic");
    assert_eq!(repo.carry_out(&run).len(), 1, "{run}");
    repo.dry_push("origin upper topic").is_clean();
    assert_eq!(repo.id("upper^"), repo.id("topic"));
    assert_eq!(repo.git("diff --name-only topic upper"), "upper.txt");
}

#[test]
fn a_file_that_grew_on_each_branch_of_a_stack_goes_back_to_its_small_version_on_both() {
    let repo = Repo::topic_with_policy(POLICY);
    repo.commit_file("data.bin", "small");
    repo.commit_file("data.bin", large("lower"));
    repo.git("switch -c upper");
    repo.commit_file("data.bin", large("upper"));
    repo.carry_out(&repo.dry_push("origin upper topic"));
    repo.dry_push("origin upper topic").is_clean();
    assert_eq!(repo.git("show upper:data.bin"), "small");
    assert_eq!(repo.id("upper^"), repo.id("topic"));
}

#[test]
fn a_pushed_tag_follows_its_branch_with_its_message_and_signature() {
    let repo = stack();
    repo.add_signing_key();
    repo.git("tag light topic");
    let message = "One\n\n# Changes\nNone";
    repo.git([
        "tag",
        "-s",
        "--cleanup=whitespace",
        "-m",
        message,
        "v1",
        "topic",
    ]);
    repo.carry_out(&repo.dry_push("origin topic light v1"));
    repo.dry_push("origin topic light v1").is_clean();
    assert_eq!(
        [repo.id("light"), repo.id("v1^{}")],
        [repo.id("topic"), repo.id("topic")]
    );
    assert!(repo.is_signed("v1"));
    assert!(
        repo.git("cat-file -p v1")
            .contains(&format!("\n\n{message}\n-----BEGIN"))
    );
}

#[test]
fn a_servers_plan_fixes_the_pushers_branch_whatever_it_is_called() {
    let repo = Repo::topic_with_policy(POLICY);
    repo.origin().closeout("install --server").exits(0);
    repo.commit_file("demo.mp4", large("demo"));
    repo.commit_file("data.dump", "dump");
    repo.commit_file("a.txt", "a");
    repo.write("draft.txt", "staged");
    repo.git("add draft.txt");
    let before = repo.working_files();
    repo.follow_remote(repo.try_git("push origin topic:review").exits(1));
    repo.git("push origin topic:review");
    assert_eq!(
        repo.files_in("topic"),
        [".closeout.toml", "README.md", "a.txt"]
    );
    assert_eq!(repo.git("diff --cached --name-only"), "draft.txt");
    assert_eq!(repo.working_files(), before);
}

#[test]
fn a_plan_for_very_many_refs_stays_short_and_names_the_rest() {
    let repo = Repo::topic_with_policy(POLICY);
    repo.commit_file("demo.mp4", large("demo"));
    (0..15).for_each(|number| drop(repo.git(format!("tag t{number:02}"))));
    let run = repo.dry_push("origin topic --tags");
    assert!(
        reasons(&run).contains("t09, t10, t11, t12, t13, t14."),
        "{run}"
    );
    repo.carry_out(&run);
    repo.carry_out(&repo.dry_push("origin topic --tags"));
    repo.dry_push("origin topic --tags").is_clean();
}

#[test]
fn a_servers_plan_keeps_what_is_staged_on_another_branch() {
    let repo = Repo::topic_with_policy(POLICY);
    repo.origin().closeout("install --server").exits(0);
    repo.commit_file("README.md", large("demo"));
    repo.git("switch main");
    repo.write("README.md", "staged");
    repo.git("add README.md");
    repo.write("README.md", "on disk");
    // The step for the index refuses here, as the branch is not checked out.
    let said = repo
        .try_git("push origin topic")
        .stderr
        .replace("remote:", "");
    for command in said.lines().filter(|line| line.trim().starts_with("git ")) {
        repo.shell(command);
    }
    repo.git("push origin topic");
    assert_eq!(repo.git("show :README.md"), "staged");
}
