//! What a range may not leave at its tip: forbidden paths, conflict markers, case collisions.

use crate::support::Repo;

const FORBID: &str = "[budget]\nforbid = ['*.log', '!keep.log', 'docs/archive/', '/TODO']";

fn conflicted_text() -> String {
    let [open, middle, close] = ["<", "=", ">"].map(|sign| sign.repeat(7));
    format!("intro\n{open} HEAD\nours\n{middle}\ntheirs\n{close} main\n")
}

/// Commits a file without the worktree, which may not tell upper case from lower.
fn commit_in_index(repo: &Repo, path: &str) {
    let entry = format!("100644,{},{path}", repo.id("HEAD:README.md"));
    repo.git(["update-index", "--add", "--cacheinfo", &entry]);
    repo.git("commit -m Add");
}

#[test]
fn a_forbidden_path_blocks_at_every_stage() {
    let repo = Repo::topic_with_policy(FORBID);
    let added = repo.commit_file("build.log", "a");
    repo.commit_file("a.txt", "a");
    let stages = repo.at_each_stage();
    stages.have_effects("forbidden_path", ["block"; 3]);
    stages.push.has_verdicts("pass", "block");
    assert_eq!(stages.push.finding("forbidden_path")["commit"], added);
}

#[test]
fn patterns_are_gitignore_syntax() {
    let repo = Repo::topic_with_policy(FORBID);
    let forbidden = ["TODO", "deep/er/run.log", "docs/archive/2020/plan.md"];
    let allowed = [
        "src/TODO",
        "keep.log",
        "run.log.md",
        "web/docs/archive/a.md",
    ];
    for path in forbidden.iter().chain(&allowed) {
        repo.write(path, path);
    }
    repo.commit("Add files");
    repo.gate("").has_paths("forbidden_path", &forbidden);
}

#[test]
fn a_rename_into_a_forbidden_path_blocks() {
    let repo = Repo::topic_with_policy(FORBID);
    repo.git("mv README.md readme.log");
    repo.commit("Rename");
    repo.gate("").has_paths("forbidden_path", &["readme.log"]);
}

#[test]
fn a_forbidden_path_of_the_base_counts_only_at_release() {
    let repo = Repo::topic_with_policy(FORBID);
    repo.inherit("old.log", "old");
    repo.commit_file("a.txt", "a");
    repo.at_each_stage()
        .have_effects("forbidden_path", ["-", "-", "block"]);
}

#[test]
fn what_is_gone_from_the_tip_belongs_to_history() {
    let repo = Repo::topic_with_policy(FORBID);
    repo.write("a.txt", conflicted_text());
    repo.commit_file("build.log", "a");
    commit_in_index(&repo, "readme.md");
    repo.git("rm --cached readme.md");
    repo.write("a.txt", "resolved\n");
    repo.commit_removal("build.log");
    let stages = repo.at_each_stage();
    for code in ["forbidden_path", "conflict_markers", "case_collision"] {
        stages.have_effects(code, ["-"; 3]);
    }
}

#[test]
fn conflict_markers_block_and_give_their_line() {
    let repo = Repo::topic();
    repo.write("unix.txt", conflicted_text());
    repo.commit_file("windows.txt", conflicted_text().replace('\n', "\r\n"));
    for run in [repo.dry_push("origin topic"), repo.gate("")] {
        run.exits(1)
            .has_paths("conflict_markers", &["unix.txt", "windows.txt"]);
        assert_eq!(run.findings("conflict_markers")[0]["line"], 2);
    }
}

#[test]
fn underlines_and_binary_files_are_not_conflict_markers() {
    let repo = Repo::topic();
    repo.write("guide.rst", "Heading\n=======\n\nText\n");
    repo.commit_file("data.bin", format!("\0{}", conflicted_text()));
    repo.dry_push("origin topic").is_clean();
}

#[test]
fn markers_that_the_base_already_had_are_not_charged_to_an_edit() {
    let repo = Repo::topic();
    repo.inherit("fixture.txt", conflicted_text());
    repo.commit_file("fixture.txt", conflicted_text() + "one more line\n");
    repo.dry_push("origin topic").is_clean();
}

#[test]
fn a_path_that_differs_only_in_case_blocks() {
    let repo = Repo::topic();
    commit_in_index(&repo, "readme.md");
    for run in [repo.dry_push("origin topic"), repo.gate("--target topic")] {
        let finding = run.exits(1).finding("case_collision").to_string();
        assert!(
            finding.contains("readme.md") && finding.contains("README.md"),
            "{run}"
        );
    }
}

#[test]
fn folders_collide_too() {
    let repo = Repo::topic();
    repo.inherit("docs/a.md", "a");
    commit_in_index(&repo, "Docs/a.md");
    repo.dry_push("origin topic").exits(1).has("case_collision");
}

#[test]
fn changing_the_case_of_a_name_is_no_collision() {
    let repo = Repo::topic();
    repo.git("mv README.md readme.md");
    repo.commit("Rename");
    repo.dry_push("origin topic").is_clean();
}

#[test]
fn markers_and_collisions_block_at_every_stage() {
    let repo = Repo::topic();
    repo.commit_file("a.txt", conflicted_text());
    commit_in_index(&repo, "readme.md");
    repo.at_each_stage()
        .have_effects("conflict_markers", ["block"; 3])
        .have_effects("case_collision", ["block"; 3]);
}

#[test]
fn a_collision_of_the_base_is_not_charged() {
    let repo = Repo::published();
    commit_in_index(&repo, "readme.md");
    repo.publish("origin main");
    commit_in_index(&repo, "other.md");
    repo.dry_push("origin main").is_clean();
}

/// Other systems refuse such a name in the worktree.
#[cfg(target_os = "linux")]
#[test]
fn a_path_that_is_not_utf8_keeps_a_lossless_form() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let repo = Repo::topic_with_policy(FORBID);
    repo.write(OsStr::from_bytes(b"\xff.log"), "a");
    repo.commit("Add a file");
    let run = repo.gate("");
    assert_eq!(
        run.exits(1).finding("forbidden_path")["path_hex"],
        "ff2e6c6f67"
    );
}
