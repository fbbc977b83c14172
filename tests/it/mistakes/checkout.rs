//! What others could not check out, or would find broken.

use super::{force, push};
use crate::support::Repo;

#[cfg(target_os = "linux")]
#[test]
fn names_that_differ_only_in_normalisation_block() {
    let (repo, code) = (Repo::topic(), "unicode_collision");
    repo.inherit("caf\u{e9}/a", "a");
    force(&repo, ["cafe\u{301}/b", "cafe/c"]);
    repo.follow(push(&repo).exits(1).has_only(&[code]), code);
    repo.commit("Rename");
    push(&repo).is_clean();
}

#[test]
#[cfg_attr(windows, ignore = "needs a name that Windows refuses")]
fn names_that_windows_cannot_hold_warn() {
    let repo = Repo::topic();
    repo.inherit("con/old", "old");
    let bad = [
        "COM1",
        "a/Aux.d.ts",
        "dot./a",
        "nul .txt",
        "space ",
        "ten 10:30",
        "why?",
    ];
    force(
        &repo,
        bad.iter()
            .chain(&["dot./b", "con/new", "auxiliary.rs", "com10", "a.con"]),
    );
    push(&repo).exits(0).has_paths("unportable_name", &bad);
}

#[cfg(unix)]
#[test]
fn a_link_that_leaves_the_tree_warns() {
    for target in ["/opt/shared", "../../beside", "b/../../../x", "C:\\Users"] {
        let (repo, code) = (Repo::topic(), "link_leaves_tree");
        repo.write("a/file", "a");
        std::os::unix::fs::symlink(target, repo.path("a/out")).unwrap();
        std::os::unix::fs::symlink("../README.md", repo.path("a/in")).unwrap();
        repo.commit("Link");
        repo.follow(push(&repo).exits(0).has_paths(code, &["a/out"]), code);
        push(&repo).is_clean();
    }
}

#[test]
fn an_old_conflict_warns_only_at_release() {
    let repo = Repo::topic();
    let [open, middle, close] = ["<", "=", ">"].map(|sign| sign.repeat(7));
    repo.inherit(
        "NEWS",
        format!("{open} HEAD\na\n{middle}\nb\n{close} side\n"),
    );
    repo.commit("Work");
    repo.at_each_stage()
        .have_effects("conflict_markers", ["-", "-", "warn"]);
}

#[test]
fn a_tag_on_a_maintenance_branch_is_told_of_protected() {
    let repo = Repo::topic();
    repo.commit_file("fix", "fix");
    repo.git("tag v1.0.1");
    repo.publish("origin topic v1.0.1");
    let run = repo.gate("--stage release --target v1.0.1");
    assert!(
        run.finding("not_integrated")["next"]
            .as_str()
            .unwrap()
            .contains("`protected`")
    );
}
