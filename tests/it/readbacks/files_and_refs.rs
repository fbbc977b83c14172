//! The `file` and `git_ref` checks.

use super::{ask, assert_outcome, with_check};

#[test]
fn a_file_must_be_there_and_hold_the_text() {
    let repo = with_check("kind = 'file'\npath = '~/VERSION'\ncontains = '{short_commit}'");
    assert_outcome(&ask(&repo), "fail", &["evidence_failed"]);
    repo.write("../home/VERSION", "RAW of another commit");
    assert_outcome(ask(&repo).never_says("RAW"), "fail", &["evidence_failed"]);
    let text = format!("\u{feff}built from {}\r\n", repo.id("HEAD"));
    repo.write(
        "../home/VERSION",
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_outcome(&ask(&repo), "pass", &[]);
}

#[test]
fn same_as_compares_with_the_target() {
    let repo = with_check("kind = 'file'\npath = '../installed'\nsame_as = 'tool'");
    repo.commit_file("tool", "one");
    repo.commit_file("tool", "two");
    repo.write("../installed", "one");
    assert_outcome(&ask(&repo), "fail", &["evidence_failed"]);
    assert_outcome(&repo.gate("--check it --target HEAD~"), "pass", &[]);
}

#[test]
#[cfg_attr(windows, ignore = "needs a FIFO")]
fn a_fifo_or_an_unset_variable_is_no_pass() {
    let repo = with_check("kind = 'file'\npath = '../pipe'\ncontains = 'x'");
    repo.command("mkfifo").args("../pipe").run().exits(0);
    assert_outcome(&ask(&repo), "fail", &["evidence_failed"]);
    assert_outcome(
        &ask(&with_check("kind = 'file'\npath = '${UNSET}README.md'")),
        "unknown",
        &["evidence_missing"],
    );
}

#[test]
fn the_remotes_tag_must_point_at_the_target() {
    let repo = with_check("kind = 'git_ref'\nref = 'refs/tags/{tag}'");
    assert_outcome(&ask(&repo), "unknown", &["evidence_missing"]);
    repo.git("tag -a v1 -m One");
    assert_outcome(&ask(&repo), "fail", &["evidence_failed"]);
    repo.publish("origin v1");
    let before = repo.snapshot();
    assert_outcome(&ask(&repo), "pass", &[]);
    before.assert_unchanged();

    repo.commit_file("later", "content");
    repo.git("tag -f v1");
    assert_outcome(&ask(&repo), "fail", &["evidence_failed"]);
}

#[test]
fn a_tracking_ref_does_not_stand_in_for_the_remote() {
    let repo = with_check("kind = 'git_ref'\nref = 'main'");
    assert_outcome(&ask(&repo), "pass", &[]);
    assert_outcome(&repo.gate("--check it"), "unknown", &["evidence_missing"]);
    repo.git("remote set-url origin ../gone.git");
    assert_outcome(&ask(&repo), "unknown", &["evidence_missing"]);
}
