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

#[test]
fn the_step_for_dirt_sets_it_aside_in_the_worktree_that_has_it() {
    let repo = Repo::local();
    let other = repo.add_worktree("other");
    other.write("README.md", "changed");
    other.write("new.txt", "new");
    repo.follow(&repo.gate("--all-worktrees"), "dirty_worktree");
    repo.gate("--all-worktrees").lacks("dirty_worktree");
    other.git("stash pop");
    assert_eq!(
        [other.read("README.md"), other.read("new.txt")],
        ["changed", "new"]
    );
}

#[test]
fn no_stash_is_advised_where_it_would_fail_or_do_harm() {
    for script in [
        "git config status.showUntrackedFiles no; echo a >hidden",
        "echo a >promised; git add -N promised",
        "git init -q nested",
        "git merge main",
    ] {
        let repo = conflicting();
        repo.shell(script);
        repo.gate("").has("dirty_worktree").never_says("stash");
    }
}

#[test]
fn the_steps_for_an_operation_end_it_in_the_worktree_that_has_it() {
    for start in [
        "merge main",
        "rebase main",
        "cherry-pick main",
        "revert main",
        "bisect start",
    ] {
        for way in [0, 1] {
            let other = conflicting();
            other.git("worktree add --detach ../here main");
            let here = other.sibling("here");
            other.try_git(start);
            other.write("README.md", "resolved\n");
            other.git("add README.md");
            let run = here.gate("--all-worktrees");
            let step = run.finding("operation_in_progress")["next"]
                .as_str()
                .unwrap();
            let commands = crate::support::commands_in(step);
            here.shell(&commands[way % commands.len()]).exits(0);
            here.gate("--all-worktrees").lacks("operation_in_progress");
        }
    }
}
