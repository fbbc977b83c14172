//! The steps of findings about remotes and the base. Each is run from another folder, with another
//! branch checked out.

use crate::support::Repo;
use crate::upstream::beside_a_namesake;

/// Runs the step of `code` for `topic`, and sees the finding go and `main` stay.
#[track_caller]
fn clears(repo: &Repo, flags: &str, code: &str) {
    repo.git("switch --detach");
    let outside = repo.sibling("home");
    let gate = || outside.gate(format!("-C {} --target topic {flags}", repo.location()));
    let main = repo.origin().id("main");
    outside.follow(&gate(), code);
    gate().lacks(code);
    assert_eq!(repo.origin().id("main"), main);
}

fn pushed_as(name: &str) -> Repo {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "a");
    repo.publish(&format!("-u origin topic:{name}"));
    repo
}

#[test]
fn behind_upstream() {
    for name in ["topic", "review"] {
        let repo = pushed_as(name);
        let theirs = repo.colleague_pushes(name, "b.txt", "b");
        clears(&repo, "--freshness probe", "behind_upstream");
        assert_eq!(repo.id("topic"), theirs);
    }
}

#[test]
fn diverged_from_a_colleague_keeps_their_work() {
    for was_pulled_once in [false, true] {
        let repo = pushed_as("review");
        let other = repo.clone_origin("other", "--branch review");
        other.git("config user.email colleague@example.invalid");
        let theirs = other.commit_file("b.txt", "b");
        other.publish("");
        repo.git("fetch");
        if was_pulled_once {
            repo.git("merge origin/review");
            repo.git("reset --hard HEAD~");
        }
        repo.commit_file("c.txt", "c");
        repo.gate("").never_says("--force");
        clears(&repo, "", "diverged_upstream");
        repo.git(format!("merge-base --is-ancestor {theirs} topic"));
        repo.id("topic:c.txt");
    }
}

#[test]
fn diverged_by_ones_own_rewrite_is_pushed_with_a_lease() {
    let repo = pushed_as("review");
    repo.git("commit --amend -m Reworded");
    let run = repo.gate("");
    clears(&repo, "", "diverged_upstream");
    assert_eq!(repo.origin().id("review"), repo.id("topic"));

    // The lease is on what was judged, so a stale step cannot drop newer work.
    let theirs = repo.colleague_pushes("review", "b.txt", "b");
    repo.git("fetch");
    let step = run.finding("diverged_upstream")["next"].as_str().unwrap();
    repo.shell(&crate::support::commands_in(step)[0]).exits(1);
    assert_eq!(repo.origin().id("review"), theirs);
}

#[test]
fn a_rewritten_base_branch_is_never_forced() {
    let repo = Repo::published();
    repo.commit_file("a.txt", "a");
    repo.publish("origin main");
    repo.git("commit --amend -m Reworded");
    let run = repo.gate("");
    repo.follow(run.never_says("--force"), "diverged_upstream");
    repo.gate("").lacks("diverged_upstream");
}

#[test]
fn unpushed_commits() {
    let under_another_name = pushed_as("review");
    let tracking_the_base = Repo::topic();
    tracking_the_base.git("branch --set-upstream-to origin/main");
    tracking_the_base.git("config push.default upstream");
    let beside_a_tag = Repo::topic();
    beside_a_tag.git("tag topic");
    for (repo, name) in [
        (under_another_name, "review"),
        (tracking_the_base, "topic"),
        (beside_a_namesake(), "topic-2"),
    ] {
        let tip = repo.commit_file("b.txt", "b");
        clears(&repo, "--freshness probe", "unpushed_commits");
        assert_eq!(repo.origin().id(name), tip);
    }
    beside_a_tag.commit_file("b.txt", "b");
    beside_a_tag.follow(&beside_a_tag.gate(""), "unpushed_commits");
    beside_a_tag.gate("").lacks("unpushed_commits");
}

#[test]
fn protected_ref() {
    for is_fetched in [false, true] {
        let repo = Repo::topic();
        repo.commit_file("a.txt", "a");
        let theirs = repo.colleague_pushes("main", "b.txt", "b");
        if is_fetched {
            repo.git("fetch");
        }
        repo.git("switch main");
        repo.follow(&repo.dry_push("--force origin topic:main"), "protected_ref");
        repo.dry_push("origin topic:main").is_clean();
        assert_eq!(repo.id("topic~"), theirs);
    }
}

#[test]
fn base_unknown() {
    for (policy, flags) in [
        ("", ""),
        ("", "--freshness probe"),
        ("[repository]\nbase = 'main'", ""),
    ] {
        let repo = Repo::topic_with_policy(policy);
        repo.commit_file("a.txt", "a");
        repo.publish("origin topic");
        repo.land("b.txt", "b");
        let job = repo.clone_origin("job", "--single-branch --branch topic");
        clears(&job, flags, "base_unknown");
    }
}

#[test]
fn cached_observation() {
    let repo = pushed_as("topic");
    repo.colleague_pushes("main", "b.txt", "b");
    clears(&repo, "--freshness probe", "cached_observation");
}

#[test]
fn unfinished_commit() {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "a");
    repo.write("a.txt", "better");
    repo.commit("fixup! Write a.txt");
    repo.land("a.txt", "in conflict, which folding need not meet");
    clears(&repo, "", "unfinished_commit");
    assert_eq!(repo.git("show topic:a.txt"), "better");
}

#[test]
fn a_rebase_that_has_stopped_is_not_called_integrated() {
    let repo = Repo::topic();
    repo.commit_file("README.md", "ours\n");
    repo.colleague_pushes("main", "README.md", "theirs\n");
    repo.shell("git fetch && git rebase origin/main").exits(1);
    repo.gate("")
        .has("operation_in_progress")
        .lacks("already_integrated");
}

#[test]
fn work_on_top_of_a_squashed_branch_catches_up_without_a_conflict() {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "one\n");
    repo.commit_file("a.txt", "two\n");
    repo.publish("--set-upstream origin topic");
    repo.colleague_pushes("main", "a.txt", "two\n");
    repo.publish("origin :topic");
    repo.git("fetch");
    repo.commit_file("b.txt", "more\n");
    repo.follow(&repo.gate(""), "behind_base");
    repo.gate("").lacks("behind_base");
}
