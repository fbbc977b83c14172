//! Real pushes through the installed hook: the ones where other hooks go wrong.

use crate::support::{MIB, Repo, big, filler};

fn lfs_pointer(size: usize) -> String {
    let digest = "4d".repeat(32);
    format!("version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {size}\n")
}

#[test]
fn a_clean_push_prints_one_line() {
    let repo = Repo::topic().with_hook();
    let commit = repo.commit_file("a.txt", "a");
    let run = repo.push("--quiet origin topic");
    run.is_clean().has_verdicts("pass", "pass").says("closeout");
    assert_eq!(run.stderr.lines().count(), 1, "{run}");
    assert_eq!(run.stdout, "");
    assert_eq!(run.receipt()["stage"], "push");
    assert_eq!(repo.origin().id("topic"), commit);
}

#[test]
fn a_big_file_that_was_deleted_again_is_blocked() {
    let repo = Repo::topic().with_hook();
    let added = repo.commit_file("demo.mp4", big());
    repo.commit_removal("demo.mp4");
    let run = repo.push("origin topic");
    run.exits(1).has_paths("file_too_large", &["demo.mp4"]);
    run.says("demo.mp4").says(&added[..7]);
    assert_eq!(run.finding("file_too_large")["commit"], added);
    assert!(!repo.origin().has_ref("topic"));
}

#[test]
fn each_ref_gets_its_own_verdict() {
    let repo = Repo::published().with_hook();
    repo.git("switch -c first");
    repo.commit_file("a.txt", "a");
    repo.git("switch -c second main");
    repo.commit_file("big.bin", big());
    let run = repo.push("origin first second");
    run.exits(1).says("first").says("second");
    assert_eq!(run.target("refs/heads/first")["convergence_status"], "pass");
    assert_eq!(
        run.target("refs/heads/second")["convergence_status"],
        "block"
    );
    assert_eq!(run.finding("file_too_large")["ref"], "refs/heads/second");
    assert!(!repo.origin().has_ref("first"));
}

#[test]
fn two_refs_that_share_a_bad_commit_both_block() {
    let repo = Repo::topic().with_hook();
    repo.commit_file("big.bin", big());
    let run = repo.push("origin topic:one topic:two");
    for name in ["refs/heads/one", "refs/heads/two"] {
        assert_eq!(run.exits(1).target(name)["convergence_status"], "block");
    }
}

#[test]
fn a_bad_branch_that_is_not_checked_out_is_blocked() {
    let repo = Repo::topic().with_hook();
    repo.commit_file("big.bin", big());
    repo.git("switch main");
    repo.push("origin topic").exits(1).has("file_too_large");
}

#[test]
fn a_fix_that_is_not_committed_does_not_count() {
    let repo = Repo::topic_with_policy("").with_hook();
    repo.commit_file("big.bin", big());
    repo.write("big.bin", "small now");
    repo.write_policy("[budget]\nmax_file_size = '1 GiB'");
    repo.git("add --all");
    repo.push("origin topic").exits(1).has("file_too_large");
}

#[test]
fn a_new_branch_is_judged_on_what_the_destination_lacks() {
    let repo = Repo::topic().with_hook();
    repo.commit_file("big.bin", big());
    repo.publish("origin topic");
    repo.git("switch -c stacked");
    repo.commit_file("a.txt", "a");
    let run = repo.push("origin stacked");
    assert_eq!(run.is_clean().fact("admission", "commits"), 1);
}

#[test]
fn a_commit_that_only_another_remote_holds_is_still_judged() {
    let repo = Repo::topic().with_hook();
    repo.add_remote("backup");
    repo.commit_file("big.bin", big());
    repo.publish("backup topic");
    repo.push("origin topic").exits(1).has("file_too_large");
}

#[test]
fn the_first_push_to_an_empty_remote_judges_every_commit() {
    let repo = Repo::empty();
    let root = repo.commit_file("big.bin", big());
    repo.commit_removal("big.bin");
    repo.commit_file("a.txt", "a");
    repo.add_remote("origin");
    let run = repo.with_hook().push("origin main");
    assert_eq!(run.exits(1).finding("file_too_large")["commit"], root);
    assert_eq!(run.fact("admission", "commits"), 3);
}

#[test]
fn a_clean_first_push_passes() {
    let repo = Repo::local().with_hook();
    repo.add_remote("origin");
    let run = repo.push("origin main");
    run.exits(0).has_effect("base_unknown", "-");
    assert_eq!(run.receipt()["convergence_status"], "pass");
}

#[test]
fn a_big_file_taken_in_from_the_base_is_not_charged() {
    for update in ["rebase main", "merge --no-edit main"] {
        let repo = Repo::topic().with_hook();
        repo.commit_file("a.txt", "a");
        repo.publish("origin topic");
        repo.land("big.bin", big());
        repo.git(update);
        repo.push("--force origin topic").is_clean();
    }
}

#[test]
fn a_big_file_slipped_into_a_merge_commit_is_blocked() {
    let repo = Repo::topic().with_hook();
    repo.commit_file("a.txt", "a");
    repo.land("b.txt", "b");
    repo.git("merge --no-commit main");
    let merge = repo.commit_file("big.bin", big());
    let run = repo.push("origin topic");
    assert_eq!(run.exits(1).finding("file_too_large")["commit"], merge);
}

#[test]
fn a_forced_push_over_an_unfetched_tip_is_still_scanned() {
    let repo = Repo::topic().with_hook();
    repo.publish("origin topic");
    repo.colleague_pushes("topic", "theirs.txt", "theirs");
    repo.commit_file("big.bin", big());
    let run = repo.push("--force origin topic");
    run.exits(1).has_only(&["file_too_large"]);

    repo.git("reset --hard HEAD~");
    repo.commit_file("a.txt", "a");
    repo.push("--force origin topic").is_clean();
}

#[test]
fn deleting_a_topic_branch_passes() {
    let repo = Repo::topic().with_hook();
    repo.commit_file("big.bin", big());
    repo.publish("origin topic");
    repo.push("origin --delete topic").is_clean();
    assert!(!repo.origin().has_ref("topic"));
}

#[test]
fn nothing_to_push_passes() {
    Repo::published().with_hook().push("origin main").is_clean();
}

#[test]
fn a_dirty_worktree_passes() {
    let repo = Repo::topic().with_hook();
    repo.commit_file("a.txt", "a");
    repo.write("a.txt", "changed");
    repo.write("untracked.bin", big());
    repo.push("origin topic").is_clean();
}

#[test]
fn deleting_the_base_branch_is_blocked() {
    let repo = Repo::topic().with_hook();
    let run = repo.push("origin --delete main");
    run.exits(1).has_only(&["protected_ref"]);
    assert!(repo.origin().has_ref("main"));
}

#[test]
fn the_base_branch_may_advance_but_not_be_rewritten() {
    let repo = Repo::published().with_hook();
    repo.commit_file("a.txt", "a");
    repo.push("origin main").is_clean();
    repo.git("commit --amend -m Reworded");
    repo.at_each_stage()
        .have_effects("protected_ref", ["block", "-", "-"]);
    repo.push("--force origin main")
        .exits(1)
        .says("protected_ref");
}

#[test]
fn rewinding_the_base_branch_is_a_rewrite() {
    let repo = Repo::topic().with_hook();
    repo.land("a.txt", "a");
    let run = repo.push("--force origin main~:main");
    run.exits(1).has_only(&["protected_ref"]);
}

#[test]
fn an_unfetched_protected_tip_asks_for_a_fetch() {
    let repo = Repo::published().with_hook();
    let theirs = repo.colleague_pushes("main", "theirs.txt", "theirs");
    repo.commit_file("a.txt", "a");
    let run = repo.push("--force origin main");
    run.exits(1).has("protected_ref").says("fetch first");
    assert_eq!(repo.origin().id("main"), theirs);
}

#[test]
fn a_deletion_is_judged_by_the_policy_of_the_base() {
    let policy = "[repository]\nprotected = ['main', 'release/*']";
    let repo = Repo::topic_with_policy(policy).with_hook();
    repo.commit_policy("");
    repo.publish("origin topic:release/1.0 topic:releases-page");
    repo.push("origin :release/1.0")
        .exits(1)
        .has("protected_ref");
    repo.push("origin :releases-page").is_clean();
}

#[test]
fn only_the_home_remote_has_protected_refs() {
    let repo = Repo::published().with_hook();
    repo.add_remote("fork");
    repo.commit_file("a.txt", "a");
    repo.publish("fork main");
    repo.git("commit --amend -m Reworded");
    repo.push("--force fork main").is_clean();
}

#[test]
fn an_annotated_tag_on_an_unpushed_bad_commit_is_blocked() {
    let repo = Repo::topic().with_hook();
    let commit = repo.commit_file("big.bin", big());
    repo.git("tag --annotate -m Release v1");
    let run = repo.push("origin v1");
    assert_eq!(run.exits(1).finding("file_too_large")["commit"], commit);
    assert_eq!(run.target("refs/tags/v1")["convergence_status"], "block");
}

#[test]
fn tags_on_published_commits_and_on_blobs_pass() {
    let repo = Repo::topic().with_hook();
    repo.inherit("big.bin", big());
    repo.git("tag --annotate -m Release v1");
    repo.git("tag readme HEAD:README.md");
    repo.push("origin v1 readme").is_clean();
}

#[test]
fn renaming_a_big_file_of_the_base_passes() {
    let repo = Repo::topic().with_hook();
    repo.inherit("big.bin", big());
    repo.git("mv big.bin moved.bin");
    repo.commit("Move it");
    repo.push("origin topic").is_clean();
}

#[test]
fn an_lfs_pointer_to_a_big_file_passes() {
    let repo = Repo::topic().with_hook();
    repo.write(
        ".gitattributes",
        "*.psd filter=lfs diff=lfs merge=lfs -text\n",
    );
    repo.commit_file("art.psd", lfs_pointer(900 * MIB));
    repo.push("origin topic").is_clean();
}

#[test]
fn a_known_blob_copied_to_a_forbidden_path_is_blocked() {
    let repo = Repo::topic_with_policy("[budget]\nforbid = ['*.log']").with_hook();
    repo.commit_file("copy.log", repo.read("README.md"));
    let run = repo.push("origin topic");
    run.exits(1).has_paths("forbidden_path", &["copy.log"]);
}

#[test]
fn a_contributor_is_not_charged_for_history_that_the_fork_lacks() {
    let repo = Repo::topic().with_hook();
    repo.inherit("big.bin", big());
    repo.git("remote rename origin upstream");
    repo.add_remote("fork");
    repo.git("remote rename fork origin");
    repo.commit_file("a.txt", "a");
    repo.push("origin topic").is_clean();

    repo.commit_file("own.bin", filler("own", 6 * MIB));
    let run = repo.push("origin topic");
    run.exits(1).has_paths("file_too_large", &["own.bin"]);
}

#[test]
fn an_unrelated_branch_gets_the_defaults_and_not_the_policy_of_the_base() {
    let repo = Repo::topic_with_policy("[budget]\nforbid = ['*.html']").with_hook();
    repo.git("switch --orphan gh-pages");
    repo.commit_file("index.html", "<p>Hello</p>");
    repo.git("switch main");
    repo.push("origin gh-pages").is_clean();

    repo.git("switch gh-pages");
    repo.commit_file("big.bin", big());
    repo.push("origin gh-pages")
        .exits(1)
        .has_only(&["file_too_large"]);
}

#[test]
fn notes_pass() {
    let repo = Repo::topic_with_policy("[budget]\nmax_growth = '1 KiB'").with_hook();
    repo.git(["notes", "add", "-m", &"Reviewed. ".repeat(200)]);
    repo.push("origin refs/notes/commits").is_clean();
}

#[test]
fn an_edit_to_a_lockfile_that_was_already_large_passes() {
    let repo = Repo::topic().with_hook();
    repo.inherit("package-lock.json", big());
    repo.commit_file("package-lock.json", filler("edited", 6 * MIB + 100));
    repo.push("origin topic")
        .exits(0)
        .has_effect("file_too_large", "warn");
}

#[test]
fn a_push_to_a_url_is_judged_like_one_to_its_remote() {
    let repo = Repo::topic().with_hook();
    repo.inherit("big.bin", big());
    repo.commit_file("a.txt", "a");
    repo.push("../origin.git topic").is_clean();
    repo.push("../origin.git :main")
        .exits(1)
        .has("protected_ref");
}

#[test]
fn a_source_that_holds_spaces_is_understood() {
    let repo = Repo::topic().with_hook();
    repo.commit_file("big.bin", big());
    let run = repo.try_git(["push", "origin", "HEAD^{/Write big}:refs/heads/x"]);
    run.exits(1).says("file_too_large");
}

#[test]
fn a_replace_ref_does_not_hide_what_is_really_sent() {
    let repo = Repo::topic().with_hook();
    repo.commit_file("big.bin", big());
    repo.git("replace HEAD:big.bin HEAD:README.md");
    repo.push("origin topic").exits(1).has("file_too_large");
}

#[test]
fn a_sha256_repository_is_gated() {
    let repo = Repo::plain_folder();
    repo.git("init --object-format=sha256");
    repo.commit_file("a.txt", "a");
    repo.publish_to_origin();
    let commit = repo.commit_file("big.bin", big());
    let run = repo.with_hook().push("origin main:topic");
    assert_eq!(run.exits(1).finding("file_too_large")["commit"], commit);
}
