//! What each kind of pipeline judges, and by whose policy.

use super::runner::{DEFAULT_DEPTH, FULL, Pipeline};
use super::{LOOSE, STRICT, is_held_to_the_base, loosening, oversized};
use crate::support::{CLOSEOUT, Repo, Run};

/// The head and the base, by their names in `repo`.
#[track_caller]
fn judged(run: &Run, repo: &Repo, stage: &str, [head, base]: [&str; 2]) {
    let target = &run.list("targets")[0];
    let found = [&run.receipt()["stage"], &target["commit"], &target["base"]];
    assert_eq!(found, [stage, &repo.id(head), &repo.id(base)], "{run}");
}

/// The checkout blocks. The printed fetch settles it, and so does `--freshness live`.
#[track_caller]
fn needs_a_fetch(pipeline: &Pipeline, depth: u32) -> Run {
    let job = pipeline.job(depth);
    let run = job.ci("");
    run.exits(1).has_effect("history_incomplete", "block");
    job.checkout.follow(&run, "history_incomplete");
    is_held_to_the_base(&job.ci(""));
    let run = pipeline.job(depth).ci("--freshness live");
    is_held_to_the_base(&run);
    run
}

#[test]
fn a_detached_pipeline_is_judged_by_the_target_branchs_tip() {
    let repo = loosening();
    let pipeline = Pipeline::detached(&repo);
    let job = pipeline.job(FULL);
    let before = job.checkout.snapshot();
    let run = job.ci("--freshness live");
    is_held_to_the_base(&run);
    judged(&run, &repo, "merge", ["topic", "main"]);
    before.assert_unchanged();
    job.ci("--policy-from head").exits(0);
    job.ci("--enforce health").exits(0);
    // A history of under 20 commits is not even shallow.
    for depth in [1, DEFAULT_DEPTH] {
        needs_a_fetch(&pipeline, depth);
    }
    pipeline.job(DEFAULT_DEPTH).ci("").says("GIT_DEPTH");
    let child = pipeline.with(&[("CI_PIPELINE_SOURCE", "parent_pipeline")]);
    judged(&child.job(FULL).ci(""), &repo, "merge", ["topic", "main"]);
}

#[test]
fn the_target_branch_need_not_be_the_default_one() {
    let repo = Repo::topic_with_policy(LOOSE);
    repo.commit_policy(STRICT);
    repo.publish("origin topic:stable");
    repo.commit_file("video.mp4", oversized("video"));
    let pipeline =
        Pipeline::detached(&repo).with(&[("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "stable")]);
    judged(
        &needs_a_fetch(&pipeline, 1),
        &repo,
        "merge",
        ["topic", "origin/stable"],
    );

    let external = Pipeline::branch(&repo, "topic", "external_pull_request_event").with(&[
        ("CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME", "topic"),
        ("CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME", "stable"),
    ]);
    is_held_to_the_base(&external.job(FULL).ci(""));
}

#[test]
fn merged_results_judge_the_real_head() {
    let repo = loosening();
    let pipeline = Pipeline::merged(&repo, "merged_result", "main", "--no-ff");
    repo.land("after.txt", "after the merge was made\n");
    for depth in [FULL, DEFAULT_DEPTH] {
        let run = pipeline.job(depth).ci("");
        is_held_to_the_base(&run);
        judged(&run, &repo, "merge", ["topic", "main~1"]);
    }
    needs_a_fetch(&pipeline, 1);
}

#[test]
fn a_train_is_not_charged_with_the_cars_ahead_and_may_have_squashed_the_head() {
    let repo = loosening();
    repo.git("switch -c ahead main");
    repo.commit_file("ahead.bin", oversized("ahead"));
    let run = Pipeline::merged(&repo, "merge_train", "ahead", "--no-ff")
        .job(FULL)
        .ci("");
    is_held_to_the_base(&run);
    judged(&run, &repo, "merge", ["topic", "ahead"]);
    let squashed = Pipeline::merged(&repo, "merge_train", "ahead", "--squash");
    judged(
        &needs_a_fetch(&squashed, FULL),
        &repo,
        "merge",
        ["topic", "ahead"],
    );
}

#[test]
fn a_forks_own_main_is_not_the_base() {
    let repo = loosening();
    let pipeline = Pipeline::in_fork(&repo);
    for depth in [FULL, 1] {
        judged(
            &needs_a_fetch(&pipeline, depth),
            &repo,
            "merge",
            ["topic", "main"],
        );
    }
    let unreadable = pipeline.with(&[(
        "CI_MERGE_REQUEST_PROJECT_URL",
        repo.sibling("absent").location(),
    )]);
    let run = unreadable.job(FULL).ci("--freshness live");
    run.exits(1)
        .has_only(&["history_incomplete", "live_evidence_unavailable"]);
}

#[test]
fn a_base_left_by_an_earlier_job_does_not_judge() {
    let repo = Repo::topic_with_policy(LOOSE);
    repo.commit_file("video.mp4", oversized("video"));
    let earlier = || {
        Pipeline::branch(&repo, "main", "push")
            .job(DEFAULT_DEPTH)
            .checkout
    };
    let folders = [earlier(), earlier()];
    repo.land(".closeout.toml", format!("version = 1\n{STRICT}"));
    let [one, other] =
        folders.map(|folder| Pipeline::detached(&repo).job_in(folder, DEFAULT_DEPTH));
    let run = one.ci("");
    run.exits(1).has_effect("cached_observation", "block");
    one.checkout.follow(&run, "cached_observation");
    is_held_to_the_base(&one.ci(""));
    is_held_to_the_base(&other.ci("--freshness live"));
}

#[test]
fn one_more_push_does_not_clear_a_branch() {
    let repo = loosening();
    let first = Pipeline::push(&repo, "topic");
    judged(
        &needs_a_fetch(&first, DEFAULT_DEPTH),
        &repo,
        "push",
        ["topic", "main"],
    );
    repo.commit_file("more.txt", "more\n");
    let second = Pipeline::push(&repo, "topic");
    needs_a_fetch(&second, 1);
    let protected = second.with(&[("CI_COMMIT_REF_PROTECTED", "true")]);
    protected.job(FULL).ci("").is_clean();
}

#[test]
fn a_push_to_the_default_branch_is_judged_by_its_policy_before() {
    let repo = loosening();
    repo.git("switch main");
    repo.git("merge topic");
    let pipeline = Pipeline::push(&repo, "main");
    let run = pipeline.job(DEFAULT_DEPTH).ci("");
    is_held_to_the_base(&run);
    judged(&run, &repo, "push", ["main", "main~1"]);
    needs_a_fetch(&pipeline, 1);
}

#[test]
fn tags_are_releases_and_other_sources_ask_about_merging() {
    let repo = loosening();
    repo.git("tag -a -m One v1 main");
    repo.git("tag v2 topic");
    let run = Pipeline::tag(&repo, "v1").job(FULL).ci("");
    judged(run.exits(0), &repo, "release", ["main", "main"]);
    needs_a_fetch(&Pipeline::tag(&repo, "v2"), DEFAULT_DEPTH).has("not_integrated");
    for source in ["schedule", "web", "api", "trigger", "pipeline"] {
        let run = Pipeline::branch(&repo, "topic", source).job(FULL).ci("");
        is_held_to_the_base(&run);
        judged(&run, &repo, "merge", ["topic", "main"]);
    }
    Pipeline::branch(&repo, "main", "schedule")
        .job(DEFAULT_DEPTH)
        .ci("")
        .is_clean();
}

#[test]
fn a_tag_on_an_unrelated_history_does_not_bring_its_own_policy() {
    let repo = Repo::topic_with_policy(STRICT);
    repo.git("switch --orphan fresh");
    repo.write("video.mp4", oversized("video"));
    repo.commit_policy(LOOSE);
    repo.git("tag v1");
    is_held_to_the_base(&Pipeline::tag(&repo, "v1").job(FULL).ci(""));
    Pipeline::push(&repo, "fresh").job(FULL).ci("").exits(0);
}

#[test]
fn a_forced_push_to_the_default_branch_needs_the_commit_that_it_dropped() {
    let repo = loosening();
    repo.git("branch --force main topic");
    needs_a_fetch(&Pipeline::push(&repo, "main"), FULL);
}

#[test]
fn the_bases_commands_are_trusted_unless_a_fork_runs_in_the_target_project() {
    let probe =
        "[checks.probe]\nkind = 'command'\nrun = ['git', '--version']\nrequired = ['merge']\n";
    let repo = Repo::topic_with_policy(probe);
    repo.commit_policy(&probe.replace("--version", "status"));
    let pipeline = Pipeline::detached(&repo);
    assert_eq!(
        pipeline.job(FULL).ci("").is_clean().list("commands_run")[0][1],
        "--version"
    );
    let job = pipeline
        .with(&[("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "99")])
        .job(FULL);
    job.ci("").exits(1).has_only(&["command_untrusted"]);
    job.ci("--trust-commands").is_clean();
}

#[test]
fn visibility_is_the_projects_and_not_a_forks() {
    let repo = Repo::topic_with_policy("[repository]\nvisibility = 'public'\n");
    repo.commit_file("a.txt", "a\n");
    let run = Pipeline::detached(&repo).job(FULL).ci("");
    run.has("visibility_mismatch")
        .says("GitLab says that it is private");
    Pipeline::in_fork(&repo)
        .job(FULL)
        .ci("--freshness live")
        .is_clean();
}

#[test]
fn a_missing_or_malformed_variable_is_a_wrong_call() {
    let repo = loosening();
    let job = Pipeline::merged(&repo, "merged_result", "main", "--no-ff").job(FULL);
    for (name, value) in [
        ("CI_COMMIT_SHA", "abc"),
        ("CI_DEFAULT_BRANCH", ""),
        ("CI_MERGE_REQUEST_IID", "seven"),
        ("CI_MERGE_REQUEST_IID", ""),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", ""),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "main"),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", ""),
    ] {
        let run = job.command(CLOSEOUT).args("ci").env(name, value).run();
        run.exits(2).says(&format!("{name} is not"));
    }
    job.ci("--no-check-runs")
        .says("--no-check-runs has no effect");
}
