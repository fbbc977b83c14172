//! What is judged: `-C`, `--target`, `--base` and `--all-worktrees`.

use crate::support::{Repo, big};

#[test]
fn the_default_target_is_the_current_branch() {
    let repo = Repo::topic();
    let commit = repo.commit_file("a.txt", "a");
    let run = repo.gate("");
    assert_eq!(run.list("targets").len(), 1);
    assert_eq!(run.target("refs/heads/topic")["commit"], commit);
    assert_eq!(
        run.target("refs/heads/topic")["base"],
        repo.id("origin/main")
    );
}

#[test]
fn any_spelling_of_a_commit_can_be_the_target() {
    let repo = Repo::topic();
    let commit = repo.commit_file("big.bin", big());
    repo.git("tag --annotate -m Release v1");
    repo.git("switch main");
    repo.gate("").exits(0);
    for target in ["topic", "refs/heads/topic", "v1", "topic~0", &commit[..10]] {
        let run = repo.gate(["--target", target]);
        run.exits(1).has("file_too_large");
        assert_eq!(run.list("targets")[0]["commit"], commit);
    }
}

#[test]
fn a_detached_head_is_judged() {
    let repo = Repo::published();
    repo.git("switch --detach");
    repo.gate("--stage release").is_clean();
    repo.commit_file("big.bin", big());
    repo.gate("").exits(1).has("file_too_large");
}

#[test]
fn the_base_sets_the_range() {
    let repo = Repo::topic();
    repo.commit_file("big.bin", big());
    repo.commit_file("a.txt", "a");
    assert_eq!(repo.gate("").exits(1).fact("admission", "commits"), 2);
    assert_eq!(
        repo.gate("--base HEAD~")
            .exits(0)
            .fact("admission", "commits"),
        1
    );
}

#[test]
fn stage_push_without_the_hook_judges_what_the_remote_lacks() {
    let repo = Repo::topic();
    repo.commit_file("big.bin", big());
    repo.gate("--stage push").exits(1).has("file_too_large");
    repo.publish("origin topic");
    repo.gate("--stage push").exits(0).lacks("file_too_large");
}

#[test]
fn a_subfolder_stands_for_the_whole_repository() {
    let repo = Repo::topic_with_policy("[budget]\nforbid = ['/top.txt']");
    repo.write("top.txt", "a");
    repo.commit_file("deep/er/a.txt", "a");
    repo.write("untracked.txt", "a");
    let run = repo.sibling("home").gate("-C ../work/deep/er");
    run.has_paths("forbidden_path", &["top.txt"])
        .has("dirty_worktree");
}

#[test]
fn a_bare_repository_can_be_judged() {
    let repo = Repo::topic();
    repo.commit_file("big.bin", big());
    repo.publish("origin topic");
    repo.origin().gate("").is_clean();
    repo.origin()
        .gate("--target topic")
        .has_only(&["file_too_large"]);
}

#[test]
fn other_worktrees_count_only_when_asked_for() {
    let repo = Repo::local();
    let dirty = repo.add_worktree("dirty");
    dirty.write("untracked.txt", "a");
    repo.add_worktree("heavy").commit_file("big.bin", big());
    repo.gate("").is_clean();
    dirty.gate("").has("dirty_worktree").lacks("file_too_large");

    for from in [&repo, &dirty] {
        let run = from.gate("--all-worktrees");
        assert_eq!(run.exits(1).list("targets").len(), 3);
        assert_eq!(run.target("refs/heads/main")["convergence_status"], "pass");
        assert_eq!(run.finding("dirty_worktree")["ref"], "refs/heads/dirty");
        assert_eq!(run.finding("file_too_large")["ref"], "refs/heads/heavy");
    }
}

#[test]
fn a_worktree_that_was_deleted_by_hand_is_left_out() {
    let repo = Repo::local();
    std::fs::remove_dir_all(repo.add_worktree("gone").root()).unwrap();
    assert_eq!(
        repo.gate("--all-worktrees").exits(0).list("targets").len(),
        1
    );
}
