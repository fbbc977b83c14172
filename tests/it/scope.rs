//! `--owner` and `--check`: validated first, and honest about what they leave out.

use crate::support::{Repo, big};

/// Both `admission` and `budget` would block here.
fn dirty_and_heavy() -> Repo {
    let repo = Repo::topic();
    repo.commit_file("big.bin", big());
    repo.write("untracked.txt", "a");
    repo
}

#[test]
fn three_checks_exist_undeclared() {
    let run = Repo::local().gate("");
    assert_eq!(
        run.names("selected_check_ids"),
        ["admission", "budget", "hook"]
    );
    assert_eq!(
        run.names("providers_invoked"),
        ["admission", "budget", "hook"]
    );
    assert!(run.names("required_not_selected").is_empty());
    for (id, owner) in [("admission", "git"), ("hook", "git"), ("budget", "repo")] {
        assert_eq!(run.check(id)["owner"], owner);
    }
}

#[test]
fn only_what_is_selected_runs() {
    let repo = dirty_and_heavy();
    for (args, ids, found, left_out) in [
        (
            "--check budget",
            ["budget"].as_slice(),
            "file_too_large",
            "dirty_worktree",
        ),
        (
            "--owner repo",
            &["budget"],
            "file_too_large",
            "dirty_worktree",
        ),
        (
            "--owner git",
            &["admission", "hook"],
            "dirty_worktree",
            "file_too_large",
        ),
        (
            "--check hook,admission",
            &["admission", "hook"],
            "dirty_worktree",
            "file_too_large",
        ),
    ] {
        let run = repo.gate(args);
        run.exits(1).has(found).lacks(left_out);
        assert_eq!(run.names("selected_check_ids"), ids);
        assert_eq!(run.names("providers_invoked"), ids);
    }
}

#[test]
fn leaving_out_a_git_check_makes_the_run_partial() {
    let repo = Repo::local();
    let run = repo.gate("--check budget");
    assert!(
        run.names("required_not_selected").contains(&"admission"),
        "{run}"
    );
    repo.closeout("gate --check budget")
        .exits(0)
        .says("partial");
    repo.closeout("gate --owner git,repo")
        .exits(0)
        .never_says("partial");
}

#[test]
fn a_bad_scope_is_a_wrong_call() {
    let repo = Repo::local();
    repo.closeout("gate --check bugdet")
        .exits(2)
        .says("bugdet")
        .says("budget");
    repo.closeout("doctor --owner nobody")
        .exits(2)
        .says("nobody");
    repo.closeout("gate --owner git --check budget")
        .exits(2)
        .says("budget");
    // An unset shell variable must select neither everything nor nothing.
    repo.closeout(["gate", "--check", ""]).exits(2);
    repo.closeout(["gate", "--owner", ","]).exits(2);
}

#[test]
fn a_bad_scope_stops_the_run_before_any_check() {
    let repo = Repo::published();
    repo.colleague_pushes("main", "theirs.txt", "theirs");
    let before = repo.snapshot();
    let run = repo.gate("--freshness live --check admission,typo");
    assert_eq!(run.exits(2).stdout, "");
    before.assert_unchanged();
}

#[test]
fn a_disabled_check_is_gone() {
    let repo = dirty_and_heavy();
    repo.write_policy("[checks.budget]\nenabled = false");
    let run = repo.gate("");
    assert_eq!(
        run.lacks("file_too_large").names("selected_check_ids"),
        ["admission", "hook"]
    );
    repo.gate("--check budget").exits(2);
}

#[test]
fn a_frozen_owner_is_read_only_when_named() {
    let repo = dirty_and_heavy();
    repo.write_policy("[owners.repo]\nfrozen = true");
    let run = repo.gate("");
    assert!(!run.names("providers_invoked").contains(&"budget"), "{run}");
    repo.gate("--owner repo").has("file_too_large");
    repo.gate("--check budget").has("file_too_large");
}

#[test]
fn a_check_with_a_path_looks_at_another_repository() {
    let repo = Repo::published();
    let other = repo.clone_origin("other", "");
    other.write("untracked.txt", "a");
    repo.commit_policy("[checks.other]\nkind = 'admission'\npath = '../other'");
    assert_eq!(
        repo.gate("").exits(1).finding("dirty_worktree")["check"],
        "other"
    );
}

#[test]
fn a_broken_check_does_not_stop_the_others() {
    let repo = dirty_and_heavy();
    repo.write_policy("[checks.other]\nkind = 'admission'\npath = '../absent'");
    let run = repo.gate("");
    run.exits(3).has("file_too_large");
    assert_eq!(run.finding("repository_unreadable")["check"], "other");
    repo.gate("--check budget")
        .exits(1)
        .lacks("repository_unreadable");
}
