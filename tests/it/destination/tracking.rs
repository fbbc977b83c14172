//! Tracking refs are those that the remote's fetch refspecs name.

use crate::support::{Repo, big};

fn with_heavy_topic() -> Repo {
    let repo = Repo::topic();
    repo.commit_file("dump.bin", big());
    repo
}

#[test]
fn tracking_refs_may_lie_anywhere() {
    let repo = with_heavy_topic();
    repo.git("config remote.origin.fetch +refs/heads/*:refs/seen/origin-*");
    repo.git("remote set-head origin --delete");
    repo.git("update-ref -d refs/remotes/origin/main");
    repo.git("fetch");
    repo.dry_push("origin topic")
        .exits(1)
        .has_only(&["file_too_large"]);
    repo.publish("origin topic");
    repo.dry_push("origin topic:stacked").is_clean();
    assert_eq!(repo.gate("").list("targets")[0]["base"], repo.id("main"));

    repo.colleague_pushes("main", "b.txt", "b");
    repo.gate("--freshness live").has("behind_base");
    assert!(!repo.has_ref("refs/remotes/origin/main"));
}

#[test]
fn a_ref_that_no_refspec_names_hides_nothing() {
    for refspecs in [
        &["+refs/heads/main:refs/remotes/origin/main"][..],
        &["+refs/heads/*:refs/remotes/origin/*", "^refs/heads/old"],
        &["+refs/heads/*:refs/remotes/elsewhere/*"],
        &["+refs/*:refs/*"],
    ] {
        let repo = with_heavy_topic();
        repo.git("update-ref refs/remotes/origin/old topic");
        repo.git("config --unset remote.origin.fetch");
        for refspec in refspecs {
            repo.git(["config", "--add", "remote.origin.fetch", refspec]);
        }
        repo.dry_push("origin topic").exits(1).has("file_too_large");
    }
}

#[test]
fn another_remotes_refs_hide_nothing() {
    for (name, refspec) in [
        (
            "origin/backup",
            "+refs/heads/*:refs/remotes/origin/backup/*",
        ),
        ("backup", "+refs/heads/*:refs/remotes/origin/backup-*"),
    ] {
        let repo = with_heavy_topic();
        repo.git("init --bare ../backup.git");
        repo.git(format!("config remote.{name}.url ../backup.git"));
        repo.git(format!("config remote.{name}.fetch {refspec}"));
        repo.publish(&format!("{name} topic"));
        repo.dry_push("origin topic")
            .exits(1)
            .has_only(&["file_too_large"]);
    }
}

#[test]
fn a_tracked_pull_request_is_at_the_destination_but_is_no_branch() {
    let repo = with_heavy_topic();
    repo.git("config --add remote.origin.fetch +refs/pull/*/head:refs/remotes/origin/pr/*");
    repo.publish("origin topic:refs/pull/7/head");
    repo.git("fetch");
    repo.dry_push("origin topic").is_clean();
    repo.dry_push("origin topic:main")
        .exits(1)
        .has("file_too_large");
}

#[test]
fn a_base_that_was_fetched_by_hand_serves() {
    let repo = with_heavy_topic();
    repo.publish("origin topic");
    let job = repo.clone_origin("job", "--single-branch --branch topic");
    job.git("fetch origin main:refs/remotes/origin/main");
    let run = job.gate("");
    assert_eq!(run.lacks("base_unknown").fact("admission", "commits"), 1);
}
