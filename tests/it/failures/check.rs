//! The policy check, on logs and on records.

use super::*;

pub fn with_check(keys: &str) -> Repo {
    let repo = Repo::local();
    let head = "[checks.tools]\nkind = 'tool_failures'\nrequired = ['merge']";
    repo.commit_policy(&format!("{head}\n{keys}\n"));
    repo
}

#[test]
fn a_failing_tool_warns_on_health_and_blocks_where_required() {
    let repo = with_check("logs = ['logs/*.jsonl']");
    repo.write("logs/s.jsonl", claude_errors(4, &Value::Null));
    repo.write("logs/deep/other.jsonl", plain("unmatched", "xxxx"));
    let before = repo.snapshot();
    let run = repo.gate("--check tools");
    run.exits(1)
        .has_verdicts("warn", "block")
        .never_says("PRIVATE");
    let finding = run.finding(CODE);
    let evidence =
        json!({"tool": "Bash", "failures": 4, "threshold": 3, "threshold_source": "static"});
    assert_eq!(finding["evidence"], evidence);
    assert_eq!(
        finding["detail"],
        "Session s1, in logs/s.jsonl: lines 2, 4, 6, 8."
    );
    assert_eq!(
        (&finding["path"], &finding["line"]),
        (&json!("logs/s.jsonl"), &json!(8))
    );
    assert_eq!(run.check("tools")["outcome"], "fail");
    repo.gate("--check tools --stage push").exits(0).has(CODE);
    before.assert_unchanged();
}

#[test]
fn a_recovered_tool_is_listed_and_passes() {
    let repo = with_check("logs = '~/agent'");
    repo.write("../home/agent/s.jsonl", plain("a", "xxxx...") + "damage\n");
    let run = repo.gate("--check tools --strict");
    run.exits(0).has(CODE).has_verdicts("pass", "pass");
    run.says("has recovered").says("in ~/agent/s.jsonl");
    assert_eq!(run.check("tools")["outcome"], "pass");
    assert_eq!(run.fact("tools", "damaged_lines"), 1);
}

#[test]
fn a_policy_sets_thresholds_for_all_tools_and_for_one() {
    let repo = with_check("logs = ['*.jsonl']\nthreshold = 1\nthresholds = { Bash = 5 }");
    repo.write(
        "deep/s.jsonl",
        plain("Bash", "xxxxx") + &plain("Edit", "xx"),
    );
    let evidence =
        json!({"tool": "Edit", "failures": 2, "threshold": 1, "threshold_source": "policy"});
    assert_eq!(
        repo.gate("--check tools").finding(CODE)["evidence"],
        evidence
    );
    let run = repo.closeout("failures --format json --check tools deep");
    assert_eq!(counts(&run), ["Edit 2"]);
    repo.closeout("failures --check budget deep").exits(2);
}

#[test]
fn a_log_that_is_missing_or_foreign_is_unknown_and_hides_nothing() {
    for log in [
        "gone.jsonl",
        "none/*.jsonl",
        "*.ndjson",
        "foreign.txt",
        "$UNSET/log",
    ] {
        let repo = with_check(&format!("logs = ['{log}', 's.jsonl']"));
        repo.write("foreign.txt", "PRIVATE\n");
        repo.write("s.jsonl", plain("a", "."));
        let run = repo.gate("--check tools");
        assert_eq!(run.exits(1).check("tools")["outcome"], "unknown", "{log}");
        run.never_says("PRIVATE");
        repo.write("s.jsonl", plain("a", "xxxx"));
        assert_eq!(repo.gate("--check tools").has(CODE).codes().len(), 2);
    }
}

#[test]
fn many_errors_of_no_known_tool_are_not_a_pass() {
    let repo = with_check("logs = 's.jsonl'");
    let log = claude_errors(4, &Value::Null);
    let results: String = log.split_inclusive('\n').skip(1).step_by(2).collect();
    repo.write("s.jsonl", results);
    let run = repo.gate("--check tools");
    assert_eq!(run.exits(1).check("tools")["outcome"], "unknown");
}

#[test]
fn a_check_that_could_never_fail_is_refused() {
    for (keys, reason) in [
        ("records = false", "names no source"),
        ("records = true\nthreshold = 200", "can never be exceeded"),
        (
            "records = true\nwindow = 9\nthresholds.a = 9",
            "can never be exceeded",
        ),
        ("records = true\nwindow = 3", "cannot be 3"),
        ("logs = ['logs', '!logs/old']", "cannot leave files out"),
    ] {
        with_check(keys)
            .gate("")
            .exits(3)
            .has("policy_invalid")
            .says(reason);
    }
}

#[test]
fn recorded_runs_are_counted_by_check() {
    let unit = "[checks.unit]\nkind = 'recorded'\nrun = ['git', 'rev-parse', '--verify', 'fixed']";
    let repo = with_check(&format!("records = true\nthreshold = 1\n{unit}"));
    let outcome = || repo.gate("--check tools").check("tools")["outcome"].clone();
    assert_eq!(outcome(), "unknown");
    repo.closeout("record unit");
    assert_eq!(outcome(), "pass");
    repo.closeout("record unit");
    assert_eq!(counts(repo.gate("--check tools").exits(1)), ["unit 2"]);
    repo.git("tag fixed");
    repo.closeout("record unit").exits(0);
    repo.gate("--check tools").exits(0).says("has recovered");
}
