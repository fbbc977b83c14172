//! Trees that expand to far more than they store.

use super::{feed, measured, size};
use crate::support::Repo;

/// Commits a folder `bomb` of 10^`levels` files of four bytes, without checking it out.
fn commit_bomb(repo: &Repo, levels: usize) {
    let mut entry = format!(
        "100644 blob {}",
        feed(repo, "hash-object -w --stdin", "boom")
    );
    for _ in 0..levels {
        let entries: String = (0..10).map(|name| format!("{entry}\t{name}\n")).collect();
        entry = format!("040000 tree {}", feed(repo, "mktree", entries));
    }
    let top = format!("{}\n{entry}\tbomb\n", repo.git("ls-tree HEAD"));
    let tree = feed(repo, "mktree", top);
    let commit = repo.git(format!("commit-tree -m Bomb -p HEAD {tree}"));
    repo.git(format!("update-ref HEAD {commit}"));
}

#[test]
fn ten_billion_files_are_counted() {
    let repo = Repo::local();
    let before = measured(&repo, "")["tree"].clone();
    let [files, bytes] = ["files", "bytes"].map(|name| before[name].as_u64().unwrap());
    commit_bomb(&repo, 10);
    let report = measured(&repo, "");
    assert_eq!(report["tree"]["files"], files + 10_000_000_000);
    assert_eq!(
        report["maxima"]["checkout_bytes"]["value"],
        bytes + 40_000_000_000
    );
    assert_eq!(
        report["maxima"]["path_depth"]["path"],
        "bomb/0/0/0/0/0/0/0/0/0/0"
    );
    repo.closeout("size --format html")
        .exits(0)
        .says("37.3 GiB");
}

#[test]
fn a_count_too_large_to_hold_stays_at_the_largest_number() {
    let repo = Repo::local();
    commit_bomb(&repo, 25);
    assert_eq!(measured(&repo, "")["tree"]["files"], u64::MAX);
}

#[test]
fn the_budget_check_counts_ten_billion_files_at_push_and_release() {
    let repo = Repo::topic_with_policy("[budget]\nmax_files = 100\nmax_tree_size = '1 GiB'");
    let files = repo.git("ls-tree -r HEAD").lines().count();
    commit_bomb(&repo, 10);
    let release = repo.gate("--stage release --check budget --target topic");
    assert_eq!(release.fact("budget", "files"), files + 10_000_000_000);
    for run in [repo.dry_push("origin topic"), release] {
        run.exits(1).has("too_many_files").has("tree_too_large");
    }
}

#[test]
fn a_scope_over_too_many_paths_does_not_pass() {
    let repo = Repo::local();
    repo.commit_policy("[[budget.scope]]\npaths = ['none/']\nmax_history_size = '10 B'");
    commit_bomb(&repo, 10);
    let defused = repo.git("commit-tree -m Defuse -p HEAD HEAD~^{tree}");
    repo.git(format!("update-ref HEAD {defused}"));
    let gate = repo.gate("--stage release --check budget --target main");
    gate.exits(1)
        .has_only(&["history_too_large"])
        .says("too many paths");
}

#[test]
fn a_tree_deeper_than_git_allows_is_refused() {
    let repo = Repo::empty();
    let path = "d/".repeat(2100);
    let stream = format!(
        "commit refs/heads/main\ncommitter T <t@example.invalid> 1 +0000\ndata 0\n\
         M 100644 inline {path}file\ndata 0\n"
    );
    feed(&repo, "fast-import --quiet", stream);
    size(&repo, "").exits(3).says("2048 folders deep");
}
