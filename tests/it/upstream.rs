//! Admission: a branch against the branch of the same name on the remote.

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
