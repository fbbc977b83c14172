//! Touched files under a clean filter.

use serde_json::json;

use super::*;
use crate::support::{filler, skip};

const ROT13: &str = "tr a-z n-za-m";

/// The same as a long-running filter. It refuses a file that says so.
const ROT13_PROCESS: &str = r#"#!/usr/bin/env perl
$| = 1;
sub get { my $all = ""; while (1) { read(STDIN, my $n, 4) or exit; return $all unless hex $n;
    read(STDIN, my $data, hex($n) - 4); $all .= $data } }
sub put { printf "%04x%s", length($_) + 4, $_ for @_; print "0000" }
get; put "git-filter-server\n", "version=2\n"; get; put "capability=clean\n";
while (1) { get; $_ = get; if (/refuse/) { put "status=error\n"; next }
    tr/a-z/n-za-m/; put "status=success\n"; put unpack "(a60000)*"; put }
"#;

/// `a.cfg` and `it's b.cfg` are committed through the filter `rot`, and touched since.
fn filtered(key: &str, command: &str) -> Repo {
    let repo = Repo::local();
    repo.write_script("../rot", ROT13_PROCESS);
    repo.git(["config", &format!("filter.rot.{key}"), command]);
    repo.write(".gitattributes", "*.cfg filter=rot\n");
    repo.write("a.cfg", "hello!\n");
    repo.write("it's b.cfg", filler("large", 200_000));
    repo.commit_policy(&format!("{RECORDED}\n[checks.admission]\ntimeout = '3s'"));
    touch(&repo, "a.cfg");
    touch(&repo, "it's b.cfg");
    repo
}

#[test]
fn a_touched_file_is_settled_by_its_filter() {
    let by_name = format!("{ROT13} <%f");
    for (key, command) in [("clean", ROT13), ("clean", &by_name), ("process", "../rot")] {
        let repo = filtered(key, command);
        let before = repo.snapshot();
        let run = agrees_with_git(&repo, command);
        assert_eq!(
            run.is_clean().check("admission")["facts"]["filters_run"],
            json!(["rot"])
        );
        repo.closeout("gate")
            .says("clean filter of your git configuration: rot");
        assert_eq!(recorded_content(&repo), repo.id("HEAD^{tree}"));
        before.assert_unchanged();

        // The second is what the index holds, which the filter would change.
        for edit in ["jello!\n", "uryyb!\n"] {
            repo.write("a.cfg", edit);
            agrees_with_git(&repo, command).has("dirty_worktree");
            assert_ne!(recorded_content(&repo), repo.id("HEAD^{tree}"));
        }
    }
}

#[test]
fn no_filter_runs_where_times_or_sizes_tell() {
    let repo = filtered("clean", ROT13);
    repo.git("status");
    repo.write("a.cfg", "another size\n");
    repo.closeout("gate").exits(1).never_says("clean filter");
}

#[track_caller]
fn is_unverified(repo: &Repo, why: &str) -> Run {
    let run = repo.gate("--check admission");
    run.exits(1).says(why).lacks("dirty_worktree");
    assert_eq!(run.list("findings").len(), 1, "{run}");
    assert_eq!(run.list("findings")[0]["unverified"], true);
    run
}

#[test]
fn a_filter_that_fails_or_hangs_is_neither_a_change_nor_a_pass() {
    for (key, command, why) in [
        ("clean", "echo $((6 * 7))secret >&2; exit 3", "rot failed"),
        ("clean", "no-such-program", "rot failed"),
        ("clean", "sleep 600", "did not finish"),
        ("process", "echo hello", "protocol"),
        ("clean", "", "is required"),
    ] {
        let repo = filtered("clean", ROT13);
        repo.git(["config", &format!("filter.rot.{key}"), command]);
        repo.git(format!("config filter.rot.required {}", command.is_empty()));
        let run = is_unverified(&repo, why);
        run.says("2 touched files").never_says("42secret");

        repo.git("config --remove-section filter.rot");
        repo.git(["config", "filter.rot.clean", ROT13]);
        repo.follow(&run, run.codes()[0]);
        repo.closeout("gate --check admission")
            .exits(0)
            .never_says("clean filter");
    }
}

#[test]
fn a_file_that_a_process_refuses_leaves_the_others_settled() {
    let repo = filtered("process", "../rot");
    repo.write("a.cfg", "refuse\n");
    is_unverified(&repo, "1 touched file ");
}

#[test]
fn git_crypt_files_are_settled_without_a_write() {
    let repo = Repo::local();
    if repo.shell("git-crypt --version").status != 0 {
        return skip("git-crypt is not installed");
    }
    repo.git("crypt init");
    repo.write(".gitattributes", "*.cfg filter=git-crypt\n");
    repo.commit_file("a.cfg", "hello\n");
    touch(&repo, "a.cfg");
    let before = repo.snapshot();
    repo.gate("").is_clean().says("git-crypt");
    before.assert_unchanged();
    repo.write("a.cfg", "jello\n");
    repo.gate("").has_only(&["dirty_worktree"]);
}

#[test]
fn the_filter_of_lfs_stays_off_under_any_name() {
    for name in ["lfs", "big"] {
        let repo = Repo::local();
        if repo.try_git("lfs version").status != 0 {
            return skip("git-lfs is not installed");
        }
        repo.git([
            "config",
            &format!("filter.{name}.process"),
            "git-lfs filter-process",
        ]);
        repo.write(".gitattributes", format!("*.bin filter={name}\n"));
        repo.commit_file("a.bin", "hello\n");
        for (content, dirty) in [("hello\n", 0), ("jello\n", 1)] {
            repo.write("a.bin", content);
            let before = repo.snapshot();
            let run = repo.gate("");
            assert_eq!(
                run.never_says("filters_run")
                    .fact("admission", "dirty_paths"),
                dirty
            );
            before.assert_unchanged();
        }
    }
}
