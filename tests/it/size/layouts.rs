//! The scan agrees with a plain walk, however the objects are stored.

use fastrand::Rng;
use serde_json::Value;

use super::plain_walk::{self, PlainWalk};
use super::{feed, generated, measured};
use crate::support::Repo;

const EVERYTHING: &str = "--top 100000";

/// A report without what depends on storage.
fn portable(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            fields.retain(|name, _| !name.contains("disk") && name != "stored");
            fields.values_mut().for_each(|v| *v = portable(v.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|v| *v = portable(v.take())),
        _ => {}
    }
    value
}

/// Spreads `ids` over packs in `repo`, some of them twice, and leaves a share of them loose.
fn scatter(source: &Repo, repo: &Repo, ids: &[&str], rng: &mut Rng) {
    let mut shares = vec![String::new(); 4];
    for id in ids {
        for _ in 0..rng.usize(1..=2) {
            shares[rng.usize(..4)] += &format!("{id}\n");
        }
    }
    let options = ["--delta-base-offset", "--depth=3", "--index-version=1"];
    for (share, option) in shares.iter().zip(options) {
        let target = format!("{}/objects/pack/pack", repo.location());
        feed(source, &format!("pack-objects -q {option} {target}"), share);
    }
    let spare = format!("{}/spare", repo.location());
    let name = feed(source, &format!("pack-objects -q {spare}"), &shares[3]);
    let pack = std::fs::read(format!("{spare}-{name}.pack")).unwrap();
    feed(repo, "unpack-objects -q", pack);
}

fn holds_for(seed: u64, hash: &str) {
    let rng = &mut Rng::with_seed(seed);
    let folder = Repo::plain_folder();
    let bare = |name: &str| {
        let repo = folder.sibling(name);
        let place = repo.location();
        folder.git(format!("init -q --bare --object-format={hash} {place}"));
        repo
    };
    let repo = bare("source.git");
    generated::history(&repo, rng);
    let (walk, head) = (PlainWalk::of(&repo), repo.id("HEAD"));
    let first = measured(&repo, EVERYTHING);
    walk.assert_agrees(&first, &head);

    folder.write_policy("[[budget.scope]]\npaths = ['/wide/']\nmax_history_size = '1 GiB'");
    let policy = format!("--policy {}/.closeout.toml", folder.location());
    let agrees = |repo: &Repo, layout: &str| {
        let report = measured(repo, EVERYTHING);
        let same = portable(report.clone()) == portable(first.clone());
        assert!(same, "seed {seed}, {layout}: {report:#}");
        let used = &measured(repo, &policy)["budgets"][1]["used"];
        assert_eq!(
            *used,
            walk.bytes_under(&head, "wide/"),
            "seed {seed}, {layout}"
        );
        report
    };

    let all = repo.git("cat-file --batch-all-objects --batch-check=%(objectname)");
    let ids: Vec<_> = all.lines().collect();
    let (borrower, lender) = (bare("borrower.git"), bare("lender.git"));
    scatter(&repo, &borrower, &ids[..ids.len() * 2 / 3], rng);
    scatter(&repo, &lender, &ids[ids.len() / 2..], rng);
    borrower.write("objects/info/alternates", "../../lender.git/objects\n");
    let refs = repo.git(["for-each-ref", "--format=create %(refname) %(objectname)"]);
    feed(&borrower, "update-ref --stdin", refs + "\n");
    let report = agrees(&borrower, "packs, loose objects and an alternate");
    assert_eq!(report["stored"]["count"], ids.len());
    borrower.git("multi-pack-index write");
    agrees(&borrower, "a multi-pack index");

    let depth = rng.usize(1..60);
    for options in [
        format!("repack -q -adf --keep-unreachable --depth={depth} --window=30"),
        "-c repack.useDeltaBaseOffset=false repack -q -adf --keep-unreachable".to_owned(),
        "gc -q --cruft".to_owned(),
    ] {
        repo.git(options.as_str());
        let report = agrees(&repo, &options);
        let kinds = report["objects"].as_object().unwrap().values();
        let on_disk: u64 = kinds.map(|kind| kind["disk_bytes"].as_u64().unwrap()).sum();
        assert_eq!(on_disk, plain_walk::disk_bytes(&repo), "{options}");
    }
}

#[test]
fn the_scan_equals_a_plain_walk() {
    (0..2).for_each(|seed| holds_for(seed, "sha1"));
}

#[test]
fn the_scan_equals_a_plain_walk_with_sha256() {
    holds_for(100, "sha256");
}

#[test]
#[ignore = "slow: the same on many more seeds"]
fn the_scan_equals_a_plain_walk_on_many_histories() {
    (2..40).for_each(|seed| holds_for(seed, ["sha1", "sha256"][seed as usize % 2]));
}

/// More commits than are decoded at a time, deeper folders than there are rounds, and a dropped
/// history whose objects serve as bases of deltas.
#[test]
fn only_what_the_refs_reach_counts_in_a_long_and_deep_history() {
    let repo = Repo::empty();
    let deep = "d/".repeat(40);
    let commit = |number: usize| {
        let branch = ["main", "dropped"][number % 2];
        let folder = if number < 6 { &deep } else { "" };
        let (name, text) = (number % 9, "A shared line.\n".repeat(9));
        format!(
            "commit refs/heads/{branch}\ncommitter T <t@example.invalid> {number} +0000\ndata 0\n\
             M 100644 inline {folder}f{name}\ndata <<END\n{text}{number}\nEND\n"
        )
    };
    feed(
        &repo,
        "fast-import --quiet",
        String::from_iter((0..9000).map(commit)),
    );
    let agrees = || {
        let report = measured(&repo, "");
        for (kind, [count, bytes]) in plain_walk::totals(&repo) {
            let found = &report["objects"][&kind];
            assert_eq!([&found["count"], &found["bytes"]], [count, bytes], "{kind}");
        }
        assert_eq!(report["maxima"]["path_depth"]["value"], 41);
        report["objects"]["commit"]["count"].clone()
    };
    assert_eq!(agrees(), 9000);
    repo.git("repack -q -adf");
    repo.git("update-ref -d refs/heads/dropped");
    assert_eq!(agrees(), 4500);
}

#[test]
fn a_repack_under_way_never_shrinks_the_count() {
    let repo = Repo::empty();
    generated::history(&repo, &mut Rng::with_seed(7));
    let expected = portable(measured(&repo, ""));
    let repacks = (1..6).map(|depth| format!("repack -q -adf --depth={depth}"));
    let repacks: Vec<_> = repacks.map(|args| repo.command("git").args(args)).collect();
    std::thread::scope(|scope| {
        let repacking = scope.spawn(|| repacks.into_iter().for_each(|git| drop(git.run())));
        while !repacking.is_finished() {
            assert_eq!(portable(measured(&repo, "")), expected);
        }
    });
}
