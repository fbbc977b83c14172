//! In CI the base's policy judges, so that a change cannot loosen its own gate.

use super::job::{Depth, Job, assert_has, open_pull_request};
use crate::support::{Repo, big};

const LOOSE: &str = "[budget]\nmax_file_size = '50 MiB'\n";
const PROBE: &str =
    "[checks.probe]\nkind = 'command'\nrun = ['git', '--version']\nrequired = ['merge']\n";

#[test]
fn a_looser_policy_must_be_merged_first() {
    let repo = Repo::topic_with_policy("[budget]\nmax_file_size = '1 MiB'\n");
    repo.write("video.mp4", big());
    repo.commit_policy(LOOSE);
    let job = Job::pull_request(&repo, Depth::Full);

    job.ci("").exits(1).has_only(&["file_too_large"]);
    let diff = "\n-max_file_size = '1 MiB'\n+max_file_size = '50 MiB'\n";
    assert_has(
        &job.summary(),
        &["```diff", diff, "merge the policy change first"],
    );
    job.ci("--policy-from head").is_clean();
}

#[test]
fn a_base_without_a_policy_means_the_defaults() {
    let repo = Repo::topic();
    repo.write("video.mp4", big());
    repo.commit_policy("[budget]\nmax_file_size = '5.5 MiB'\n");
    let job = Job::pull_request(&repo, Depth::Full);
    job.ci("").exits(1).says("the limit is 5 MiB");
    assert_has(&job.summary(), &["+max_file_size"]);
    assert!(!job.summary().contains("merge the policy change first"));
}

#[test]
fn an_invalid_policy_blocks_at_the_head_and_can_be_mended_on_the_base() {
    let repo = Repo::topic_with_policy(LOOSE);
    repo.commit_policy("budgte = 1\n");
    let breaking = Job::pull_request(&repo, Depth::Full);
    breaking.ci("").exits(3).has_only(&["policy_invalid"]);
    breaking
        .log("")
        .says("::error file=.closeout.toml,line=2,col=1,title=health%3A policy_invalid::");
    breaking.ci("--enforce convergence").exits(1);

    let repo = Repo::topic_with_policy("budgte = 1\n");
    repo.commit_policy(LOOSE);
    let run = Job::pull_request(&repo, Depth::Full).ci("");
    run.exits(0)
        .has_only(&["policy_fallback"])
        .has_verdicts("warn", "pass");
}

#[test]
fn only_the_bases_commands_are_trusted_and_not_under_pull_request_target() {
    let repo = Repo::topic_with_policy(PROBE);
    repo.commit_policy(&PROBE.replace("--version", "status"));
    repo.publish("origin topic");
    let job = Job::pull_request(&repo, Depth::Full);
    let run = job.ci("");
    assert_eq!(run.is_clean().list("commands_run")[0][1], "--version");
    job.ci("--policy-from head")
        .exits(1)
        .has_only(&["command_untrusted"]);

    let (payload, _) = open_pull_request(&repo);
    let at = ("refs/heads/main", &*repo.id("main"));
    let run = Job::new(&repo, "pull_request_target", payload, at, Depth::Full).ci("");
    run.exits(1).has_only(&["command_untrusted"]);
    assert!(run.list("commands_run").is_empty());
}
