//! What the report says, in each format.

use serde_json::json;

use super::{feed, measured, size};
use crate::support::{KIB, Repo, filler, skip};

fn commit_on(repo: &Repo, day: &str) -> String {
    repo.git("add --all");
    let commit = repo.command("git").args("commit -q -m Change");
    let date = format!("{day}T12:00:00Z");
    commit.env("GIT_COMMITTER_DATE", date).run().exits(0);
    repo.id("HEAD")
}

#[test]
fn the_weight_is_traced_to_paths_commits_and_months() {
    let repo = Repo::empty();
    repo.write("media/demo.mp4", filler("demo", 9 * KIB));
    repo.write("src/a/main.rs", filler("one", 5 * KIB));
    let first = commit_on(&repo, "2020-01-31");
    let demo = repo.id("HEAD:media/demo.mp4");
    repo.git("rm -q media/demo.mp4");
    repo.write("src/a/main.rs", filler("two", 6 * KIB));
    let second = commit_on(&repo, "2020-03-01");

    let before = repo.snapshot();
    let report = measured(&repo, "");
    let rows = |list: &str, fields: &[&str]| {
        let rows = report[list].as_array().unwrap().iter();
        json!(Vec::from_iter(
            rows.map(|row| Vec::from_iter(fields.iter().map(|f| &row[f])))
        ))
    };
    assert_eq!(report["schema"], "closeout.size.v1");
    assert_eq!(report["largest_blobs"][0]["id"], demo);
    assert_eq!(
        rows("largest_blobs", &["path", "bytes", "commit", "in_tree"]),
        json!([
            ["media/demo.mp4", 9 * KIB, first, false],
            ["src/a/main.rs", 6 * KIB, second, true],
            ["src/a/main.rs", 5 * KIB, first, false]
        ])
    );
    assert_eq!(
        rows("heaviest_paths", &["path", "blobs", "bytes", "in_tree"]),
        json!([
            ["src/a/main.rs", 2, 11 * KIB, true],
            ["media/demo.mp4", 1, 9 * KIB, false]
        ])
    );
    assert_eq!(
        rows("heaviest_folders", &["path", "bytes", "in_tree"]),
        json!([
            ["src", 11 * KIB, true],
            ["src/a", 11 * KIB, true],
            ["media", 9 * KIB, false]
        ])
    );
    assert_eq!(
        rows("growth", &["month", "commits", "bytes", "total_bytes"]),
        json!([
            ["2020-01", 1, 14 * KIB, 14 * KIB],
            ["2020-03", 1, 6 * KIB, 20 * KIB]
        ])
    );
    assert_eq!(report["maxima"]["path_depth"]["path"], "src/a/main.rs");
    assert_eq!(report["maxima"]["path_length"]["path"], "media/demo.mp4");

    let text = repo.closeout("size --top 1");
    text.exits(0).says("6 KiB in 1 file, at HEAD");
    text.says(&format!("{}   no       media/demo.mp4", &first[..7]));
    text.never_says("src/a/\n");
    let page = repo.closeout("size --format html");
    page.exits(0).says("2020-03: 6 KiB added in 1 commit");
    page.says("9 KiB in 1 blob").says("not in the tree");
    before.assert_unchanged();
}

#[test]
fn revisions_choose_the_history_and_the_tree() {
    let repo = Repo::local();
    repo.git("tag -a -m Release v1");
    repo.git("switch -q -c side");
    repo.commit_file("side.bin", filler("side", 2 * KIB));
    repo.git("switch -q main");
    for (args, commits, tags, in_tree) in [
        ("", 2, 1, Some(false)),
        ("main", 1, 0, None),
        ("v1", 1, 1, None),
        ("main side", 2, 0, Some(true)),
        ("--target side", 2, 0, Some(true)),
    ] {
        let report = measured(&repo, args);
        assert_eq!(report["objects"]["commit"]["count"], commits, "{args}");
        assert_eq!(report["objects"]["tag"]["count"], tags, "{args}");
        let mut blobs = report["largest_blobs"].as_array().unwrap().iter();
        let side = blobs.find(|blob| blob["path"] == "side.bin");
        assert_eq!(side.map(|blob| blob["in_tree"] == true), in_tree, "{args}");
    }
    size(&repo, "mian").exits(3).has_only(&["target_not_found"]);
    repo.closeout("size --format sarif").exits(2).says("html");
}

#[test]
fn a_replaced_object_counts_as_itself() {
    let repo = Repo::local();
    repo.commit_file("big.bin", filler("big", 9 * KIB));
    let small = feed(&repo, "hash-object -w --stdin", "small");
    repo.git(format!("replace {} {small}", repo.id("HEAD:big.bin")));
    assert_eq!(measured(&repo, "")["largest_blobs"][0]["bytes"], 9 * KIB);
}

#[test]
fn unusual_repositories_are_measured() {
    let repo = Repo::empty();
    assert_eq!(measured(&repo, "")["objects"]["commit"]["count"], 0);
    repo.closeout("size").exits(0).says("an empty repository");
    repo.closeout("size --format html").exits(0);

    // Its tree is the empty one, which git need not store.
    let commit = repo.git("commit-tree -m Empty 4b825dc642cb6eb9a060e54bf8d69288fbee4904");
    repo.git(format!("update-ref --no-deref HEAD {commit}"));
    assert_eq!(measured(&repo, "")["objects"]["tree"]["count"], 1);

    let folder = Repo::plain_folder();
    size(&folder, "").exits(3).has("repository_unreadable");
    let linked = Repo::local().add_worktree("linked");
    assert_eq!(measured(&linked, "")["objects"]["commit"]["count"], 1);
}

#[test]
fn a_repository_with_reftable_is_measured() {
    let repo = Repo::plain_folder();
    if repo.try_git("init --ref-format=reftable").status != 0 {
        return skip("reftable needs git 2.45");
    }
    repo.commit_file("a.txt", "abc");
    assert_eq!(measured(&repo, "")["objects"]["blob"]["bytes"], 3);
}

#[test]
fn an_invalid_policy_is_reported_beside_the_figures() {
    let repo = Repo::local();
    repo.write_policy("[budget]\nmax_filez = 1");
    let run = size(&repo, "");
    run.exits(3).has_only(&["policy_invalid"]);
    assert_eq!(run.receipt()["objects"]["commit"]["count"], 1);
}

#[test]
fn file_names_stay_text() {
    let repo = Repo::empty();
    let markup = "\"'><script>alert(1)<x>&amp;\x1b[2J\n::error::";
    repo.write(format!("{markup}/{markup}"), filler("markup", 2 * KIB));
    repo.commit("Add");
    let page = repo.closeout("size --format html");
    page.exits(0)
        .says("&quot;&#39;&gt;&lt;script&gt;alert(1)&lt;x&gt;&amp;amp;");
    page.never_says("<script")
        .never_says("<x>")
        .never_says("//");
    for run in [page, repo.closeout("size"), size(&repo, "")] {
        run.exits(0).never_says("\x1b").never_says("\n::error");
    }

    let blob = feed(&repo, "hash-object -w --stdin", filler("latin", 3 * KIB));
    let entry = [format!("100644 blob {blob}\t").as_bytes(), b"caf\xe9\n"].concat();
    repo.git(format!("tag latin {}", feed(&repo, "mktree", entry)));
    assert_eq!(
        measured(&repo, "")["largest_blobs"][0]["path_hex"],
        "636166e9"
    );
}
