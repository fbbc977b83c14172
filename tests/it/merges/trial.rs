//! The trial merge gives git's answer, and leaves no trace.

use super::{on_main, squash, text};
use crate::support::{CLOSEOUT, MIB, Repo, Run, filler};

/// Holds the gate's answer against a real merge on `main`.
#[track_caller]
fn assert_conflicts(repo: &Repo, expected: bool) {
    let before = repo.snapshot();
    let run = repo.gate("--check admission --target topic");
    before.assert_unchanged();
    assert_eq!(run.codes().contains(&"merge_conflict"), expected, "{run}");
    run.lacks("history_incomplete")
        .lacks("repository_unreadable");
    repo.git("switch main");
    repo.try_git("merge --no-commit topic")
        .exits(expected.into());
    repo.git("merge --abort");
    repo.git("switch topic");
}

/// `topic` edits a file that `main` renames and edits elsewhere.
fn edited_and_renamed() -> Repo {
    let repo = Repo::topic();
    repo.inherit("old.txt", text("a"));
    repo.commit_file("old.txt", text("a") + "ours\n");
    on_main(&repo, || {
        repo.git("mv old.txt new.txt");
        repo.write("new.txt", format!("theirs\n{}", text("a")));
    });
    repo
}

#[test]
fn renames_are_followed_past_a_thousand_up_to_the_limit() {
    let repo = Repo::topic();
    on_main(&repo, || {
        (0..1050).for_each(|n| repo.write(format!("f{n}.js"), text(&n.to_string())))
    });
    repo.git("merge main");
    repo.commit_removal("f7.js");
    on_main(&repo, || {
        repo.git("rm -q *.js");
        (0..1050).for_each(|n| repo.write(format!("f{n}.ts"), text(&n.to_string()) + "typed\n"));
    });
    assert_conflicts(&repo, true);
    repo.git("config merge.renameLimit 5");
    assert_conflicts(&repo, false);
}

#[test]
fn renames_are_turned_off_where_git_turns_them_off() {
    let repo = edited_and_renamed();
    assert_conflicts(&repo, false);
    for key in ["diff.renames", "merge.renames"] {
        repo.git(["config", key, "false"]);
        // Some versions of git ignore these settings.
        let conflicts = repo.try_git("merge-tree --write-tree main topic").status == 1;
        assert_conflicts(&repo, conflicts);
    }
}

#[test]
fn the_attributes_are_those_of_the_base() {
    let repo = Repo::topic();
    repo.inherit("docs/log.txt", text("a"));
    repo.write("docs/.gitattributes", "*.txt merge=union\n");
    repo.commit_file("docs/log.txt", text("a") + "ours\n");
    repo.land("docs/log.txt", text("a") + "theirs\n");
    assert_conflicts(&repo, true);
    repo.commit_removal("docs/.gitattributes");
    repo.land(".gitattributes", "*.txt merge=union\n");
    assert_conflicts(&repo, false);

    repo.land("docs/log.txt", format!("theirs\n{}", text("a")));
    for (attribute, conflicts) in [("binary", true), ("-merge", true), ("merge", false)] {
        repo.land("docs/.gitattributes", format!("log.txt {attribute}\n"));
        assert_conflicts(&repo, conflicts);
    }
}

#[test]
fn a_submodule_merges_when_one_pin_follows_the_other() {
    let repo = Repo::topic();
    repo.git("init --template= vendor");
    let vendor = repo.sibling("work/vendor");
    let pin = |commit: &str| drop(vendor.git(["switch", "--detach", commit]));
    let commits = ["a", "b", "c"].map(|name| vendor.commit_file(name, name));
    on_main(&repo, || pin(&commits[0]));
    repo.git("merge main");
    pin(&commits[1]);
    repo.commit("Update");
    on_main(&repo, || pin(&commits[2]));
    assert_conflicts(&repo, false);
    repo.gate("--target topic").has("already_integrated");

    pin(&commits[1]);
    vendor.commit_file("d", "d");
    repo.commit("Go another way");
    assert_conflicts(&repo, true);
}

#[test]
#[cfg_attr(windows, ignore = "needs a script as a program")]
fn a_result_that_the_repository_already_holds_is_not_touched() {
    let repo = Repo::topic();
    repo.inherit("a.txt", text("a"));
    repo.commit_file("a.txt", text("a") + "ours\n");
    repo.land("a.txt", format!("theirs\n{}", text("a")));
    squash(&repo);
    assert_conflicts(&repo, false);
    repo.git("gc");
    assert_conflicts(&repo, false);

    gate_with_git_that(&repo, r#"printf %s "$PWD" >"$HOME/scratch""#).exits(0);
    let scratch = repo.sibling("home").read("scratch");
    assert!(
        !std::path::Path::new(&scratch).exists(),
        "{scratch} was left"
    );
}

/// Runs the gate with a `git` that does this before any `merge-tree`.
fn gate_with_git_that(repo: &Repo, script: &str) -> Run {
    let git = repo.shell("command -v git").stdout;
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *merge-tree*) {script};; esac\nexec {} \"$@\"\n",
        git.trim()
    );
    repo.write_script("../bin/git", script);
    let path = format!(
        "{}:{}",
        repo.sibling("bin").location(),
        std::env::var("PATH").unwrap()
    );
    repo.command(CLOSEOUT)
        .args("gate --check admission --format json")
        .env("PATH", path)
        .run()
}

#[test]
#[cfg_attr(windows, ignore = "needs a script as a program")]
fn a_large_binary_is_not_copied_to_find_its_conflict() {
    let repo = Repo::topic();
    repo.inherit("a.bin", filler("first", 5 * MIB));
    for path in ["a.bin", "added.bin"] {
        repo.commit_file(path, filler("ours", 5 * MIB));
        repo.land(path, filler("theirs", 5 * MIB));
    }
    for command in ["status", "gc"] {
        repo.git(command);
        gate_with_git_that(&repo, r#"[ -z "$(find . -size +1000k)" ] || exit 128"#)
            .has_paths("merge_conflict", &["a.bin", "added.bin"]);
    }
}

#[test]
fn a_large_binary_is_read_where_it_may_have_been_renamed() {
    let repo = Repo::topic();
    repo.inherit("a.bin", filler("first", 5 * MIB));
    repo.commit_removal("a.bin");
    on_main(&repo, || {
        repo.git("mv a.bin b.bin");
        repo.write("b.bin", filler("second", 5 * MIB));
    });
    assert_conflicts(&repo, true);
}

#[test]
#[cfg_attr(windows, ignore = "needs a script as a program")]
fn a_merge_that_cannot_be_tried_is_no_pass() {
    let repo = edited_and_renamed();
    let run = gate_with_git_that(&repo, "exit 128");
    run.has_effect("merge_unverified", "block")
        .says("could not be tried");
    repo.follow(&run, "merge_unverified");
    gate_with_git_that(&repo, "exit 128").lacks("merge_unverified");
}

#[test]
#[cfg_attr(windows, ignore = "needs a script as a program")]
fn a_git_too_old_to_merge_trees_is_done_without() {
    let repo = edited_and_renamed();
    gate_with_git_that(&repo, "exit 129")
        .exits(0)
        .lacks("merge_conflict");
    repo.land("new.txt", text("a") + "theirs\n");
    gate_with_git_that(&repo, "exit 129").has("merge_conflict");
}
