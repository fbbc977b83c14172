//! What a change adds, what the tree holds now, and what only deleted files hold.

use serde_json::{Value, json};

use super::{feed, measured};
use crate::support::{KIB, Repo, filler, skip};

fn rows(list: &Value) -> Value {
    let rows = list.as_array().unwrap().iter();
    rows.map(|row| json!([row["path"], row["bytes"]])).collect()
}

fn topic_with_additions() -> Repo {
    let repo = Repo::topic();
    repo.inherit("old/big.bin", filler("old", 50 * KIB));
    repo.git("mv old moved");
    repo.write("media/a.bin", filler("a", 9 * KIB));
    repo.write("media/b/b.bin", filler("b", 4 * KIB));
    repo.commit("Add media");
    repo.commit_removal("media/a.bin");
    repo
}

#[test]
fn a_range_adds_what_git_would_send() {
    let repo = topic_with_additions();
    let objects = repo.git("rev-list --objects --no-object-names origin/main..HEAD");
    let listed = feed(&repo, "cat-file --batch-check", objects);
    let sizes = listed.lines().filter_map(|line| line.split_once(" blob "));
    let expected: u64 = sizes.map(|(_, size)| size.parse::<u64>().unwrap()).sum();
    let commits = repo.git("rev-list --count origin/main..HEAD");

    let before = repo.snapshot();
    for range in [
        "origin/main..topic",
        "origin/main..",
        "origin/main...HEAD",
        "--base origin/main",
    ] {
        let report = measured(&repo, range);
        assert_eq!(report["added"]["bytes"], expected, "{range}");
        assert_eq!(report["commits"].to_string(), commits);
        assert_eq!(
            rows(&report["folders"]),
            json!([["media", 13 * KIB], ["media/b", 4 * KIB]])
        );
        assert_eq!(report["files"][0]["path"], "media/a.bin");
        assert_eq!(report["files"][0]["in_tree"], false);
    }
    for format in ["text", "html"] {
        let run = repo.closeout(format!("size origin/main.. --format {format}"));
        run.exits(0).says("media/a.bin").never_says("big.bin");
    }
    repo.closeout("size main..topic --base main").exits(2);
    repo.closeout("size absent..topic").exits(3).says("absent");
    before.assert_unchanged();
}

#[test]
fn a_summary_shows_the_cost_without_a_policy() {
    let repo = topic_with_additions();
    let run = repo.closeout("gate --format markdown");
    run.says("This change adds 13")
        .says("`media/` 13")
        .says("`media/a.bin` 9")
        .never_says("big.bin");
}

#[test]
fn the_tree_is_broken_down_where_its_files_are_now() {
    let repo = Repo::empty();
    repo.commit_file("old/big.bin", filler("old", 50 * KIB));
    repo.git("mv old moved");
    repo.commit_file("copy/big.bin", filler("old", 50 * KIB));
    let report = measured(&repo, "");
    let mut folders = rows(&report["tree"]["heaviest_folders"]);
    folders
        .as_array_mut()
        .unwrap()
        .sort_by_key(Value::to_string);
    assert_eq!(folders, json!([["copy", 50 * KIB], ["moved", 50 * KIB]]));
    assert_eq!(report["deleted"]["bytes"], 0);
    assert_eq!(report["deleted"]["clean_up"], Value::Null);
}

#[test]
fn lists_can_be_ranked_by_size_on_disk() {
    let repo = Repo::empty();
    let mut random = fastrand::Rng::with_seed(1);
    repo.write("zeros.bin", vec![0; 100 * KIB]);
    repo.commit_file(
        "noise.bin",
        Vec::from_iter((0..10 * KIB).map(|_| random.u8(..))),
    );
    for (args, first) in [("", "zeros.bin"), ("--sort disk", "noise.bin")] {
        let report = measured(&repo, args);
        assert_eq!(report["largest_blobs"][0]["path"], first);
        assert_eq!(report["heaviest_paths"][0]["path"], first);
        assert_eq!(report["tree"]["largest_files"][0]["path"], first);
        assert_eq!(report["maxima"]["blob_bytes"]["path"], "zeros.bin");
    }
}

#[test]
fn the_clean_up_command_removes_deleted_files_and_changes_no_branch() {
    let repo = Repo::local();
    repo.write("dumps/one.sql", filler("one", 9 * KIB));
    repo.write("dumps/two.sql", filler("two", 8 * KIB));
    repo.write("-it's $gone.bin", filler("odd", 7 * KIB));
    repo.write("build", filler("script", 6 * KIB));
    repo.write("lives/on.bin", filler("side", 30 * KIB));
    repo.commit("Add");
    repo.git("branch side");
    repo.git("rm -rq -- dumps build ./-it*");
    repo.commit_file("build/now.txt", "a folder of the same name");
    repo.git("branch -f side");
    repo.commit_removal("lives/on.bin");

    let deleted = measured(&repo, "main")["deleted"].clone();
    assert_eq!(deleted["bytes"], 30 * KIB);
    assert_eq!(
        rows(&deleted["heaviest"]),
        json!([
            ["dumps", 17 * KIB],
            ["-it's $gone.bin", 7 * KIB],
            ["build", 6 * KIB]
        ])
    );
    let command = deleted["clean_up"].as_str().unwrap();
    repo.closeout("size").says(command);
    if repo.try_git("filter-repo --version").status != 0 {
        return skip("git-filter-repo is not installed");
    }
    let trees = repo.git("rev-parse main^{tree} side^{tree}");
    repo.shell(&format!("{command} --force")).exits(0);
    assert_eq!(repo.git("rev-parse main^{tree} side^{tree}"), trees);
    assert_eq!(measured(&repo, "")["deleted"]["bytes"], 6 * KIB);
}

#[test]
fn evidence_refs_are_not_history() {
    let repo = Repo::local();
    let before = measured(&repo, "")["objects"].clone();
    let blob = feed(&repo, "hash-object -w --stdin", "a record");
    repo.git(format!("update-ref refs/closeout/records {blob}"));
    assert_eq!(measured(&repo, "")["objects"], before);
}
