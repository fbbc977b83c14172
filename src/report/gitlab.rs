//! The `gitlab` format: a Code Quality report.

use std::collections::HashMap;

use serde_json::json;

use super::annotation::{Question, explanation, places};
use crate::model::receipt::Receipt;
use crate::model::vocabulary::{Effect, Named};
use crate::policy::FILE_NAME;
use crate::support::text;

pub fn render(receipt: &Receipt) -> String {
    document(receipt, Question::ALL)
}

/// The findings that bear on any of `questions`. Each looks the same whichever those are, so that
/// GitLab shows a finding that two jobs report once.
pub fn document(receipt: &Receipt, questions: &[Question]) -> String {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let mut entries = Vec::new();
    let placed = |finding| places(finding).into_iter().map(move |file| (finding, file));
    for (finding, file) in receipt.findings.iter().flat_map(placed) {
        // The fingerprint omits the line, size and commit, so that it stays the same after an edit
        // or a rebase.
        let path = (finding.path_hex.as_ref().or(file.as_ref())).or(finding.path.as_ref());
        let kind = json!([finding.code, finding.check, finding.repository, path]).to_string();
        let ordinal = seen.entry(kind.clone()).or_default();
        *ordinal += 1;
        if questions.iter().all(|q| q.effect(finding) == Effect::Pass) {
            continue;
        }
        // A location is required, so a finding about no file is put on the policy.
        let (path, line) = match file {
            Some(path) => (path, finding.line.unwrap_or(1).max(1)),
            None => (FILE_NAME.to_owned(), 1),
        };
        entries.push(json!({
            "description": explanation(finding),
            "check_name": finding.code,
            "fingerprint": text::sha256(&format!("{kind}{ordinal}")),
            "severity": match finding.worst_effect() {
                Effect::Block => "blocker",
                Effect::Warn => "minor",
                Effect::Note | Effect::Pass => "info",
            },
            "location": {"path": path, "lines": {"begin": line}},
        }));
    }
    super::json::render(&entries)
}
