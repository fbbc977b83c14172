//! A `hook` check that is required.

use crate::support::Repo;

const REQUIRED: &str = "[checks.hook]\nrequired = ['push', 'merge']";

#[test]
fn it_blocks_until_git_would_run_the_hook() {
    let repo = Repo::topic_with_policy(REQUIRED);
    repo.commit_file("a.txt", "a");
    let run = repo.gate("");
    run.exits(1).has_effect("hook_not_active", "block");
    repo.follow(&run, "hook_not_active");
    repo.gate("").exits(0).lacks("hook_not_active");
    std::fs::remove_file(repo.path(".git/hooks/pre-push")).unwrap();
    repo.gate("")
        .exits(1)
        .has_effect("hook_not_active", "block");
}

#[test]
fn a_hook_written_by_hand_counts() {
    let repo = Repo::topic_with_policy(REQUIRED);
    repo.write_script(
        ".git/hooks/pre-push",
        "#!/bin/sh\nexec closeout-pre-push \"$@\"\n",
    );
    repo.gate("").lacks("hook_not_active");
    repo.git("config core.hooksPath /dev/null");
    repo.gate("").has_effect("hook_not_active", "block");
}

#[test]
fn it_asks_nothing_of_the_running_hook_of_ci_or_of_a_server() {
    let repo = Repo::topic_with_policy(REQUIRED);
    repo.commit_file("a.txt", "a");
    repo.dry_push("origin topic").is_clean();
    let job = repo.gate("--policy-from base --base main");
    job.exits(0).lacks("hook_not_active");
    assert_eq!(job.check("hook")["facts"]["inspected"], false);
    repo.origin().closeout("install --server").exits(0);
    repo.git("push origin topic");
}
