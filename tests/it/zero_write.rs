//! `cached` and `probe` change nothing: no name, no content, no modification time.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::support::Repo;

fn touch(repo: &Repo, path: &str) {
    let file = File::options().write(true).open(repo.path(path)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000))
        .unwrap();
}

/// A branch that conflicts with its base, with an index that `git status` would refresh.
fn tempting() -> Repo {
    let repo = Repo::topic_with_policy("[budget]\nmax_files = 100\nmax_growth = '1 MiB'");
    repo.write("stale.txt", "unchanged\n");
    repo.commit_file("README.md", "ours\n");
    repo.land("README.md", "theirs\n");
    touch(&repo, "stale.txt");
    repo
}

#[track_caller]
fn assert_nothing_is_written(repo: &Repo) {
    let snapshots = [repo, &repo.origin(), &repo.sibling("home")].map(Repo::snapshot);
    for freshness in ["cached", "probe"] {
        for args in [
            "--stage push",
            "--stage release",
            "--all-worktrees",
            "--target topic",
        ] {
            let run = repo.gate(format!("--freshness {freshness} {args}"));
            assert_eq!(run.receipt()["write_mode"], "zero_write");
            assert_ne!(run.receipt()["status"], "block", "{run}");
        }
        repo.doctor(["--freshness", freshness])
            .has("merge_conflict");
    }
    repo.dry_push("origin topic").exits(0);
    for snapshot in snapshots {
        snapshot.assert_unchanged();
    }
}

#[test]
fn a_snapshot_notices_each_kind_of_write() {
    let repo = tempting();
    let before = repo.snapshot();
    repo.git("status");
    touch(&repo, "README.md");
    repo.write("new.txt", "");
    fs::remove_file(repo.path("stale.txt")).unwrap();
    let changes = before.changes();
    for path in [".git/index", "README.md", "new.txt", "stale.txt"] {
        assert!(
            changes.iter().any(|changed| changed == Path::new(path)),
            "{path}"
        );
    }
}

#[test]
fn with_a_conflicting_merge_and_a_stale_index() {
    let repo = tempting();
    assert_nothing_is_written(&repo);
    repo.gate("").lacks("dirty_worktree");
}

#[test]
fn with_packs_a_linked_worktree_and_a_remote_that_moved() {
    let repo = tempting();
    repo.add_worktree("linked");
    repo.git("gc");
    repo.colleague_pushes("main", "theirs.txt", "theirs");
    let snapshots = [&repo, &repo.sibling("linked")].map(Repo::snapshot);
    repo.gate("--all-worktrees").has("merge_conflict");
    repo.gate("--all-worktrees --freshness probe").exits(1);
    for snapshot in snapshots {
        snapshot.assert_unchanged();
    }
}

#[test]
fn in_the_middle_of_a_conflicted_merge() {
    let repo = tempting();
    repo.try_git("merge main").exits(1);
    touch(&repo, "stale.txt");
    assert_nothing_is_written(&repo);
}

#[test]
fn with_a_split_index() {
    let repo = tempting();
    repo.git("update-index --split-index");
    assert_nothing_is_written(&repo);
}

#[test]
fn with_the_lfs_filter_drivers_and_a_monitor_that_would_write() {
    let repo = tempting();
    repo.write(
        ".git/info/attributes",
        "* filter=lfs merge=noisy diff=noisy\n",
    );
    repo.write_script("../noisy", "#!/bin/sh\necho ran >>\"$HOME/ran\"\nexit 1\n");
    let script = repo.sibling("noisy");
    for key in [
        "filter.lfs.clean",
        "merge.noisy.driver",
        "diff.noisy.textconv",
        "core.fsmonitor",
    ] {
        repo.git(["config", key, script.location()]);
    }
    let snapshots = [&repo, &repo.sibling("home")].map(Repo::snapshot);
    for freshness in ["cached", "probe"] {
        repo.doctor(["--freshness", freshness]).exits(0);
    }
    for snapshot in snapshots {
        snapshot.assert_unchanged();
    }
}
