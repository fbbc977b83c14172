//! Links to other repositories.

use super::push;
use crate::support::Repo;

const UNDECLARED: &str = "submodule_undeclared";
const UNPUSHED: &str = "submodule_unpushed";

/// A topic whose base has a published submodule, and that submodule.
fn with_submodule() -> (Repo, Repo) {
    let repo = Repo::published();
    repo.git("clone --bare ../origin.git ../lib.git");
    repo.git("-c protocol.file.allow=always submodule add ../lib.git lib");
    repo.commit("Add the library");
    repo.publish("origin main");
    repo.git("switch -c topic");
    let library = repo.sibling("work/lib");
    (repo, library)
}

#[test]
fn a_worktree_that_was_swept_up_blocks() {
    let repo = Repo::topic();
    repo.git("worktree add --detach trees/one");
    repo.commit("Everything");
    repo.follow(
        push(&repo).exits(1).has_paths(UNDECLARED, &["trees/one"]),
        UNDECLARED,
    );
    push(&repo).is_clean();
    assert!(repo.path("trees/one/README.md").exists());
}

#[test]
fn deleting_the_entry_strands_the_link() {
    let (repo, _) = with_submodule();
    repo.commit_removal(".gitmodules");
    push(&repo).exits(1).has_paths(UNDECLARED, &["lib"]);
}

#[test]
fn an_unpushed_commit_warns_and_then_blocks_a_release() {
    for head in ["main", "--detach"] {
        let (repo, library) = with_submodule();
        library.git(format!("switch {head}"));
        library.commit_file("new", "new");
        repo.commit("Move the library on");
        let before = repo.snapshot();
        repo.gate("--stage release --freshness probe").has(UNPUSHED);
        before.assert_unchanged();
        let stages = repo.at_each_stage();
        stages.have_effects(UNPUSHED, ["warn", "warn", "block"]);
        repo.follow(&stages.push, UNPUSHED);
        repo.at_each_stage().have_effects(UNPUSHED, ["-"; 3]);
    }
}

#[test]
fn a_release_asks_the_remote_of_a_submodule_that_is_not_checked_out() {
    let (repo, library) = with_submodule();
    library.commit_file("new", "new");
    repo.commit("Move the library on");
    repo.publish("origin topic:main");
    let clone = repo.clone_origin("plain", "");
    clone
        .gate("--stage release --freshness probe")
        .exits(1)
        .has(UNPUSHED);
    library.commit_file("newer", "newer");
    library.publish("origin main");
    clone.gate("--stage release --freshness probe").is_clean();
}

#[test]
#[cfg_attr(windows, ignore = "overwrites a file that git hides on Windows")]
fn a_submodules_clone_that_cannot_be_opened_is_no_pass() {
    let (repo, library) = with_submodule();
    library.commit_file("new.txt", "new");
    repo.commit("Move the library on");
    repo.write("lib/.git", "gitdir: ../nowhere");
    repo.gate("--stage push").has("repository_unreadable");
}
