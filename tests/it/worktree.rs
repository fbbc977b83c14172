//! Admission: the state of a worktree that is a target.

use std::fs;

use crate::support::Repo;

/// On `topic`, which conflicts with `main` in its last commit.
fn conflicting() -> Repo {
    let repo = Repo::topic();
    repo.commit_file("README.md", "ours\n");
    repo.land("README.md", "theirs\n");
    repo
}

#[test]
fn a_dirty_worktree_blocks_merge_and_release() {
    let repo = Repo::published();
    repo.write("README.md", "changed");
    let stages = repo.at_each_stage();
    stages.have_effects("dirty_worktree", ["-", "block", "block"]);
    stages.merge.has_verdicts("warn", "block");
    repo.gate("--stage push").exits(0).lacks("dirty_worktree");
}

#[test]
fn every_kind_of_change_is_dirt() {
    let changes: [fn(&Repo); 5] = [
        |repo| repo.write("new/untracked.txt", "a"),
        |repo| repo.write("README.md", "# Exampl3\n"),
        |repo| fs::remove_file(repo.path("README.md")).unwrap(),
        |repo| drop(repo.git("mv README.md staged.md")),
        |repo| drop(repo.git("update-index --chmod=+x README.md")),
    ];
    for change in changes {
        let repo = Repo::local();
        change(&repo);
        repo.gate("").exits(1).has_only(&["dirty_worktree"]);
    }
}

#[test]
fn untracked_files_count_even_when_git_status_hides_them() {
    let repo = Repo::local();
    repo.git("config status.showUntrackedFiles no");
    repo.write("untracked.txt", "a");
    repo.gate("").exits(1).has("dirty_worktree");
}

#[test]
fn ignored_rewritten_and_stashed_files_are_not_dirt() {
    let repo = Repo::local();
    repo.commit_file(".gitignore", "/build\n");
    repo.write("README.md", "stashed");
    repo.git("stash");
    repo.write("build/output", "a");
    repo.write("README.md", repo.read("README.md"));
    fs::create_dir(repo.path("empty")).unwrap();
    repo.gate("").is_clean();
}

#[test]
fn files_left_out_by_a_sparse_checkout_are_not_dirt() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let repo = Repo::local();
        repo.write("kept/a.txt", "a");
        repo.commit_file("left/b.txt", "b");
        repo.git(format!("sparse-checkout set --cone {index} kept"));
        repo.gate("").is_clean();
        repo.write("kept/a.txt", "changed");
        repo.gate("").has("dirty_worktree");
    }
}

#[test]
fn a_merge_in_progress_blocks_merge_and_release() {
    let repo = conflicting();
    repo.try_git("merge main").exits(1);
    let stages = repo.at_each_stage();
    stages.have_effects("operation_in_progress", ["-", "block", "block"]);
    assert_eq!(
        stages.merge.finding("operation_in_progress")["health"],
        "warn"
    );
}

#[test]
fn each_unfinished_operation_is_named() {
    let repo = conflicting();
    for (name, start, end) in [
        ("rebase", "rebase main", "rebase --abort"),
        ("cherry-pick", "cherry-pick main", "cherry-pick --abort"),
        ("revert", "revert main", "revert --abort"),
        ("bisect", "bisect start", "bisect reset"),
    ] {
        repo.try_git(start);
        let run = repo.gate("");
        let finding = run.exits(1).finding("operation_in_progress");
        assert!(finding.to_string().contains(name), "{run}");
        repo.git(end);
    }
    repo.gate("").lacks("operation_in_progress");
}

#[test]
fn a_commit_as_the_target_leaves_the_worktree_out() {
    let repo = conflicting();
    repo.try_git("merge main").exits(1);
    let run = repo.gate("--target HEAD");
    run.lacks("dirty_worktree").lacks("operation_in_progress");
}
