//! The `command` check, and the runner behind every probe.

use std::time::{Duration, Instant};

use super::{ask, assert_outcome, with_check};
use crate::support::{CLOSEOUT, Repo};

fn with_script(script: &str, keys: &str) -> Repo {
    with_check(&format!(
        "kind = 'command'\nrun = ['sh', '-c', '''{script}''']\n{keys}"
    ))
}

/// Waits for the process whose id a script left in `../pid` to be gone.
#[track_caller]
fn assert_ends(repo: &Repo) {
    let deadline = Instant::now() + Duration::from_secs(20);
    let arguments = format!("-o stat= -p {}", repo.read("../pid"));
    // An orphan stays a zombie where nothing reaps it, as in some containers.
    while repo
        .command("ps")
        .args(arguments.as_str())
        .run()
        .stdout
        .trim()
        .starts_with(['S', 'R'])
    {
        assert!(
            Instant::now() < deadline,
            "the probe's child is still running"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_probe_must_exit_with_zero_and_print_the_text() {
    let repo = with_script("git rev-parse HEAD", "contains = '{commit}'");
    let run = ask(&repo);
    assert_outcome(&run, "pass", &[]);
    assert_eq!(run.list("commands_run")[0][2], "git rev-parse HEAD");

    for (script, keys) in [
        ("echo {commit}; exit 1", "contains = '{commit}'"),
        ("echo other", "contains = '{commit}'"),
    ] {
        assert_outcome(
            &ask(&with_script(script, keys)),
            "fail",
            &["evidence_failed"],
        );
    }
}

#[test]
fn arguments_reach_no_shell() {
    let repo = with_check(
        "kind = 'command'\nrun = ['echo', '$(touch ran); *']\ncontains = '$(touch ran); *'",
    );
    assert_outcome(&ask(&repo), "pass", &[]);
    assert!(!repo.path("ran").exists());
    with_check("kind = 'command'\nrun = 'make test'")
        .gate("")
        .exits(3)
        .has("policy_invalid");
}

#[test]
fn gits_repository_variables_are_cleared() {
    let repo = with_script("test -z \"$GIT_DIR$GIT_INDEX_FILE$GIT_PREFIX\"", "");
    let command = repo
        .command(CLOSEOUT)
        .env("GIT_DIR", repo.path(".git"))
        .env("GIT_PREFIX", "a/");
    assert_outcome(
        &command
            .args("gate --format json --check it --trust-commands")
            .run(),
        "pass",
        &[],
    );
}

#[test]
fn a_time_out_ends_the_whole_group() {
    let repo = with_script("sleep 60 & echo $! > ../pid; wait", "timeout = '1s'");
    assert_outcome(&ask(&repo), "block", &["provider_timeout"]);
    assert_ends(&repo);
}

#[test]
fn a_child_left_behind_neither_holds_up_the_answer_nor_survives() {
    let repo = with_script("sleep 600 & echo $! > ../pid", "");
    assert_outcome(&ask(&repo), "pass", &[]);
    assert_ends(&repo);
}

#[test]
fn an_interrupt_ends_the_whole_group() {
    let repo = with_script("sleep 600 & echo $! > ../pid; kill -INT $PPID; wait", "");
    repo.closeout("gate --check it --trust-commands").exits(130);
    assert_ends(&repo);
}

#[test]
fn stdout_and_stderr_share_one_limit() {
    let both = "head -c 600 /dev/zero; head -c 600 /dev/zero >&2";
    assert_outcome(&ask(&with_script(both, "max_output = 1200")), "pass", &[]);
    assert_outcome(
        &ask(&with_script(both, "max_output = 1199")),
        "block",
        &["provider_output_limit"],
    );
}

#[test]
fn independent_probes_run_side_by_side_and_report_in_order() {
    // Each waits until all have started, which they cannot do one after another.
    let names = ["h", "g", "f", "e", "d", "c", "b", "a"];
    let check = |name| {
        let script = format!(
            "touch ../met/{name}; until [ $(ls ../met | wc -l) -eq 8 ]; do sleep 0.05; done"
        );
        format!(
            "[checks.{name}]\nkind = 'command'\nowner = 'probes'\ntimeout = '30s'\nrun = ['sh', '-c', '{script}']\n"
        )
    };
    let repo = Repo::topic_with_policy(&names.map(check).concat());
    std::fs::create_dir(repo.path("../met")).unwrap();
    let run = repo.gate("--owner probes --trust-commands");
    run.is_clean();
    assert!(
        run.list("checks")
            .iter()
            .map(|check| &check["id"])
            .eq(&names)
    );
}
