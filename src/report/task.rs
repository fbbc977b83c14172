//! Reads the goals, claims and remaining work of task files from a receipt's facts, for the formats
//! that show them.

use serde_json::Value;

use crate::model::receipt::{Facts, Receipt};
use crate::model::vocabulary::SpecialKind;

/// The goal of each task file that could be read.
pub fn goals(receipt: &Receipt) -> impl Iterator<Item = &str> {
    facts(receipt).filter_map(|facts| facts.get("goal")?.as_str())
}

fn facts(receipt: &Receipt) -> impl Iterator<Item = &Facts> {
    receipt
        .checks_of(SpecialKind::Task)
        .map(|check| &check.facts)
}

/// Each statement with its label: the user's words, the claims, what remains, and the branch.
pub fn statements(receipt: &Receipt) -> Vec<(&str, &str)> {
    let mut all = Vec::new();
    for facts in facts(receipt) {
        let text = |key| facts.get(key).and_then(Value::as_str);
        let list = |key| {
            facts
                .get(key)
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
        };
        let Some(goal) = text("goal") else { continue };
        all.push(("Goal", goal));
        all.extend(text("earlier_goal").map(|goal| ("Earlier goal", goal)));
        if text("goal_compared_with").is_none() {
            all.push(("Earlier goal", "none was found to compare with"));
        }
        for (label, key) in [("Correction", "corrections"), ("Authorized", "authorized")] {
            all.extend(list(key).filter_map(|one| Some((label, one.as_str()?))));
        }
        all.extend(
            list("claims").filter_map(|one| one["status"].as_str().zip(one["result"].as_str())),
        );
        all.extend(
            list("remaining").filter_map(|one| Some(("Remaining", one["result"].as_str()?))),
        );
        all.extend(
            facts
                .get("branch")
                .and_then(|one| Some(("Branch", one["summary"].as_str()?))),
        );
    }
    all
}
