//! Where the policy comes from, and what a broken one says.

use crate::support::{Repo, Run};

const NO_LOGS: &str = "[budget]\nforbid = ['*.log']";

fn error_lines(run: &Run) -> Vec<u64> {
    let findings = run.findings("policy_invalid").into_iter();
    findings
        .filter_map(|finding| finding["line"].as_u64())
        .collect()
}

#[test]
fn an_unknown_key_gets_its_place_and_the_nearest_name() {
    let repo = Repo::local();
    repo.write_policy("[budget]\n  max_file_sise = '1 MiB'");
    let run = repo.gate("");
    run.exits(3)
        .has_verdicts("block", "block")
        .says("max_file_size");
    let finding = run.finding("policy_invalid");
    assert_eq!(finding["path"], ".closeout.toml");
    assert_eq!([&finding["line"], &finding["column"]], [3, 3]);
    repo.closeout("doctor")
        .exits(3)
        .says(".closeout.toml:3")
        .says("max_file_size");
}

#[test]
fn every_error_is_reported_at_once() {
    let repo = Repo::local();
    repo.write_policy(
        "[repository]
         visibility = 'pubic'
         [budget]
         max_file_size = 'five'
         max_files = -1
         forbid = 7
         [severity]
         behind_bass = 'block'
         dirty_worktree = 'fatal'
         [bugdet]",
    );
    let run = repo.gate("");
    run.exits(3).says("public").says("behind_base");
    assert_eq!(error_lines(&run), [3, 5, 6, 7, 9, 10, 11], "{run}");
    for finding in run.findings("policy_invalid") {
        assert!(finding["column"].is_u64() && finding["next"] != "", "{run}");
    }
}

#[test]
fn a_syntax_error_gets_its_line() {
    let repo = Repo::local();
    repo.write_policy("[budget]\nmax_files = = 3");
    let run = repo.gate("");
    assert_eq!(error_lines(run.exits(3)).first(), Some(&3), "{run}");
}

#[test]
fn no_kind_of_nonsense_passes() {
    let repo = Repo::local();
    let policies: [&[u8]; 8] = [
        b"version = 2",
        b"version = 'one'",
        b"version = 1\n# \xff\xfe",
        b"version = 1\nversion = 1",
        b"version = 1\nbudget = 3",
        b"version = 1\n[budget]\nmax_file_size = '-5 MiB'",
        b"version = 1\n[[budget.scope]]\nmax_files = 3",
        b"version = 1\n[checks.mine]\nkind = 'telepathy'",
    ];
    for policy in policies {
        repo.write(".closeout.toml", policy);
        repo.gate("").exits(3).has("policy_invalid");
    }
}

#[test]
fn a_broken_policy_stops_a_push() {
    let repo = Repo::topic().with_hook();
    repo.commit_policy("[bugdet]");
    repo.push("origin topic").exits(1).says("policy_invalid");
    assert!(!repo.origin().has_ref("topic"));
}

#[test]
fn a_worktree_is_judged_by_its_own_policy_and_a_commit_by_the_committed_one() {
    let repo = Repo::topic_with_policy(NO_LOGS);
    repo.commit_file("a.log", "a");
    repo.write_policy("");
    repo.gate("").lacks("forbidden_path");
    repo.gate("--target topic").has("forbidden_path");
}

#[test]
fn a_commit_without_a_policy_falls_back_on_that_of_the_worktree() {
    let repo = Repo::topic();
    repo.commit_file("a.log", "a");
    repo.write_policy(NO_LOGS);
    repo.gate("--target topic").has("forbidden_path");
    repo.dry_push("origin topic").has("forbidden_path");
}

#[test]
fn each_pushed_ref_brings_its_own_policy() {
    let repo = Repo::topic();
    repo.commit_file("a.log", "a");
    repo.commit_policy("");
    repo.git("switch -c strict");
    repo.commit_policy(NO_LOGS);
    let run = repo.dry_push("origin topic strict");
    assert_eq!(run.finding("forbidden_path")["ref"], "refs/heads/strict");
}

#[test]
fn a_named_policy_replaces_that_of_the_repository() {
    let repo = Repo::topic_with_policy("[bugdet]");
    repo.commit_file("a.log", "a");
    repo.write("../other.toml", format!("version = 1\n{NO_LOGS}"));
    repo.gate("--policy ../other.toml")
        .exits(1)
        .has("forbidden_path");
}

#[test]
fn a_named_policy_that_is_missing_is_not_replaced_by_the_defaults() {
    let run = Repo::local().gate("--policy absent.toml");
    run.exits(3).has("policy_invalid").says("absent.toml");
}

#[test]
fn the_repair_of_an_owner_is_the_next_step() {
    let repo = Repo::topic_with_policy(&format!("{NO_LOGS}\n[owners.repo]\nrepair = 'Ask Sam'"));
    repo.commit_file("a.log", "a");
    repo.closeout("gate").exits(1).says("Ask Sam");
}
