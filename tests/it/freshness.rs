//! How far a run goes to learn the remote's state, and what it admits to.

use std::fs;

use crate::support::{Repo, Run, big};

const READ_ONLY: [&str; 2] = ["read_only", "zero_write"];
const FETCHED: [&str; 2] = [
    "read_with_local_git_metadata_write",
    "local_git_metadata_write",
];

#[track_caller]
fn assert_modes(run: &Run, freshness: &str, modes: [&str; 2]) {
    let receipt = run.receipt();
    assert_eq!(receipt["freshness_mode"], freshness);
    assert_eq!([&receipt["mode"], &receipt["write_mode"]], modes, "{run}");
}

fn lose_the_remote(repo: &Repo) {
    fs::remove_dir_all(repo.origin().root()).unwrap();
}

#[test]
fn cached_is_the_default_and_says_that_it_did_not_ask() {
    let repo = Repo::published();
    lose_the_remote(&repo);
    let run = repo.gate("");
    run.exits(0)
        .has_only(&["cached_observation"])
        .has_verdicts("warn", "warn");
    assert_modes(&run, "cached", READ_ONLY);
}

#[test]
fn a_release_probes_by_default_and_cannot_rest_on_cached_refs() {
    let repo = Repo::published();
    assert_modes(repo.gate("--stage release").is_clean(), "probe", READ_ONLY);
    let run = repo.gate("--stage release --freshness cached");
    run.exits(1).has_effect("cached_observation", "block");
    let run = repo.gate("--stage push");
    run.exits(0).has_effect("cached_observation", "-");
}

#[test]
fn probe_sees_that_the_remote_moved_without_fetching() {
    let repo = Repo::published();
    let theirs = repo.colleague_pushes("main", "theirs.txt", "theirs");
    repo.gate("").exits(0);
    let run = repo.gate("--freshness probe");
    assert_modes(run.exits(1), "probe", READ_ONLY);
    repo.try_git(["cat-file", "-e", &theirs]).exits(1);
}

#[test]
fn probe_sees_that_a_branch_is_gone_from_the_remote() {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "a");
    repo.publish("origin topic");
    repo.origin().git("branch -D topic");
    repo.gate("").lacks("unpushed_commits");
    repo.gate("--freshness probe").has("unpushed_commits");
}

#[test]
fn live_fetches_and_touches_nothing_but_git_metadata() {
    let repo = Repo::topic();
    repo.commit_file("README.md", "ours\n");
    let theirs = repo.colleague_pushes("main", "README.md", "theirs\n");
    repo.gate("").lacks("merge_conflict");

    let (local, remote) = (repo.snapshot(), repo.origin().snapshot());
    let run = repo.gate("--freshness live");
    run.exits(1)
        .has("merge_conflict")
        .lacks("cached_observation");
    assert_modes(&run, "live", FETCHED);
    assert_eq!(repo.id("origin/main"), theirs);
    remote.assert_unchanged();
    for path in local.changes() {
        let is_the_users = path.starts_with(".git/refs/heads") || path.ends_with("index");
        assert!(path.starts_with(".git") && !is_the_users, "wrote {path:?}");
    }
}

#[test]
fn live_without_an_admission_check_fetches_nothing() {
    let repo = Repo::published();
    repo.colleague_pushes("main", "theirs.txt", "theirs");
    let before = repo.snapshot();
    let run = repo.gate("--freshness live --check budget");
    assert_modes(run.exits(0), "live", READ_ONLY);
    before.assert_unchanged();
}

#[test]
fn a_remote_that_does_not_answer_blocks_as_unverified() {
    let repo = Repo::published();
    lose_the_remote(&repo);
    for args in [
        "--stage push --freshness probe",
        "--stage merge --freshness probe",
        "--stage merge --freshness live",
        "--stage release",
    ] {
        let run = repo.gate(args);
        run.exits(1).has_verdicts("warn", "block");
        assert_eq!(run.finding("live_evidence_unavailable")["unverified"], true);
    }
}

#[test]
fn the_budget_still_answers_when_the_remote_does_not() {
    let repo = Repo::topic();
    repo.commit_file("big.bin", big());
    lose_the_remote(&repo);
    let run = repo.gate("--freshness probe");
    run.has("live_evidence_unavailable").has("file_too_large");
}
