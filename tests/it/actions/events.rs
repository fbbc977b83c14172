//! Each event's head, base and stage, on both shapes of checkout.

use serde_json::json;

use super::job::{Depth, Job, assert_has, open_pull_request};
use crate::support::{CLOSEOUT, MIB, Repo, big, filler};

#[test]
fn a_pull_request_is_its_real_head_against_the_base_really_merged() {
    let repo = Repo::topic();
    let head = repo.commit_file("a.txt", "a\n");
    let merged = repo.colleague_pushes("main", "theirs.bin", big());
    let job = Job::pull_request(&repo, Depth::Full);
    let before = job.checkout.snapshot();

    let run = job.ci("");
    run.exits(0).has_only(&["behind_base"]);
    let target = run.target("refs/pull/7/head");
    assert_eq!([&target["commit"], &target["base"]], [&head, &merged]);
    assert_eq!(run.receipt()["stage"], "merge");
    assert_eq!(run.receipt()["freshness_mode"], "probe");
    before.assert_unchanged();
}

#[test]
fn a_forks_branch_may_be_called_main() {
    let repo = Repo::published();
    repo.commit_file("video.mp4", big());
    let run = Job::pull_request(&repo, Depth::Full).ci("");
    run.exits(1).has_paths("file_too_large", &["video.mp4"]);
}

#[test]
fn the_default_checkout_never_passes_and_live_fetches_what_it_lacks() {
    let repo = Repo::topic();
    repo.commit_file("video.mp4", big());
    repo.commit_removal("video.mp4");
    let job = Job::pull_request(&repo, Depth::One);

    job.ci("").exits(1).has_only(&["history_incomplete"]);
    job.log("").says("fetch-depth: 0").says("actions/checkout");
    assert_has(&job.summary(), &["fetch-depth: 0"]);

    let run = job.ci("--freshness live");
    run.exits(1).has_only(&["file_too_large"]);
    assert_eq!(run.receipt()["write_mode"], "local_git_metadata_write");
    assert_has(&job.summary(), &["A fetch wrote"]);
}

#[test]
fn pull_request_target_judges_the_head_though_the_base_is_checked_out() {
    let repo = Repo::topic();
    let head = repo.commit_file("video.mp4", big());
    let (payload, _) = open_pull_request(&repo);
    let at = ("refs/heads/main", &*repo.id("main"));
    let job = Job::new(&repo, "pull_request_target", payload, at, Depth::Full);

    job.ci("").exits(1).has_only(&["history_incomplete"]);
    let run = job.ci("--freshness live");
    run.exits(1).has_only(&["file_too_large"]);
    assert_eq!(run.target("refs/pull/7/head")["commit"], head);
}

#[test]
fn a_merge_group_is_judged_against_its_own_base() {
    let repo = Repo::topic();
    let base = repo.commit_file("ahead-in-the-queue.bin", big());
    let head = repo.commit_file("a.txt", "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n");
    let queue = "refs/heads/gh-readonly-queue/main/pr-7";
    repo.publish(&format!("origin HEAD:{queue}"));
    let payload = json!({"merge_group": {
        "head_sha": head, "head_ref": queue, "base_sha": base, "base_ref": "refs/heads/main",
    }});
    let run = Job::new(&repo, "merge_group", payload, (queue, &head), Depth::Full).ci("");
    run.exits(1).has_only(&["conflict_markers"]);
    assert_eq!(run.receipt()["stage"], "merge");
}

#[test]
fn a_push_is_charged_from_before() {
    let repo = Repo::published();
    repo.commit_file("old.bin", big());
    let first = Job::push(&repo, "refs/heads/main", Depth::Full).ci("");
    first.exits(1).has_only(&["file_too_large"]);
    assert_eq!(first.receipt()["stage"], "push");

    repo.commit_file("a.txt", "a\n");
    let job = Job::push(&repo, "refs/heads/main", Depth::One);
    job.ci("").exits(1).has_only(&["history_incomplete"]);
    job.ci("--freshness live").is_clean();
}

#[test]
fn a_new_or_rewritten_branch_is_charged_from_the_base() {
    let repo = Repo::topic();
    repo.commit_file("video.mp4", big());
    repo.commit_file("a.txt", "a\n");
    let new = Job::push(&repo, "refs/heads/topic", Depth::Full);
    new.ci("").exits(1).has_only(&["file_too_large"]);

    repo.git("commit --amend -m Reworded");
    let rewritten = Job::push(&repo, "refs/heads/topic", Depth::Full);
    rewritten.ci("").exits(1).has_only(&["file_too_large"]);
}

#[test]
fn a_deleted_branch_leaves_nothing_to_judge() {
    let repo = Repo::published();
    let tip = repo.id("main");
    let payload = json!({"ref": "refs/heads/gone", "before": tip, "after": "0".repeat(40)});
    let job = Job::new(
        &repo,
        "push",
        payload,
        ("refs/heads/main", &tip),
        Depth::One,
    );
    assert!(job.ci("").is_clean().list("targets").is_empty());
}

#[test]
fn a_tag_is_released_only_once_it_is_integrated() {
    let repo = Repo::topic();
    let commit = repo.commit_file("a.txt", "a\n");
    repo.git("tag -a v1 -m v1");
    let pushed = Job::push(&repo, "refs/tags/v1", Depth::Full);
    assert_eq!(
        pushed.ci("").is_clean().target("refs/tags/v1")["commit"],
        commit
    );
    pushed
        .ci("--stage release")
        .exits(1)
        .has_only(&["not_integrated"]);

    repo.publish("origin HEAD:main");
    let payload = json!({"release": {"tag_name": "v1", "target_commitish": "main"}});
    let run = Job::new(
        &repo,
        "release",
        payload,
        ("refs/tags/v1", &commit),
        Depth::Full,
    )
    .ci("");
    assert_eq!(run.is_clean().receipt()["stage"], "release");
}

#[test]
fn a_manual_run_compares_its_branch_with_the_default_one() {
    let repo = Repo::topic();
    let head = repo.commit_file("video.mp4", big());
    repo.publish("origin topic");
    let at = ("refs/heads/topic", &*head);
    for event in ["workflow_dispatch", "schedule"] {
        let run = Job::new(&repo, event, json!({}), at, Depth::Full).ci("");
        run.exits(1).has_only(&["file_too_large"]);
    }
    let shallow = Job::new(&repo, "workflow_dispatch", json!({}), at, Depth::One);
    shallow.ci("").exits(1).has_only(&["history_incomplete"]);
}

#[test]
fn visibility_comes_from_the_event() {
    let repo = Repo::topic_with_policy("[repository]\nvisibility = 'private'\n");
    repo.commit_file(".env", "PASSWORD=example\n");
    let run = Job::pull_request(&repo, Depth::Full).ci("");
    run.exits(3)
        .has_only(&["visibility_mismatch", "public_exposure_conflict"]);
}

#[test]
fn a_missing_or_malformed_event_is_a_wrong_call() {
    let repo = Repo::topic();
    let outside = repo.closeout("ci");
    outside
        .exits(2)
        .says("GITHUB_EVENT_NAME, GITHUB_EVENT_PATH")
        .says("closeout gate");

    repo.commit_file("a.txt", "a\n");
    let job = Job::pull_request(&repo, Depth::Full);
    job.log("--target HEAD").exits(2).says("--target");
    let other = job.step(CLOSEOUT).env("GITHUB_EVENT_NAME", "issues");
    other
        .args("ci")
        .run()
        .exits(2)
        .says("`issues` names no commit");
    let absent = job.step(CLOSEOUT).env("GITHUB_EVENT_PATH", "absent.json");
    absent
        .args("ci")
        .run()
        .exits(2)
        .says("cannot read the event file absent.json");

    let payload = job.temp.read("event.json");
    job.temp
        .write("event.json", format!("\u{feff}{payload}\r\n"));
    job.ci("").is_clean();
    for (content, error) in [
        (&payload[..40], "not valid JSON"),
        (&"[".repeat(100_000), "not valid JSON"),
        ("[]", "not a JSON object"),
        ("{}", "no valid `pull_request.number`"),
        (
            &payload.replace("\"sha\":\"", "\"sha\":\"--"),
            "pull_request.head.sha",
        ),
    ] {
        job.temp.write("event.json", content);
        job.log("").exits(2).says(error);
    }
}

#[test]
fn a_push_to_a_branch_is_charged_neither_its_past_nor_the_base() {
    let repo = Repo::topic();
    repo.commit_file("earlier.bin", big());
    repo.publish("origin topic");
    repo.land("theirs.bin", filler("theirs", 6 * MIB));
    repo.git("merge --no-edit main");
    Job::push(&repo, "refs/heads/topic", Depth::Full)
        .ci("")
        .is_clean();
}

#[test]
fn live_fetches_enough_to_release_an_older_commit() {
    let repo = Repo::published();
    repo.git("tag -a v1 -m v1");
    repo.commit_file("a.txt", "a\n");
    repo.publish("origin main");
    let job = Job::push(&repo, "refs/tags/v1", Depth::One);
    job.ci("--stage release")
        .exits(1)
        .has_only(&["history_incomplete"]);
    job.ci("--stage release --freshness live").is_clean();
}

#[test]
fn a_record_made_on_the_test_merge_counts() {
    let policy = "[checks.unit]\nkind = 'recorded'\nrun = ['true']\nrequired = ['merge']\n";
    let repo = Repo::topic_with_policy(policy);
    repo.commit_file("a.txt", "a\n");
    repo.colleague_pushes("main", "b.txt", "b\n");
    let job = Job::pull_request(&repo, Depth::Full);
    job.ci("").exits(1).has("evidence_missing");
    job.step(CLOSEOUT).args("record unit").run().exits(0);
    job.ci("").exits(0).has_only(&["behind_base"]);
}
