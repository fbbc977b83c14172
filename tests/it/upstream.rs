//! Admission: a branch against those that git would push it to and pull it from.

use crate::support::Repo;

fn pushed_topic() -> Repo {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "a");
    repo.publish("-u origin topic");
    repo
}

#[test]
fn a_pushed_branch_is_ready_to_merge() {
    let run = pushed_topic().gate("--freshness probe");
    run.is_clean().has_verdicts("pass", "pass");
}

#[test]
fn a_branch_behind_its_upstream() {
    let repo = pushed_topic();
    repo.colleague_pushes("topic", "b.txt", "b");
    repo.git("fetch");
    let stages = repo.at_each_stage();
    stages.have_effects("behind_upstream", ["-", "block", "block"]);
    stages
        .merge
        .has_only(&["behind_upstream"])
        .has_verdicts("pass", "block");
}

#[test]
fn a_branch_that_diverged_from_its_upstream() {
    let repo = pushed_topic();
    repo.git("commit --amend -m Reworded");
    let stages = repo.at_each_stage();
    stages.have_effects("diverged_upstream", ["-", "block", "block"]);
    stages
        .merge
        .lacks("behind_upstream")
        .has_verdicts("pass", "block");
}

#[test]
fn a_branch_ahead_of_its_upstream() {
    let repo = pushed_topic();
    repo.commit_file("b.txt", "b");
    let stages = repo.at_each_stage();
    stages.have_effects("unpushed_commits", ["-", "warn", "block"]);
    stages.merge.exits(0).has_verdicts("pass", "warn");
}

#[test]
fn a_branch_that_was_never_pushed() {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "a");
    repo.at_each_stage()
        .have_effects("unpushed_commits", ["-", "warn", "block"]);
}

#[test]
fn a_commit_pushed_under_another_name_is_not_unpushed() {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "a");
    repo.publish("origin topic:other-name");
    repo.gate("--freshness probe").is_clean();
}

#[test]
fn tracking_the_base_does_not_make_it_the_upstream() {
    let repo = Repo::published();
    repo.git("switch -c topic --track origin/main");
    repo.commit_file("a.txt", "a");
    repo.land("b.txt", "b");
    let run = repo.gate("--freshness probe");
    run.exits(0).has_only(&["behind_base", "unpushed_commits"]);
}

#[test]
fn the_upstream_is_on_the_remote_that_the_branch_pushes_to() {
    let repo = Repo::topic();
    repo.add_remote("fork");
    repo.git("config branch.topic.pushRemote fork");
    repo.commit_file("a.txt", "a");
    repo.commit_file("b.txt", "b");
    repo.publish("fork topic");
    repo.gate("--freshness probe").is_clean();
    repo.git("reset --hard HEAD~");
    repo.gate("--freshness probe")
        .exits(1)
        .has("behind_upstream");
}

/// Someone else's `topic` is on the remote, and has been fetched. Ours has one commit.
pub fn beside_a_namesake() -> Repo {
    let repo = Repo::topic();
    let other = repo.clone_origin("other", "");
    other.commit_file("theirs.txt", "theirs");
    other.publish("origin HEAD:refs/heads/topic");
    repo.git("fetch");
    repo.commit_file("a.txt", "a");
    repo
}

#[test]
fn an_upstream_of_another_name_is_compared_and_its_namesake_is_not() {
    for setting in [
        "push.default simple",
        "push.default upstream",
        "remote.origin.push refs/heads/topic:refs/heads/mine",
    ] {
        let repo = beside_a_namesake();
        repo.git(format!("config {setting}"));
        let flag = if setting.starts_with("push") {
            "-u"
        } else {
            ""
        };
        repo.publish(&format!("{flag} origin topic:mine"));
        repo.gate("--freshness probe").is_clean();

        repo.colleague_pushes("mine", "b.txt", "b");
        for freshness in ["probe", "live", "cached"] {
            let run = repo.gate(["--freshness", freshness]);
            run.exits(1).has("behind_upstream").says("origin/mine");
        }
    }
}

#[test]
fn a_namesake_is_the_upstream_only_if_git_would_push_to_it() {
    for (setting, would_push) in [
        ("push.default simple", false),
        ("push.default nothing", false),
        ("push.default upstream", false),
        ("push.default current", true),
        ("push.autoSetupRemote true", true),
        ("remote.origin.push HEAD", true),
    ] {
        let repo = beside_a_namesake();
        repo.git(format!("config {setting}"));
        let tried = repo.try_git("push --dry-run --porcelain");
        assert_eq!(
            tried.stdout.contains(":refs/heads/topic"),
            would_push,
            "{tried}"
        );
        let run = repo.gate("--freshness probe");
        assert_eq!(
            run.codes().contains(&"diverged_upstream"),
            would_push,
            "{setting}\n{run}"
        );
        run.never_says("--force");
    }
}

#[test]
fn a_branch_that_was_pushed_without_tracking_still_has_its_upstream() {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "a");
    repo.publish("origin topic");
    repo.git("commit --amend -m Reworded");
    repo.gate("").exits(1).has("diverged_upstream");
}

#[test]
fn an_upstream_may_be_at_a_url() {
    let repo = beside_a_namesake();
    repo.git("init --bare ../fork.git");
    repo.publish("-u ../fork.git topic");
    repo.gate("--freshness probe").is_clean();
    repo.gate("").has_only(&["cached_observation"]);

    repo.commit_file("b.txt", "b");
    repo.gate("--freshness probe")
        .has_only(&["unpushed_commits"])
        .says("git push ../fork.git topic");
    repo.publish("");
    repo.git("reset --hard HEAD~");
    repo.gate("--freshness probe")
        .has_only(&["behind_upstream"]);
}

#[test]
fn a_branch_that_pulls_from_one_place_and_pushes_to_another_answers_to_both() {
    let repo = pushed_topic();
    repo.add_remote("fork");
    repo.git("config remote.pushDefault fork");
    repo.publish("fork topic");
    repo.colleague_pushes("topic", "b.txt", "b");
    repo.gate("--freshness live")
        .has_only(&["behind_upstream"])
        .says("origin/topic");
}
