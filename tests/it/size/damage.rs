//! Damaged and incomplete repositories.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::{feed, generated, measured, size};
use crate::support::{KIB, Repo, filler};

fn packed() -> Repo {
    let repo = Repo::empty();
    generated::history(&repo, &mut Rng::with_seed(1));
    repo.git("repack -q -ad");
    repo
}

fn pack_file(repo: &Repo, extension: &str) -> PathBuf {
    let files = fs::read_dir(repo.path(".git/objects/pack")).unwrap();
    let mut paths = files.map(|file| file.unwrap().path());
    paths.find(|p| p.extension().unwrap() == extension).unwrap()
}

/// git makes these files read-only.
fn replace(path: &Path, content: &[u8]) {
    fs::remove_file(path).unwrap();
    fs::write(path, content).unwrap();
}

fn loose_file(repo: &Repo, id: &str) -> PathBuf {
    repo.path(format!(".git/objects/{}/{}", &id[..2], &id[2..]))
}

#[track_caller]
fn assert_unreadable(repo: &Repo) {
    let run = size(repo, "");
    run.exits(3).has_only(&["repository_unreadable"]);
    assert_eq!(run.receipt()["schema"], "closeout.size.v1");
    assert!(run.receipt().get("objects").is_none());
}

#[test]
fn a_pack_or_an_index_that_is_cut_short_is_unreadable() {
    let repo = packed();
    for path in ["pack", "idx"].map(|extension| pack_file(&repo, extension)) {
        let whole = fs::read(&path).unwrap();
        for length in [0, 11, 40, whole.len() / 2, whole.len() - 1] {
            replace(&path, &whole[..length]);
            assert_unreadable(&repo);
        }
        let text = repo.closeout("size");
        text.exits(3).says("repository_unreadable").says("git fsck");
        replace(&path, &whole);
    }
    fs::remove_file(pack_file(&repo, "pack")).unwrap();
    assert_unreadable(&repo);
}

#[test]
fn one_wrong_bit_in_a_pack_is_found() {
    let (repo, mut rng) = (packed(), Rng::with_seed(2));
    let path = pack_file(&repo, "pack");
    let whole = fs::read(&path).unwrap();
    for _ in 0..40 {
        let mut damaged = whole.clone();
        damaged[rng.usize(8..whole.len())] ^= 1 << rng.u8(..8);
        replace(&path, &damaged);
        assert_unreadable(&repo);
    }
}

#[test]
fn one_wrong_bit_in_an_index_is_found_or_changes_nothing() {
    let (repo, mut rng) = (packed(), Rng::with_seed(3));
    let (path, sound) = (pack_file(&repo, "idx"), measured(&repo, ""));
    let whole = fs::read(&path).unwrap();
    for _ in 0..40 {
        let mut damaged = whole.clone();
        damaged[rng.usize(..whole.len())] ^= 1 << rng.u8(..8);
        replace(&path, &damaged);
        let run = size(&repo, "");
        match run.status {
            0 => assert_eq!(*run.receipt(), sound),
            _ => drop(run.exits(3).has("repository_unreadable")),
        }
    }
}

#[test]
fn a_reverse_index_changes_nothing_whatever_it_holds() {
    let (repo, mut rng) = (packed(), Rng::with_seed(4));
    repo.git("-c pack.writeReverseIndex=true repack -q -adf");
    let path = pack_file(&repo, "rev");
    let whole = fs::read(&path).unwrap();
    let sound = measured(&repo, "");
    let mut repeated = whole.clone();
    repeated.copy_within(12..16, 16);
    let flipped = (0..8).map(|_| {
        let mut damaged = whole.clone();
        damaged[rng.usize(12..whole.len())] ^= 1 << rng.u8(..8);
        damaged
    });
    for damaged in flipped.chain([repeated, whole[..20].to_vec(), whole.repeat(2)]) {
        replace(&path, &damaged);
        assert_eq!(measured(&repo, ""), sound);
    }
    fs::remove_file(path).unwrap();
    assert_eq!(measured(&repo, ""), sound);
}

#[test]
fn a_damaged_loose_object_matters_only_if_it_is_reached() {
    let repo = Repo::local();
    let stray = feed(&repo, "hash-object -w --stdin", "stray");
    replace(&loose_file(&repo, &stray), b"");
    let malformed = feed(
        &repo,
        "hash-object -w -t tree --literally --stdin",
        "100644 cut",
    );
    feed(
        &repo,
        "mktree --missing",
        format!("100644 blob {}\tgone\n", "1".repeat(40)),
    );
    assert_eq!(measured(&repo, "")["objects"]["tree"]["count"], 1);

    repo.write(".git/refs/tags/malformed", malformed + "\n");
    assert_unreadable(&repo);
    fs::remove_file(repo.path(".git/refs/tags/malformed")).unwrap();

    repo.commit_file("a.txt", "a");
    let file = loose_file(&repo, &repo.id("HEAD:a.txt"));
    replace(&file, b"not zlib");
    assert_unreadable(&repo);
    fs::remove_file(file).unwrap();
    assert_unreadable(&repo);
}

#[test]
fn a_shallow_or_partial_clone_is_incomplete_and_nothing_is_fetched() {
    let repo = Repo::topic_with_policy("[budget]\nmax_history_size = '1 MiB'");
    repo.land("old.bin", filler("old", 9 * KIB));
    repo.land("old.bin", "small");
    repo.origin().git("config uploadpack.allowFilter true");
    let clones = ["--depth=1", "--filter=blob:none", "--filter=tree:0"];
    for (number, options) in clones.into_iter().enumerate() {
        let clone = repo.clone_origin(&format!("clone{number}"), options);
        let before = clone.snapshot();
        let run = size(&clone, "");
        run.exits(0).has_only(&["history_incomplete"]);
        assert_eq!(run.receipt()["complete"], false);
        assert!(run.receipt()["budgets"][1]["used"].is_null());
        clone.closeout("size").exits(0).says("at least");
        let gate = clone.gate("--stage release --check budget");
        gate.exits(1).has_only(&["history_incomplete"]);
        before.assert_unchanged();
    }
}

#[test]
fn a_clone_without_the_trees_of_its_tips_is_incomplete_and_not_damaged() {
    let repo = Repo::topic();
    repo.commit_file("side.txt", "side\n");
    repo.publish("origin topic");
    repo.origin().git("config uploadpack.allowFilter true");
    for (name, options) in [("full", ""), ("empty", "--no-checkout"), ("bare", "--bare")] {
        let clone = repo.clone_origin(name, &format!("--filter=tree:0 {options}"));
        let topic = repo.id("topic");
        let before = clone.snapshot();
        for arguments in ["", &topic, &format!("--base main {topic}")] {
            let run = size(&clone, arguments);
            run.exits(0).has("history_incomplete");
            run.lacks("repository_unreadable");
        }
        before.assert_unchanged();
    }
}

#[test]
fn a_partial_clone_that_lost_the_tree_of_its_own_commit_is_damaged() {
    let repo = Repo::published();
    repo.origin().git("config uploadpack.allowFilter true");
    let clone = repo.clone_origin("clone", "--filter=tree:0");
    clone.commit_file("own.txt", "own\n");
    fs::remove_file(loose_file(&clone, &clone.id("HEAD^{tree}"))).unwrap();
    size(&clone, "").has("repository_unreadable");
}

#[test]
fn a_corrupt_pack_blocks_a_release_with_a_budget_for_history() {
    let repo = Repo::local();
    repo.commit_file("old.bin", filler("old", KIB));
    repo.git("repack -q -ad");
    repo.commit_removal("old.bin");
    repo.commit_policy("[budget]\nmax_history_size = '1 MiB'");
    let path = pack_file(&repo, "pack");
    let mut damaged = fs::read(&path).unwrap();
    let in_last_blob = damaged.len() - 25;
    damaged[in_last_blob] ^= 1;
    replace(&path, &damaged);
    let gate = repo.gate("--stage release --check budget");
    gate.exits(3).has("repository_unreadable");
}
