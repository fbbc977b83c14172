//! A pull request has two commits that a record may be of.

use super::*;
use crate::support::CLOSEOUT;

/// A pull request whose base has moved on, with its test merge checked out.
fn pull_request(keys: &str) -> Repo {
    let repo = project(OBEDIENT, keys);
    let base = repo.land("other.txt", "other\n");
    repo.git("switch -c test-merge main");
    repo.git("merge --no-ff topic");
    let side = |name: &str, sha: String| serde_json::json!({"ref": name, "sha": sha, "repo": {"full_name": "acme/app"}});
    let event = serde_json::json!({
        "number": 7,
        "pull_request": {"number": 7, "head": side("topic", repo.id("topic")), "base": side("main", base)},
        "repository": {"full_name": "acme/app", "default_branch": "main"},
    });
    repo.write("../event.json", event.to_string());
    repo
}

#[track_caller]
fn rests_on(repo: &Repo, outcome: &str, side: Option<&str>) -> Run {
    let run = repo
        .command(CLOSEOUT)
        .args("ci --check unit --freshness cached --format json")
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_EVENT_NAME", "pull_request")
        .env("GITHUB_EVENT_PATH", repo.path("../event.json"))
        .env("GITHUB_REPOSITORY", "acme/app")
        .env("GITHUB_REF", "refs/pull/7/merge")
        .env("GITHUB_SHA", repo.id("test-merge"))
        .run();
    let check = run.check("unit");
    let found = (
        check["outcome"].as_str(),
        check["facts"]["record_of"].as_str(),
    );
    assert_eq!(found, (Some(outcome), side), "{run}");
    run
}

#[test]
fn a_record_of_either_commit_counts_and_a_failure_of_either_decides() {
    let repo = pull_request("");
    rests_on(&repo, "unknown", None).exits(1);
    record_with_status(&repo, 0);
    rests_on(&repo, "pass", Some("merge_commit")).says("record of the merge commit");
    record_with_status(&repo, 1);
    repo.git("switch topic");
    record_with_status(&repo, 0);
    rests_on(&repo, "fail", Some("merge_commit")).exits(1);

    std::fs::remove_file(&stored(&repo)[0]).unwrap();
    std::fs::remove_file(&stored(&repo)[0]).unwrap();
    rests_on(&repo, "pass", Some("head")).says("record of the head");
}

#[test]
fn where_both_hold_the_same_inputs_the_one_checked_out_is_named() {
    let repo = pull_request("inputs = ['src/']");
    record_with_status(&repo, 0);
    rests_on(&repo, "pass", Some("merge_commit"));
}
