//! Task files, through `resume` and as a check.

use serde_json::json;

use super::{fifo, link};
use crate::support::{Repo, Run};

const POLICY: &str = "
[checks.good]
kind = 'command'
run = ['true']
[checks.bad]
kind = 'command'
owner = 'web'
run = ['false']
[checks.unit]
kind = 'recorded'
run = ['true']
inputs = ['README.md']
[checks.marker]
kind = 'command'
owner = 'old'
run = ['touch', 'marker']
";

fn claim(evidence: &str) -> String {
    format!("[[done]]\nresult = 'It works'\nevidence = {evidence}\n")
}

fn resume(repo: &Repo, task: &str, flags: &str) -> Run {
    repo.write("TASK.toml", task);
    repo.closeout(format!(
        "resume TASK.toml --trust-commands --format json {flags}"
    ))
}

#[test]
fn only_the_named_checks_run_and_each_claim_is_judged() {
    let repo = Repo::topic_with_policy(POLICY);
    let claims = [
        "'good'",
        "['good', 'bad', 'unit']",
        "['good', 'unit']",
        "[]",
        "'goood'",
    ]
    .map(claim);
    let run = resume(&repo, &format!("goal = 'Ship'\n{}", claims.concat()), "");
    run.exits(1)
        .has("claim_contradicted")
        .says("did you mean `good`?");
    let claims = run.check("task")["facts"]["claims"].as_array().unwrap();
    let statuses: Vec<_> = claims.iter().map(|claim| &claim["status"]).collect();
    let unverified = "claim_unverified";
    assert_eq!(
        statuses,
        [
            "confirmed",
            "claim_contradicted",
            unverified,
            unverified,
            unverified
        ]
    );
    assert_eq!(
        run.names("selected_check_ids"),
        ["bad", "good", "task", "unit"]
    );
    assert_eq!(run.names("required_not_selected"), ["admission", "budget"]);
    assert!(!repo.path("marker").exists());
}

#[test]
fn the_goal_comes_first_and_the_remaining_work_last() {
    let repo = Repo::topic_with_policy(POLICY);
    let task = format!(
        "plan = 'Rewrite'\ncorrections = ['Keep the API']\ngoal = \"Ship\\n::error::x\\u001b[2J\"\n\
         authorized = 'Push'\n[[remaining]]\nresult = 'Deploy'\nevidence = 'bad'\n{}date = 2026-01-05",
        claim("'good'")
    );
    repo.write(
        "docs/TASK.toml",
        format!("\u{feff}{}", task.replace('\n', "\r\n")),
    );
    let before = repo.snapshot();
    let run = repo.closeout("-C docs resume TASK.toml --trust-commands");
    run.exits(0).never_says("\x1b").never_says("::error");
    let parts = [
        "Ship",
        "Keep the API",
        "Push",
        "Rewrite",
        "confirmed",
        "2026-01-05",
        "good: pass, seen 2",
        "Deploy",
    ];
    assert!(
        parts
            .map(|part| run.stdout.find(part).expect(part))
            .is_sorted(),
        "{run}"
    );
    before.assert_unchanged();
}

#[test]
fn a_record_confirms_a_claim_until_its_inputs_change() {
    let repo = Repo::topic_with_policy(POLICY);
    let task = format!("goal = 'Ship'\n{}", claim("'unit'"));
    let run = resume(&repo, &task, "");
    assert!(
        run.finding("claim_unverified")["next"]
            .to_string()
            .contains("closeout record unit")
    );
    repo.closeout("record unit").exits(0);
    resume(&repo, &task, "").is_clean();
    repo.write("README.md", "changed");
    resume(&repo, &task, "").exits(1).has("claim_unverified");
}

#[test]
fn the_scope_and_frozen_owners_bind_a_task_file_too() {
    let repo = Repo::topic_with_policy(&format!("{POLICY}[owners.old]\nfrozen = true"));
    let task = format!("goal = 'Ship'\n{}", claim("['good', 'marker']"));
    for flags in ["", "--owner repo"] {
        resume(&repo, &task, flags)
            .exits(1)
            .has_only(&["claim_unverified"]);
        assert!(!repo.path("marker").exists());
    }
    resume(&repo, &task, "--owner repo,old").is_clean();
    assert!(repo.path("marker").exists());
    resume(&repo, &task, "--owner nobody").exits(2);
    let task = format!("goal = 'Ship'\n{}", claim("'task'"));
    resume(&repo, &task, "")
        .exits(1)
        .has_only(&["claim_unverified"]);
}

#[test]
fn a_goal_changes_only_with_a_new_correction() {
    let repo = Repo::topic();
    repo.inherit(
        "TASK.toml",
        "goal = 'Port all of it'\ncorrections = 'No Java'\nold_key = 1",
    );
    resume(&repo, "goal = '''Port all\nof it'''", "").is_clean();
    let narrowed = "goal = 'Port some'\ncorrections = ['No Java']";
    let run = resume(&repo, narrowed, "");
    run.exits(0)
        .has_verdicts("warn", "warn")
        .says("-Port all of it\\n+Port some");
    resume(&repo, narrowed, "--strict")
        .exits(1)
        .has_only(&["goal_changed"]);
    resume(
        &repo,
        "goal = 'Port some'\ncorrections = ['No Java', 'Some will do']",
        "",
    )
    .is_clean();
}

#[test]
fn secrets_are_reported_and_never_echoed() {
    let body = "a1B2".repeat(9);
    let token = format!("ghp_{body}");
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} OPENSSH PRIVATE KEY-----"));
    let repo = Repo::topic();
    repo.inherit(
        "TASK.toml",
        format!("goal = '''Use\n{begin}\n{body}\n{end}'''"),
    );
    for task in [
        format!("goal = 'Use {token}'\n{}", claim(&format!("'{token}'"))),
        format!("goal = 'Ship' # {token}"),
        format!("goal = \"Use\\n{token}\""),
        format!("goal = \"\\u0067hp_{body}\""),
        format!("goal = \"With {begin}\\n{body}\\n{end}\""),
        format!("goal = 'Ship'\nplan = ['{begin}', '{body}', '{end}']"),
        format!("goal = 'Ship'\n{begin}\n{body}=\n{end}"),
        format!("goal = 'Ship'\n[[done]]\nresult = 'a'\ndate = 'see the log, {token}'"),
        format!("goal = 'Pull https://me:{body}@host.invalid/a'"),
    ] {
        let run = resume(&repo, &task, "");
        assert_ne!(run.has("secret_in_task").never_says("a1B2").status, 0);
        repo.closeout("resume TASK.toml").never_says("a1B2");
    }
    resume(&repo, "goal = 'Ship'", "")
        .has_only(&["goal_changed"])
        .never_says("a1B2");
}

#[test]
fn a_bad_file_blocks_health_and_says_where() {
    let repo = Repo::topic();
    let run = resume(&repo, "gaol = 'Ship'\n[[done]]\nevidence = 1", "");
    run.exits(3)
        .has_only(&["task_invalid"])
        .says("did you mean `goal`?")
        .says("TASK.toml:3:12");
    resume(&repo, &format!("goal = {}", "[".repeat(100_000)), "").exits(3);
    resume(&repo, &"# filler\n".repeat(200_000), "")
        .exits(3)
        .says("1 MiB");
    fifo(&repo, "pipe");
    link(&repo, "loop", "loop");
    for file in ["pipe", "loop", "absent", "."] {
        let run = repo.closeout(["resume", file, "--format", "json"]);
        run.exits(3).has_paths("task_invalid", &[file]);
    }
}

#[test]
fn as_a_check_it_judges_the_targets_own_copy() {
    let repo = Repo::topic_with_policy(
        "[checks.handover]\nkind = 'task'\npath = 'TASK.toml'\nrequired = 'push'",
    );
    repo.commit_file("TASK.toml", format!("goal = 'Ship'\n{}", claim("[]")));
    repo.write("TASK.toml", format!("goal = 'Ship'\n{}", claim("'budget'")));
    repo.gate("--check handover,budget").is_clean();
    repo.gate("--check handover")
        .exits(1)
        .has_only(&["claim_unverified"]);
    repo.dry_push("origin topic")
        .has_only(&["claim_unverified"]);
}

#[test]
fn the_template_is_a_valid_task_file() {
    let run = resume(
        &Repo::topic(),
        include_str!("../../../templates/task.toml"),
        "",
    );
    assert_eq!(run.is_clean().check("task")["facts"]["claims"], json!([]));
}

#[test]
fn a_broken_policy_does_not_hide_the_goal() {
    let repo = Repo::topic_with_policy("nonsense = 1");
    repo.write("TASK.toml", format!("goal = 'Ship'\n{}", claim("'budget'")));
    let run = repo.closeout("resume TASK.toml");
    run.exits(3)
        .says("Goal\n  Ship")
        .says("policy_invalid")
        .never_says("confirmed");
}
