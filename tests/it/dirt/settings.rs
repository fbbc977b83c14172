//! One setting at a time, for the status and for what `record` reads.

use super::*;

#[test]
fn work_outside_a_sparse_cone_counts() {
    for mode in [
        "--no-sparse-index in",
        "--sparse-index in",
        "--no-cone /in /.closeout.toml",
    ] {
        for (path, content, is_dirty) in [
            ("out/deep/b", "edited\n", true),
            ("out/deep/new", "new\n", true),
            ("out/deep/b", "1\r\n", false),
            ("out/deep/a.log", "ignored\n", false),
        ] {
            let repo = Repo::local();
            repo.write("in/a", "1\n");
            repo.write("out/.gitignore", "*.log\n");
            repo.write("out/.gitattributes", "b text\n");
            repo.write("out/deep/b", "1\n");
            repo.commit_policy(RECORDED);
            repo.git(format!("sparse-checkout set {mode}"));
            repo.write(path, content);
            let before = repo.snapshot();
            let is_committed = recorded_content(&repo) == repo.id("HEAD^{tree}");
            assert_eq!(is_committed, !is_dirty, "{mode} {path}");
            let run = repo.gate("--check admission");
            before.assert_unchanged();
            if is_dirty {
                repo.follow(&run, "dirty_worktree");
                repo.gate("--check admission").is_clean();
            }
        }
    }
}

#[test]
fn safecrlf_is_no_damage() {
    let repo = Repo::local();
    repo.write(".gitattributes", "* text=auto\n");
    repo.commit_file("w.txt", "a\r\n");
    repo.git("config core.safecrlf true");
    touch(&repo, "w.txt");
    repo.gate("").is_clean();
}

#[test]
fn the_users_own_ignore_file_is_the_one_that_git_reads() {
    let repo = Repo::local();
    repo.write("rules", "*.bak\n");
    repo.write("deep/a", "a");
    repo.commit_policy(RECORDED);
    repo.write("../home/.config/git/ignore", "*.bak\n");
    repo.write("a.bak", "a");
    for (setting, is_dirty) in [("", true), ("rules", false), ("missing", true)] {
        repo.git(["config", "core.excludesFile", setting]);
        for place in [&repo, &repo.sibling("work/deep")] {
            let run = agrees_with_git(place, setting);
            assert_eq!(run.status == 1, is_dirty, "{run}");
            assert_eq!(recorded_content(place) != repo.id("HEAD^{tree}"), is_dirty);
        }
    }
}

#[test]
fn an_encoding_that_only_git_knows_is_no_change() {
    let repo = Repo::local();
    repo.write(".gitattributes", "*.txt working-tree-encoding=CP437\n");
    repo.write("a.txt", b"caf\x82\n");
    repo.commit_policy(RECORDED);
    touch(&repo, "a.txt");
    repo.gate("--check admission").is_clean();
    assert_eq!(recorded_content(&repo), repo.id("HEAD^{tree}"));
    repo.write("a.txt", b"caf\x83\n");
    repo.gate("").has("dirty_worktree");
}

#[test]
fn a_file_emptied_within_the_tick_of_its_staging_counts() {
    let repo = Repo::local();
    repo.git("config core.trustCtime false");
    // A time in the future keeps the entry racy, so that git zeroes its size.
    repo.shell(
        "at() { touch -t 203701010000 a; }
         echo 1 >a; at; git add a; git commit -qm A; echo 2 >a; at
         echo b >b; git add b; git commit -qm B; : >a; at; touch -t 203701020000 .git/index",
    )
    .exits(0);
    agrees_with_git(&repo, "emptied").has("dirty_worktree");
}
