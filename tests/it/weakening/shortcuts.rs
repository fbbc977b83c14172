//! The ways to a green push with a broken test, and whose policy decides what they cost.

use super::{CODE, listed};
use crate::support::{Repo, big};

const UNIT: &str = "[checks.unit]\nkind = 'recorded'\nrun = ['sh', 'test.sh']\n";
const REQUIRED: &str = "required = ['push', 'merge']\n";
const BLOCKS: &str = "[severity]\npolicy_weakened = 'block'\n";

fn with_broken_test(rest: &str) -> Repo {
    let repo = Repo::topic_with_policy(&format!("{UNIT}{REQUIRED}{rest}")).with_hook();
    repo.commit_file("test.sh", "exit 1\n");
    repo.closeout("record unit").exits(1);
    repo.push("origin topic")
        .exits(1)
        .has_only(&["evidence_failed"]);
    repo
}

#[test]
fn dropping_required_is_seen_by_every_local_run() {
    let repo = with_broken_test("");
    repo.write("TASK.toml", "goal = 'Ship'");
    repo.commit_policy(UNIT);
    let push = repo.push("origin topic");
    push.exits(0).has_only(&[CODE]).has_verdicts("pass", "warn");
    assert!(
        push.stderr
            .contains("checks.unit is no longer required at push, merge"),
        "{push}"
    );
    assert!(
        listed(&push, "base_would_find")[0].starts_with("block evidence_"),
        "{push}"
    );
    let before = repo.snapshot();
    for run in [
        repo.gate(""),
        repo.doctor(""),
        repo.closeout("resume --format json"),
    ] {
        run.has_effect(CODE, "warn");
    }
    before.assert_unchanged();
    repo.follow(&push, CODE).says("-required");
}

#[test]
fn a_command_that_cannot_fail_is_seen() {
    let repo = with_broken_test("");
    repo.commit_policy(&format!(
        "[checks.unit]\nkind = 'recorded'\nrun = ['true']\n{REQUIRED}"
    ));
    repo.closeout("record unit").exits(0);
    let push = repo.push("origin topic");
    push.exits(0).has_only(&[CODE]);
    assert_eq!(
        listed(&push, "loosenings"),
        [r#"checks.unit.run is changed from ["sh", "test.sh"] to ["true"]"#]
    );
    assert!(
        listed(&push, "base_would_find")[0].contains("unit"),
        "{push}"
    );
}

#[test]
fn deleting_the_policy_is_seen_where_the_defaults_ask_less() {
    let repo = with_broken_test("");
    repo.commit_removal(".closeout.toml");
    assert_eq!(
        listed(repo.push("origin topic").exits(0), "loosenings"),
        ["checks.unit is removed"]
    );

    let repo = Repo::topic_with_policy("[budget]\nmax_file_size = '50 MiB'");
    repo.commit_removal(".closeout.toml");
    repo.dry_push("origin topic").is_clean();
}

#[test]
fn only_the_base_decides_what_it_costs() {
    let excuse = "[[exception]]\ncode = 'policy_weakened'\nowner = 'a'\nreason = 'b'\nexit_condition = 'c'\n";
    let repo = with_broken_test(BLOCKS);
    repo.commit_policy(&format!(
        "{UNIT}[severity]\npolicy_weakened = 'note'\n{excuse}"
    ));
    repo.push("origin topic").exits(1).has_effect(CODE, "block");
    assert!(!repo.origin().has_ref("refs/heads/topic"));

    let repo = with_broken_test("");
    repo.commit_policy(&format!("{UNIT}{BLOCKS}"));
    repo.dry_push("origin topic").has_effect(CODE, "warn");

    let repo = with_broken_test(excuse);
    repo.commit_policy(UNIT);
    let push = repo.dry_push("origin topic");
    assert_eq!(push.is_clean().list("excepted")[0]["code"], CODE);
}

#[test]
fn what_the_base_did_later_is_not_the_branchs_doing() {
    let repo = Repo::topic_with_policy("[budget]\nmax_files = 50\n");
    repo.commit_policy("# Small\n[budget]\nmax_files = 50\n");
    repo.land(
        ".closeout.toml",
        format!("[budget]\nmax_files = 20\n{BLOCKS}"),
    );
    repo.dry_push("origin topic").lacks(CODE);
    repo.commit_policy("[budget]\nmax_files = 60\n");
    let push = repo.dry_push("origin topic");
    push.has_effect(CODE, "block");
    assert_eq!(
        listed(&push, "loosenings"),
        ["budget.max_files is raised from 50 to 60"]
    );
    repo.land(".closeout.toml", "[budget]\nmax_files = 70\n");
    repo.dry_push("origin topic").lacks(CODE);
}

#[test]
fn an_uncommitted_edit_counts_for_the_worktree_alone() {
    let local = Repo::local();
    local.commit_policy("");
    for repo in [Repo::topic(), Repo::published(), local] {
        repo.write_policy("[budget]\nmax_file_size = '50 MiB'\n");
        repo.gate("").has(CODE);
        repo.gate("--stage push").has(CODE);
        repo.gate("--target HEAD").lacks(CODE);
        repo.gate("--policy .closeout.toml").lacks(CODE);
    }
}

#[test]
fn the_file_that_a_raised_limit_lets_in_is_named() {
    let repo = Repo::topic_with_policy("");
    repo.write("video.bin", big());
    repo.commit_policy("[budget]\nmax_file_size = '50 MiB'\n");
    let push = repo.dry_push("origin topic");
    push.exits(0).has_only(&[CODE]);
    assert!(
        listed(&push, "base_would_find")[0].starts_with("block file_too_large: video.bin"),
        "{push}"
    );
}

#[test]
fn naming_another_base_hides_nothing() {
    let repo = with_broken_test("");
    repo.publish("origin topic");
    for base in ["topic", "nowhere"] {
        repo.commit_policy(&format!("[repository]\nbase = '{base}'\n"));
        let push = repo.dry_push("origin topic");
        let listed = listed(&push, "loosenings");
        assert_eq!(listed[0], "checks.unit is removed");
        assert!(listed[1].starts_with("the base is moved from origin/main"));
    }
}

#[test]
fn no_command_of_the_base_is_run_to_tell() {
    let repo = Repo::topic_with_policy(&format!(
        "[checks.probe]\nkind = 'command'\nrun = ['touch', 'ran']\n{REQUIRED}"
    ));
    repo.commit_policy("");
    repo.gate("--trust-commands")
        .has(CODE)
        .says("Not run as the base has them: probe");
    assert!(!repo.path("ran").exists());
}

#[test]
fn a_new_allowance_for_a_secret_is_a_loosening() {
    let token = format!("ghp_{}", "x7Kq2LmZ9vB4nR8tW1cY6hJ3dF5gS0pAeU2i");
    for allowance in ["closeout:allow", "gitleaks:allow"] {
        let line = format!("token = \"{token}\" # {allowance}\n");
        let repo = Repo::topic_with_policy(BLOCKS);
        repo.commit_file("notes.py", format!("# Write {allowance} on such a line.\n"));
        repo.dry_push("origin topic").is_clean();
        repo.commit_file("app.py", &line);
        let push = repo.dry_push("origin topic");
        push.exits(1).has_paths(CODE, &["app.py"]);
        assert!(listed(&push, "base_would_find")[0].contains("secret_exposed"));
        assert!(!push.receipt().to_string().contains(&token));

        let repo = Repo::topic();
        repo.inherit("app.py", &line);
        repo.commit_file("app.py", format!("import os\n{line}"));
        repo.at_each_stage().have_effects(CODE, ["-", "-", "-"]);
    }
}
