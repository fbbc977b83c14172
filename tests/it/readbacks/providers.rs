//! Owners' own programs.

use serde_json::{Value, json};

use super::{ask, assert_outcome, with_check};
use crate::support::Repo;

/// The script is outside the worktree, so that no finding can quote it from the policy.
fn with_provider(script: &str) -> Repo {
    let other = "[checks.other]\nkind = 'file'\npath = 'README.md'";
    let repo = with_check(&format!(
        "kind = 'provider'\nowner = 'ops'\nrun = ['../provider']\n{other}"
    ));
    repo.write_script("../provider", format!("#!/bin/sh\n{script}\n"));
    repo
}

fn replying(mut reply: Value) -> Repo {
    reply["schema"] = "closeout.provider.v1".into();
    with_provider(&format!("cat > ../request; echo '{reply}'"))
}

#[test]
fn the_request_names_only_the_selected_owners() {
    let repo = replying(json!({"outcome": "pass"}));
    let head = repo.commit_file("a", "a");
    assert_outcome(&ask(&repo), "pass", &[]);
    let request: Value = serde_json::from_str(&repo.read("../request")).unwrap();
    let expected = json!({
        "schema": "closeout.provider_request.v1", "check": "it", "stage": "merge", "freshness": "probe",
        "commit": head, "base": repo.id("origin/main"), "owners": ["ops"],
    });
    assert_eq!(request, expected);
}

#[test]
fn a_providers_findings_keep_their_code_and_place() {
    let finding = json!({"code": "port_drift", "message": "8080 is not listening", "path": "ports.toml", "line": 3});
    let run = ask(&replying(
        json!({"outcome": "fail", "status": "warn", "findings": [finding]}),
    ));
    assert_outcome(&run, "fail", &["port_drift"]);
    run.has_verdicts("warn", "block")
        .has_paths("port_drift", &["ports.toml"]);
    assert_eq!(run.finding("port_drift")["line"], 3);
}

#[test]
fn a_token_is_masked_before_a_long_message_is_cut() {
    let token = format!("hf_{}", "k7Qz".repeat(9).split_at(34).0);
    let words = format!("{} {token}", "-".repeat(965));
    let finding = json!({"code": "leak", "message": words, "next": words});
    ask(&replying(json!({"outcome": "fail", "findings": [finding]})))
        .has("leak")
        .says("***")
        .never_says("k7Qz");
}

#[test]
fn only_a_pass_lets_a_required_provider_through() {
    for (outcome, code) in [
        ("fail", "evidence_failed"),
        ("unknown", "evidence_missing"),
        ("skip", "evidence_missing"),
        ("block", "provider_failed"),
    ] {
        assert_outcome(
            &ask(&replying(json!({"outcome": outcome}))),
            outcome,
            &[code],
        );
    }
    ask(&replying(json!({"outcome": "pass", "status": "warn"})))
        .exits(0)
        .has_verdicts("warn", "pass");
    ask(&replying(json!({"outcome": "pass", "status": "block"}))).exits(3);
}

#[test]
fn each_fault_has_its_code_and_spares_the_other_checks() {
    const VALID: &str = r#"{"schema": "closeout.provider.v1", "outcome": "pass"}"#;
    for (script, code) in [
        ("yes RAW".to_owned(), "provider_output_limit"),
        (
            format!("echo '{VALID}'; echo RAW >&2; exit 7"),
            "provider_failed",
        ),
        ("echo RAW; kill -SEGV $$".to_owned(), "provider_failed"),
        (r"printf 'RAW\377'".to_owned(), "provider_invalid_output"),
        ("echo RAW".to_owned(), "provider_invalid_output"),
        ("true".to_owned(), "provider_invalid_output"),
        (format!("echo '{VALID} RAW'"), "provider_invalid_output"),
        (
            format!("echo '{}'", VALID.replace("pass", "RAW")),
            "provider_invalid_output",
        ),
        (
            format!("echo '{}'", VALID.replace("v1", "RAW")),
            "provider_invalid_output",
        ),
        (
            r#"echo '["closeout.provider.v1", "pass", null, null]'"#.to_owned(),
            "provider_invalid_output",
        ),
        (
            format!(
                "echo '{}'",
                VALID.replace('}', r#", "findings": [{"code": "RAW x", "message": ""}]}"#)
            ),
            "provider_invalid_output",
        ),
    ] {
        let run = with_provider(&script).gate("--check it,other --trust-commands");
        assert_outcome(&run, "block", &[code]);
        assert_eq!(run.never_says("RAW").check("other")["outcome"], "pass");
    }
}

#[test]
fn a_missing_or_slow_provider_blocks_health() {
    let missing = ask(&with_check("kind = 'provider'\nrun = ['no-such-provider']"));
    assert_outcome(&missing, "block", &["provider_missing"]);
    assert!(missing.list("commands_run").is_empty());
    let slow = with_check("kind = 'provider'\nrun = ['sleep', '60']\ntimeout = '200ms'");
    assert_outcome(&ask(&slow), "block", &["provider_timeout"]);
}

#[test]
fn the_example_provider_works() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/templates/provider.sh");
    let repo = with_check(&format!(
        "kind = 'provider'\nrun = ['sh', '{example}', '../REVISION']"
    ));
    assert_outcome(&ask(&repo), "unknown", &["revision_unreadable"]);
    repo.write("../REVISION", "0000\n");
    assert_outcome(&ask(&repo), "fail", &["revision_drift"]);
    repo.write("../REVISION", repo.id("HEAD"));
    assert_outcome(&ask(&repo), "pass", &[]);
}
