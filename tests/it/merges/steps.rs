//! The next steps act on the judged branch, wherever it is checked out.

use super::squash;
use crate::support::{Repo, commands_in};

/// Gives `test` a `topic` with one commit after `prepare`: checked out here, nowhere, and in
/// another worktree.
fn in_each_checkout(prepare: fn(&Repo), test: fn(&Repo)) {
    for commands in [
        &[][..],
        &["switch main"],
        &["switch main", "worktree add ../linked topic"],
    ] {
        let repo = Repo::topic();
        repo.commit_file("a.txt", "ours\n");
        prepare(&repo);
        commands.iter().for_each(|command| drop(repo.git(*command)));
        let main = repo.id("main");
        test(&repo);
        assert_eq!(repo.id("main"), main);
    }
}

#[test]
fn catching_up_clears_behind_base() {
    in_each_checkout(
        |repo| drop(repo.land("b.txt", "theirs\n")),
        |repo| {
            repo.follow(&repo.gate("--target topic"), "behind_base");
            repo.gate("--target topic").lacks("behind_base");
        },
    );
}

#[test]
fn catching_up_fetches_first_and_keeps_what_was_pushed() {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "ours\n");
    repo.publish("-u origin topic");
    repo.colleague_pushes("main", "b.txt", "theirs\n");
    repo.follow(&repo.gate("--freshness probe"), "behind_base");
    repo.gate("--freshness probe")
        .has_only(&["unpushed_commits"]);
}

#[test]
fn merging_and_resolving_clears_merge_conflict() {
    in_each_checkout(
        |repo| drop(repo.land("a.txt", "theirs\n")),
        |repo| {
            let run = repo.gate("--target topic");
            let step = run.finding("merge_conflict")["next"].as_str().unwrap();
            repo.shell(&commands_in(step)[0])
                .says("Merge conflict in a.txt");
            let linked = repo.sibling("linked");
            let checkout = if linked.root().exists() {
                &linked
            } else {
                repo
            };
            checkout.commit_file("a.txt", "both\n");
            repo.gate("--target topic").exits(0).lacks("merge_conflict");
        },
    );
}

#[test]
fn an_integrated_branch_is_deleted() {
    in_each_checkout(squash, |repo| {
        repo.follow(&repo.gate("--target topic"), "already_integrated");
        assert!(!repo.has_ref("refs/heads/topic"));
    });
}

#[test]
fn a_protected_branch_is_not_offered_for_deletion() {
    let repo = Repo::topic_with_policy("[repository]\nprotected = ['main', 'topic']");
    repo.gate("")
        .has("already_integrated")
        .never_says("branch -D");
}
