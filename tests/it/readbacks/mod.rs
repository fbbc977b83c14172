//! Live evidence: probes, files, URLs, refs and providers, and how their outcomes combine.

mod files_and_refs;
mod http;
mod layers;
#[cfg(unix)]
mod probes;
#[cfg(unix)]
mod providers;
mod story;
mod trust;

use crate::support::{Repo, Run};

/// A published repository whose policy has the check `it`, required at merge, with these keys.
fn with_check(keys: &str) -> Repo {
    Repo::topic_with_policy(&format!(
        "[checks.it]\nlayer = 'runtime'\nrequired = ['merge']\n{keys}\n"
    ))
}

/// Runs `it` alone, trusted and online.
#[track_caller]
fn ask(repo: &Repo) -> Run {
    repo.gate("--check it --trust-commands --freshness probe")
}

/// The outcome of `it`, and the exit status that goes with it when it is required.
#[track_caller]
fn assert_outcome(run: &Run, outcome: &str, codes: &[&str]) {
    assert_eq!(run.check("it")["outcome"], outcome, "{run}");
    let status = match outcome {
        "pass" => 0,
        "block" => 3,
        _ => 1,
    };
    run.exits(status).has_only(codes);
}
