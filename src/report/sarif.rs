//! The `sarif` format: SARIF 2.1.0, within the limits of GitHub's code scanning.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::github::{explanation, file_of};
use super::layers;
use crate::model::codes::Code;
use crate::model::receipt::{Finding, Receipt};
use crate::model::vocabulary::{Effect, Named, Verdict};
use crate::support::text;
use crate::support::text::percent_encode;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const MAX_RESULTS: usize = 25_000;
/// Code scanning refuses a result without a location, so one about no file is put on the policy.
const ANCHOR: &str = ".closeout.toml";

pub fn render(receipt: &Receipt) -> String {
    let mut findings: Vec<_> = receipt.findings.iter().collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.worst_effect()));
    findings.extend(&receipt.excepted);
    let omitted = findings.len().saturating_sub(MAX_RESULTS);
    findings.truncate(MAX_RESULTS);
    let codes: BTreeSet<_> = findings.iter().map(|f| f.code.as_str()).collect();
    let evidence = layers::rows(receipt).into_iter().map(|row| {
        json!({
            "layer": row.layer, "outcome": row.outcome, "check": row.check,
            "description": row.description, "settle": row.settle,
        })
    });
    let mut run = json!({
        "tool": {"driver": {
            "name": "closeout",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": codes.into_iter().map(rule).collect::<Vec<_>>(),
        }},
        "invocations": [{"executionSuccessful": receipt.status != Verdict::Block}],
        "results": findings.into_iter().map(result).collect::<Vec<_>>(),
        "properties": {
            "stage": receipt.stage,
            "status": receipt.status,
            "convergence_status": receipt.convergence_status,
            "write_mode": receipt.write_mode,
            "partial": receipt.is_partial(),
            "required_not_selected": receipt.required_not_selected,
            "targets": receipt.targets,
            "layers": receipt.layers,
            "evidence": evidence.collect::<Vec<_>>(),
            "results_omitted": omitted,
        },
    });
    let goals = Vec::from_iter(super::task::goals(receipt));
    if !goals.is_empty() {
        run["properties"]["goals"] = goals.into();
    }
    super::json::render(&json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

fn rule(code: &str) -> Value {
    let (when, remedy) = match Code::from_name(code).map(Code::rule) {
        Some(rule) => (rule.when, rule.remedy),
        None => ("An owner's own program reported this.", "Ask that owner."),
    };
    json!({
        "id": code,
        "shortDescription": message(&code.replace('_', " ")),
        "fullDescription": message(when),
        "help": message(remedy),
    })
}

fn result(finding: &Finding) -> Value {
    let level = match finding.worst_effect() {
        Effect::Block => "error",
        Effect::Warn => "warning",
        Effect::Note | Effect::Pass => "note",
    };
    let identity = json!([
        finding.code,
        finding.check,
        finding.path.as_ref().unwrap_or(&finding.message),
        finding.line,
    ]);
    let fingerprint = text::hex(&Sha256::digest(identity.to_string()));
    let mut result = json!({
        "ruleId": finding.code,
        "level": level,
        "message": message(&explanation(finding)),
        "locations": [{"physicalLocation": location(finding)}],
        "partialFingerprints": {"closeout/v1": fingerprint},
        "properties": {
            "check": finding.check,
            "owner": finding.owner,
            "health": finding.health,
            "convergence": finding.convergence,
            "unverified": finding.unverified,
        },
    });
    if let Some(exception) = &finding.exception {
        result["suppressions"] =
            json!([{"kind": "external", "status": "accepted", "justification": exception.reason}]);
    }
    result
}

fn location(finding: &Finding) -> Value {
    let Some(path) = file_of(finding) else {
        return json!({"artifactLocation": {"uri": ANCHOR}, "region": {"startLine": 1}});
    };
    let exact = finding.path_hex.as_deref().and_then(from_hex);
    let bytes = exact.unwrap_or_else(|| path.into_bytes());
    let parts: Vec<_> = bytes.split(|b| *b == b'/').map(percent_encode).collect();
    let mut region = json!({"startLine": finding.line.unwrap_or(1).max(1)});
    if let Some(column @ 1..) = finding.column {
        region["startColumn"] = column.into();
    }
    json!({"artifactLocation": {"uri": parts.join("/")}, "region": region})
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
    (0..hex.len()).step_by(2).map(byte).collect()
}

/// In SARIF, even plain text has placeholders in braces and links in brackets.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    json!({"text": text.replace("](", "]\\(")})
}
