//! How records are kept, mended and handed on.

use std::fs;

use super::*;
use crate::support::CLOSEOUT;

#[test]
fn a_damaged_record_blocks_until_the_next_run() {
    let repo = project(OBEDIENT, "");
    record_with_status(&repo, 0);
    let damages: [fn(String) -> String; 5] = [
        |_| String::new(),
        |text| text[..100].to_owned(),
        |text| text.replace("record.v1", "record.v9"),
        |text| text.replace("\"exit_status\": 0", "\"exit_status\": 1"),
        |_| "[".repeat(2 << 20),
    ];
    for damage in damages {
        record_with_status(&repo, 0);
        has_outcome(&repo, "", "pass");
        let file = stored(&repo).pop().unwrap();
        fs::write(&file, damage(fs::read_to_string(&file).unwrap())).unwrap();
        has_outcome(&repo, "", "block")
            .exits(3)
            .has_only(&["provider_invalid_output"]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs ulimit")]
fn a_failure_that_cannot_be_written_still_outranks_a_pass() {
    // As on a full disk, a file can be made but holds too little.
    let repo = project(&format!("{OBEDIENT} # {}", "padding ".repeat(100)), "");
    record_with_status(&repo, 0);
    let first = stored(&repo);
    let limited = |status| {
        let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" record unit";
        repo.command("sh")
            .args(["-c", script, CLOSEOUT])
            .env("STATUS", status)
            .run()
    };
    limited("0").exits(3).says("cannot be written");
    assert_eq!(stored(&repo), first);
    has_outcome(&repo, "", "pass");
    limited("9").exits(9).says("cannot be written");
    assert_eq!(stored(&repo)[0], first[0]);
    has_outcome(&repo, "", "block");
}

#[test]
fn worktrees_record_at_once_and_share_their_records() {
    let repo = project("true", "");
    for name in ["a", "b", "c"] {
        repo.add_worktree(name).commit_file("src/lib.rs", name);
    }
    let script = "for w in a b c a b c; do \"$0\" -C ../$w record unit & done; wait";
    repo.command("sh")
        .args(["-c", script, CLOSEOUT])
        .run()
        .exits(0);
    assert_eq!(stored(&repo).len(), 6);
    for name in ["a", "b", "c"] {
        has_outcome(&repo, &format!("--target {name}"), "pass");
    }
    has_outcome(&repo, "", "unknown");
}

#[test]
fn the_folders_of_jobs_merge_by_copying() {
    let lint = "[checks.lint]\nkind = 'recorded'\nrun = ['true']\nrequired = ['merge']";
    let repo = project(OBEDIENT, lint);
    repo.publish("origin topic");
    let job = |name: &str, check: &str, status: i32| {
        let clone = repo.clone_origin(name, "--branch topic --depth 1");
        let command = clone
            .command(CLOSEOUT)
            .args(["record", check, "--evidence-dir", "out"]);
        command
            .env("STATUS", status.to_string())
            .run()
            .exits(status);
        assert!(!clone.path(".git/closeout").exists());
        repo.command("cp")
            .args(format!("-R ../{name}/out/. all"))
            .run()
            .exits(0);
    };
    fs::create_dir(repo.path("all")).unwrap();
    job("one", "unit", 0);
    job("two", "lint", 0);
    repo.gate("--check unit,lint --evidence-dir all").is_clean();
    has_outcome(&repo, "--target HEAD", "unknown");
    job("three", "unit", 1);
    has_outcome(&repo, "--evidence-dir all", "fail");
}

#[test]
fn an_evidence_folder_hides_no_tracked_source() {
    for folder in [".", "src"] {
        let (repo, flag) = (project("true", ""), format!("--evidence-dir {folder}"));
        repo.closeout(format!("record unit {flag}")).exits(0);
        has_outcome(&repo, &flag, "pass");
        repo.commit("Keep the record");
        has_outcome(&repo, &format!("{flag} --target HEAD"), "pass");
        repo.write("src/lib.rs", "two\n");
        has_outcome(&repo, &flag, "unknown");
    }
}

#[test]
fn the_newest_200_runs_are_kept() {
    let repo = project("true", "");
    for time in 1000..1250 {
        repo.write(
            format!(".git/closeout/records/unit/{time}-0-0-failed-0.record.json"),
            "",
        );
    }
    repo.write(".git/closeout/records/unit/.closeout-tmp-abandoned", "");
    repo.write(".git/closeout/records/unit/notes.txt", "not ours");
    repo.closeout("record unit").exits(0);
    let files = stored(&repo);
    assert_eq!(files.len(), 201);
    assert!(
        files[0].ends_with("1051-0-0-failed-0.record.json") && files[200].ends_with("notes.txt")
    );
    has_outcome(&repo, "", "pass");
}

#[test]
fn a_version_1_record_still_opens() {
    let repo = project("true", "inputs = ['src/']");
    let record = r#"{
  "schema": "closeout.record.v1",
  "check": "unit",
  "binding": "07cf207cf19c0352123e052305a949a42f1420d3fd4aa17c8ab0668d2eff0edc",
  "content": "ee914ca7db1633e441e9dd7bef38a197ddab9699",
  "result": "passed",
  "recorded_at": "2026-01-02T03:04:05Z",
  "commit": "3f2a1c9000000000000000000000000000000000",
  "anchor": ["1111111111111111111111111111111111111111", "4b825dc642cb6eb9a060e54bf8d69288fbee4904"],
  "command": "sh -c true",
  "exit_status": 0,
  "duration_ms": 5,
  "tests": {"passed": 38, "failed": 0, "skipped": 1}
}"#;
    let name = "1767323045000000-07cf207cf19c0352-ee914ca7db1633e4-passed-0a1b2c3d.record.json";
    for saved in [
        record.to_owned(),
        format!("\u{feff}{}", record.replace('\n', "\r\n")),
    ] {
        repo.write(format!(".git/closeout/records/unit/{name}"), saved);
        has_outcome(&repo, "--target HEAD", "pass").says("passed 38/0 at 3f2a1c9");
    }
}
