//! Writes the result of `closeout failures` as text or as JSON.

use serde_json::{Value, json};

use crate::agent_logs::{ErrorCounts, NEXT_STEPS, RepeatedFailure};
use crate::model::codes::Code;
use crate::model::vocabulary::Verdict;
use crate::report;
use crate::support::text::{self, plain};

const SCHEMA: &str = "closeout.failures.v1";

pub fn as_json(report: &ErrorCounts) -> impl serde::Serialize {
    #[derive(serde::Serialize)]
    struct JsonReport<L, U> {
        schema: &'static str,
        findings: Vec<Value>,
        findings_omitted: u64,
        unattributed_errors: u64,
        logs: L,
        unread: U,
    }
    let findings = report.findings.all();
    JsonReport {
        schema: SCHEMA,
        findings: findings.map(|f| finding_as_json(report, f)).collect(),
        findings_omitted: report.findings.omitted,
        unattributed_errors: report.findings.unattributed_errors,
        logs: &report.logs,
        unread: &report.unread,
    }
}

fn finding_as_json(report: &ErrorCounts, finding: &RepeatedFailure) -> Value {
    let place = |(log, lines): (usize, Vec<u64>)| (report.logs[log].path.as_str(), lines);
    let mut places: Vec<_> = finding.lines_by_log().into_iter().map(place).collect();
    let (path, lines) = places.pop().unwrap_or_default();
    let earlier = places
        .iter()
        .map(|(path, lines)| json!({"path": path, "lines": lines}));
    json!({
        "kind": Code::RepeatedToolFailure,
        "severity": "warning",
        "evidence": finding.evidence,
        "session": finding.session,
        "agent": finding.agent,
        "path": path,
        "lines": lines,
        "earlier": earlier.collect::<Vec<_>>(),
        "successes_since": finding.successes_since,
        "recovered": finding.recovered,
        "next": NEXT_STEPS,
    })
}

pub fn as_text(report: &ErrorCounts) -> String {
    let mut lines = Vec::new();
    for finding in report.findings.all() {
        let label = if finding.recovered {
            report::text::paint(Verdict::Pass, "note ")
        } else {
            report::text::paint(Verdict::Warn, "warn ")
        };
        let (code, message) = (Code::RepeatedToolFailure, plain(&finding.message()));
        lines.push(format!("{label}  {code}  {message}"));
        let mut below = report.whereabouts(finding);
        below.extend((!finding.recovered).then(|| format!("next: {}", NEXT_STEPS.join(", "))));
        lines.extend(below.iter().map(|line| format!("       {}", plain(line))));
        lines.push(String::new());
    }
    let remarks = report.remarks();
    lines.extend(remarks.iter().map(|r| format!("closeout: {}", plain(r))));
    let verdict = match (report.findings.active.len(), report.unread.len()) {
        (0, 0) => "no tool keeps failing".to_owned(),
        (0, _) => "the count is incomplete".to_owned(),
        (warnings, _) => text::count(warnings, "warning"),
    };
    let (results, logs) = (
        text::count(report.results(), "result"),
        text::count(report.logs.len(), "log"),
    );
    lines.push(format!("closeout: {verdict} ({results} in {logs})\n"));
    lines.join("\n")
}
