//! Shallow and partial clones: answer what can be answered, and never guess the rest.

use crate::support::{KIB, Repo, filler};

const SMALL_FILES: &str = "[budget]\nmax_file_size = '1 KiB'";

/// A clone without the blobs under `data/`, on a new branch.
fn partial_clone(policy: &str) -> Repo {
    let repo = Repo::topic_with_policy(policy);
    repo.land("data/absent.txt", "not fetched");
    repo.origin().git("config uploadpack.allowFilter true");
    let clone = repo.clone_origin("partial", "--filter=blob:none --sparse");
    clone.git("switch -c topic");
    clone.commit_file("a.txt", "a");
    clone
}

#[test]
fn a_shallow_clone_without_the_merge_base_cannot_be_judged() {
    let repo = Repo::topic_with_policy(SMALL_FILES);
    repo.commit_file("big.bin", filler("big", 2 * KIB));
    repo.commit_removal("big.bin");
    repo.publish("origin topic");
    repo.land("b.txt", "b");
    let clone = repo.clone_origin("shallow", "--depth 1 --no-single-branch --branch topic");
    let run = clone.gate("--freshness probe");
    run.exits(1)
        .has_verdicts("warn", "block")
        .has("history_incomplete");
    assert_eq!(run.findings("history_incomplete")[0]["unverified"], true);

    clone.git("fetch --unshallow");
    clone
        .gate("")
        .lacks("history_incomplete")
        .has("file_too_large");
}

#[test]
fn a_shallow_clone_that_holds_the_whole_range_is_enough() {
    let repo = Repo::topic_with_policy(SMALL_FILES);
    repo.land("big.bin", filler("big", 2 * KIB));
    let clone = repo.clone_origin("shallow", "--depth 1");
    clone.git("switch -c topic");
    clone.commit_file("a.txt", "a");
    let stages = clone.at_each_stage();
    stages.push.is_clean();
    stages.merge.has_only(&["unpushed_commits"]);
}

#[test]
fn a_partial_clone_can_push_and_merge_without_its_missing_blobs() {
    let stages = partial_clone("").at_each_stage();
    stages.push.is_clean();
    stages.merge.has_only(&["unpushed_commits"]);
}

#[test]
fn totals_that_a_partial_clone_cannot_give_only_warn_at_push() {
    let clone = partial_clone("[budget]\nmax_tree_size = '1 MiB'");
    let before = clone.snapshot();
    clone
        .at_each_stage()
        .have_effects("history_incomplete", ["warn", "block", "block"]);
    // Reading a missing blob through git would have fetched it.
    before.assert_unchanged();
}
