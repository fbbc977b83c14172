//! Where a branch's work is kept, and what the remotes say of it.

use super::{
    assert_branch, branch_with_work, entry, finished_branch, look, run_printed, squash_and_publish,
};
use crate::support::{Repo, Snapshot};

#[test]
fn each_way_of_landing_is_proven_and_nothing_is_written() {
    let repo = Repo::published();
    for name in ["merged", "picked", "squashed", "sent", "mine"] {
        branch_with_work(&repo, name, name);
    }
    repo.git("merge --no-ff merged");
    repo.git("cherry-pick picked");
    squash_and_publish(&repo, "squashed");
    repo.git("push origin sent");
    let before = Snapshot::of(&repo.path(".."));
    let seen = [look(&repo, ""), look(&repo, "--freshness live")];
    // The sandbox's own temporary folder aside.
    let mut changes = before.changes();
    changes.retain(|path| !path.starts_with("tmp"));
    assert!(changes.is_empty(), "{changes:?}");
    for seen in &seen {
        for name in ["merged", "picked", "squashed"] {
            assert_branch(seen, name, "integrated", true);
        }
        assert_branch(seen, "main", "pushed", false);
        assert_branch(seen, "sent", "pushed", false);
        assert_branch(seen, "mine", "only_here", false);
    }
    repo.closeout("overview").exits(0).says("mine: 1 commit");
    repo.closeout("overview --strict").exits(1);
    assert_eq!(run_printed(&repo, "", "To save"), 1);
    repo.closeout("overview --strict").exits(0);
}

#[test]
fn a_base_that_is_only_here_saves_nothing() {
    let own_remote = Repo::local();
    own_remote.git("remote add origin .");
    for repo in [Repo::local(), Repo::published(), own_remote] {
        branch_with_work(&repo, "topic", "a");
        repo.git("merge topic");
        repo.try_git("fetch");
        for flags in ["", "--base main", "--base heads/main"] {
            assert_branch(&look(&repo, flags), "topic", "only_here", false);
        }
    }
    Repo::local().closeout("overview").says("no remote");
}

#[test]
fn a_protected_or_checked_out_branch_is_never_safe() {
    let repo = Repo::published();
    for name in ["release/1", "old", "plain"] {
        finished_branch(&repo, name);
    }
    repo.commit_policy("[repository]\nprotected = ['release/*']");
    repo.git("push origin main");
    // This checkout is older than the policy.
    repo.git("switch old");
    let seen = look(&repo, "");
    assert_branch(&seen, "release/1", "integrated", false);
    assert_branch(&seen, "old", "integrated", false);
    assert_branch(&seen, "main", "pushed", false);
    assert_branch(&seen, "plain", "integrated", true);
}

#[test]
fn a_probe_believes_the_remote_and_not_the_last_fetch() {
    let repo = Repo::published();
    let start = repo.id("main");
    for name in ["dropped", "undone"] {
        branch_with_work(&repo, name, name);
    }
    repo.git("push origin dropped");
    squash_and_publish(&repo, "undone");
    repo.origin().git("branch -D dropped");
    repo.origin().git(["update-ref", "refs/heads/main", &start]);
    assert_branch(&look(&repo, ""), "undone", "integrated", true);
    let seen = look(&repo, "--freshness probe");
    assert_branch(&seen, "dropped", "only_here", false);
    assert_branch(&seen, "undone", "only_here", false);

    repo.colleague_pushes("main", "theirs", "");
    assert_branch(
        &look(&repo, "--freshness probe"),
        "undone",
        "integrated",
        false,
    );
    run_printed(&repo, "--freshness probe", "To see");
    assert_branch(
        &look(&repo, "--freshness probe"),
        "undone",
        "only_here",
        false,
    );
}

#[test]
fn a_remote_that_hangs_has_a_deadline_and_proves_nothing() {
    let repo = Repo::published();
    finished_branch(&repo, "done");
    repo.git(["config", "remote.origin.uploadpack", "sleep 30 #"]);
    let seen = look(&repo, "--freshness probe --timeout 2");
    assert_branch(&seen, "done", "integrated", false);
    assert_eq!(seen["convergence_status"], "warn");
}

#[test]
fn a_damaged_branch_is_unknown_beside_the_others() {
    let repo = Repo::published();
    finished_branch(&repo, "done");
    repo.write(".git/refs/heads/lost", format!("{}\n", "1".repeat(40)));
    let seen = look(&repo, "");
    assert_branch(&seen, "lost", "unknown", false);
    assert_branch(&seen, "done", "integrated", true);
    repo.closeout("overview --strict").exits(1);
}

#[test]
fn stashes_and_tags_are_work_too() {
    let repo = Repo::published();
    repo.git("tag v1");
    repo.closeout("overview --strict").exits(0);
    let seen = look(&repo, "--freshness probe");
    assert_eq!(entry(&seen, "tags", "name", "v1")["state"], "only_here");

    branch_with_work(&repo, "kept", "a");
    repo.git("tag archive kept");
    repo.git("branch -D kept");
    repo.closeout("overview --strict").exits(1).says("archive");
    repo.git("tag -d archive");

    for message in ["first", "second"] {
        repo.write("note", message);
        repo.git(["stash", "push", "-u", "-m", message]);
    }
    let seen = look(&repo, "");
    assert_eq!(seen["stashes"][1]["commit"], repo.id("stash@{1}"));
    repo.closeout("overview --strict")
        .exits(1)
        .says("2 stashes");
}

#[test]
fn a_topic_is_never_saved_onto_the_base_and_names_stay_names() {
    let repo = Repo::published();
    finished_branch(&repo, "a`b`&c");
    finished_branch(&repo, "dashed");
    repo.git("update-ref -m commit refs/heads/-D dashed");
    let base = repo.id("main");
    repo.git("config push.default upstream");
    branch_with_work(&repo, "it's;$(x)", "a");
    repo.git(["branch", "--set-upstream-to=origin/main", "it's;$(x)"]);
    assert_eq!(run_printed(&repo, "", "To save"), 1);
    assert_eq!(repo.origin().id("main"), base);
    run_printed(&repo, "", "To delete");
    let seen = look(&repo, "");
    assert_eq!(seen["branches"].as_array().unwrap().len(), 2);
    assert_eq!(seen["convergence_status"], "pass");
}

#[test]
fn main_keeps_its_name_only_if_it_can_be_fast_forwarded() {
    let repo = Repo::published();
    let mine = repo.commit_file("a", "");
    assert_eq!(run_printed(&repo, "", "To save"), 1);
    assert_eq!(repo.origin().id("main"), mine);

    let theirs = repo.colleague_pushes("main", "theirs", "");
    let mine = repo.commit_file("b", "");
    assert_eq!(run_printed(&repo, "--freshness probe", "To save"), 1);
    assert_eq!(repo.origin().id("main"), theirs);
    assert_eq!(repo.origin().id(&format!("main-{}", &mine[..7])), mine);
}

#[test]
fn a_branch_or_worktree_with_no_commit_of_its_own_is_not_finished() {
    for script in [
        "git branch new",
        "git branch new main~",
        "git branch new main~ && git switch new && git merge main && git switch main",
        "git -c core.logAllRefUpdates=false branch new",
        "git worktree add ../new",
        "git worktree add -b new ../new origin/main",
        "git worktree add -b new ../new main^2",
        "git worktree add --detach ../new",
        "git push origin main:new && git fetch && git worktree add ../new new",
        "git worktree add ../new && cd ../new && git commit --allow-empty -m Undone \
         && git reset --hard HEAD~1",
        "git worktree add --detach ../new && cd ../new && git commit --allow-empty -m Undone \
         && git reset --hard HEAD~1",
        "git switch -c new && git commit --allow-empty -m Old && git switch main \
         && git worktree add -B new ../new main",
    ] {
        let repo = Repo::published();
        branch_with_work(&repo, "topic", "a");
        repo.git("merge --no-ff topic");
        repo.git("push origin main");
        repo.git("branch -d topic");
        repo.shell(script).exits(0);
        let seen = look(&repo, "");
        assert_eq!(seen["commands"], serde_json::json!([]), "{script}");
        assert_eq!(seen["convergence_status"], "pass", "{script}");
    }
}

#[test]
fn finished_work_is_recognised_without_a_commit_in_its_reflog() {
    let repo = Repo::published();
    branch_with_work(&repo, "reviewed", "b");
    repo.git("merge --no-ff reviewed");
    repo.git("push origin reviewed");
    repo.git("branch -d reviewed");
    repo.git("worktree add ../reviewed reviewed");
    branch_with_work(&repo, "old", "a");
    repo.git("merge --no-ff old");
    repo.git("push origin main");
    repo.git("reflog expire --expire=all refs/heads/old");
    let seen = look(&repo, "");
    assert_branch(&seen, "reviewed", "integrated", true);
    assert_branch(&seen, "old", "integrated", true);
}

#[test]
fn a_probe_finds_work_at_the_push_url() {
    let (repo, strict) = (Repo::published(), "overview --strict --freshness probe");
    repo.git("init --bare ../fork.git");
    repo.git("remote set-url --push origin no-push");
    repo.closeout(strict).exits(0);
    branch_with_work(&repo, "topic", "a");
    repo.git("notes add -m reviewed");
    repo.closeout(strict)
        .exits(1)
        .says("push URL of origin did not answer");
    repo.git("remote set-url --push origin ../fork.git");
    assert_eq!(run_printed(&repo, "--freshness probe", "To save"), 2);
    repo.closeout(strict).exits(0);
    assert_branch(&look(&repo, "--freshness probe"), "topic", "pushed", false);
}

#[test]
fn the_push_to_a_mirror_runs_and_mirrors_nothing() {
    let repo = Repo::published();
    repo.git("push origin main:theirs");
    repo.git("config remote.origin.mirror true");
    let commit = repo.commit_file("a", "a");
    assert_eq!(run_printed(&repo, "", "To save"), 1);
    assert_eq!(repo.origin().id("main"), commit);
    assert!(repo.origin().has_ref("refs/heads/theirs"));
}

#[test]
fn a_bare_clone_without_trees_can_be_read() {
    let repo = Repo::published();
    finished_branch(&repo, "done");
    repo.git("push origin done");
    repo.origin().git("config uploadpack.allowFilter true");
    let clone = repo.clone_origin("treeless.git", "--bare --filter=tree:0");
    clone
        .closeout("overview")
        .exits(0)
        .never_says("cannot be read");
    let seen = look(&clone, "--freshness probe");
    assert_eq!(seen["status"], "pass", "{seen:#}");
    assert_branch(&seen, "done", "integrated", false);
}
