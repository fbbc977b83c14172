//! Which remote is home, which branch is the base, and whether this is the right repository.

use crate::support::{Repo, big};

const IDENTITY: &str = "[repository]\nidentity = 'git.invalid/acme/app'";

#[track_caller]
fn assert_base(repo: &Repo, args: &str, expected: &str) {
    let run = repo.gate(args);
    assert_eq!(run.list("targets")[0]["base"], repo.id(expected), "{run}");
}

/// Adds a remote whose `main` has a commit of its own, so that a base tells where it is from.
fn add_distinct_remote(repo: &Repo, name: &str) {
    repo.add_remote(name);
    repo.commit_file(name, name);
    repo.publish(&format!("{name} HEAD:main"));
}

#[test]
fn the_home_remote_is_chosen_in_order() {
    let repo = Repo::local();
    repo.git("switch -c topic");
    for name in ["only", "origin", "upstream"] {
        add_distinct_remote(&repo, name);
        assert_base(&repo, "", &format!("{name}/main"));
    }
    repo.commit_policy("[repository]\nremote = 'only'");
    assert_base(&repo, "", "only/main");

    repo.git("remote set-url origin https://git.invalid/acme/app.git");
    repo.commit_policy(&format!("{IDENTITY}\nremote = 'only'"));
    assert_base(&repo, "", "origin/main");
}

#[test]
fn the_base_is_chosen_in_order() {
    let repo = Repo::local();
    repo.add_remote("origin");
    repo.git("switch -c topic");
    for branch in ["master", "trunk", "develop", "named"] {
        repo.commit_file(branch, branch);
        repo.publish(&format!("origin HEAD:{branch}"));
    }
    assert_base(&repo, "", "origin/master");
    repo.git("remote set-head origin trunk");
    assert_base(&repo, "", "origin/trunk");
    repo.commit_policy("[repository]\nbase = 'develop'");
    assert_base(&repo, "", "origin/develop");
    assert_base(&repo, "--base origin/named", "origin/named");
}

#[test]
fn a_local_main_is_not_the_base_when_there_is_a_remote() {
    let repo = Repo::published();
    repo.commit_file("big.bin", big());
    repo.git("switch -c topic");
    repo.commit_file("a.txt", "a");
    assert_base(&repo, "", "origin/main");
    repo.at_each_stage()
        .have_effects("file_too_large", ["block"; 3]);
}

#[test]
fn with_no_remote_a_local_branch_is_the_base_and_remote_codes_do_not_apply() {
    let repo = Repo::local();
    repo.gate("--stage release").is_clean();
    repo.commit_file("big.bin", big());
    repo.gate("").exits(1).has_only(&["file_too_large"]);

    repo.git("switch -c topic");
    repo.commit_file("a.txt", "a");
    assert_base(&repo, "", "main");
    repo.gate("").is_clean().has_verdicts("pass", "pass");
}

#[test]
fn with_no_base_the_whole_tree_is_judged_and_the_gap_is_reported() {
    let repo = Repo::local();
    repo.add_remote("origin");
    repo.git("branch --move unusual");
    repo.commit_file("big.bin", big());
    repo.publish("origin unusual");
    let stages = repo.at_each_stage();
    stages.have_effects("base_unknown", ["-", "warn", "warn"]);
    let finding = stages.merge.has("file_too_large").finding("base_unknown");
    assert_eq!(finding["health"], "warn");
    assert_eq!(finding["unverified"], true);
}

#[test]
fn the_wrong_repository_blocks_health_but_only_warns_in_the_hook() {
    let repo = Repo::topic_with_policy(IDENTITY);
    repo.commit_file("a.txt", "a");
    let stages = repo.at_each_stage();
    for run in [&stages.merge, &stages.release] {
        run.exits(3)
            .has("remote_mismatch")
            .has_verdicts("block", "block");
    }
    assert_eq!(
        stages.push.exits(0).finding("remote_mismatch")["health"],
        "warn"
    );
}

#[test]
fn the_identity_matches_in_any_spelling() {
    let repo = Repo::topic_with_policy(IDENTITY);
    for url in [
        "https://git.invalid/acme/app",
        "git@git.invalid:acme/app.git",
        "ssh://git@git.invalid:2222/Acme/App.git/",
    ] {
        repo.git(["remote", "set-url", "origin", url]);
        repo.gate("").exits(0).lacks("remote_mismatch");
    }
}

#[test]
fn a_password_in_a_remote_url_is_never_shown() {
    let repo = Repo::topic_with_policy(IDENTITY);
    repo.git("remote set-url origin https://me:made-up-word@git.invalid/acme/app-2");
    repo.gate("")
        .has("remote_mismatch")
        .never_says("made-up-word");
    repo.closeout("gate").exits(3).never_says("made-up-word");
}
