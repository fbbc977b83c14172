//! Draws a table of bars that show how much of each budget is used.

use serde::Deserialize;
use serde_json::Value;

use super::escape::code;
use crate::model::limit::LimitKey;
use crate::model::receipt::Receipt;
use crate::model::vocabulary::SpecialKind;
use crate::support::text;

const BAR_WIDTH: u128 = 20;

#[derive(Deserialize)]
struct Use {
    limit: LimitKey,
    paths: Option<Vec<String>>,
    used: u64,
    allowed: u64,
}

/// Rows of three cells: the limit, the bar, and the figures.
pub fn rows(receipt: &Receipt) -> Vec<String> {
    let mut rows = Vec::new();
    for check in receipt.checks_of(SpecialKind::Budget) {
        let own = (check.id != check.kind).then_some(&check.id);
        let targets = check.facts.get("targets").and_then(Value::as_object);
        let of_targets = targets.into_iter().flatten();
        let of_targets = of_targets.map(|(name, facts)| (Some(name), facts.get("budgets")));
        for (place, budgets) in of_targets.chain([(own, check.facts.get("budgets"))]) {
            let uses = budgets.and_then(|list| Vec::<Use>::deserialize(list).ok());
            rows.extend(uses.iter().flatten().map(|used| row(used, place)));
        }
    }
    rows
}

fn row(budget: &Use, place: Option<&String>) -> String {
    let mut name = code(&budget.limit.to_string());
    let paths = budget.paths.as_ref().map(|paths| code(&paths.join(", ")));
    name.extend(paths.map(|paths| format!(" under {paths}")));
    name.extend(place.map(|place| format!(" of {}", code(place))));
    let amount = |number: u64| {
        if budget.limit.counts_files() {
            number.to_string()
        } else {
            text::bytes(number)
        }
    };
    let (used, allowed) = (u128::from(budget.used), u128::from(budget.allowed.max(1)));
    let filled = (used * BAR_WIDTH / allowed).min(BAR_WIDTH);
    let bar = "█".repeat(filled as usize) + &"░".repeat((BAR_WIDTH - filled) as usize);
    let over = if budget.used > budget.allowed {
        ", **over**"
    } else {
        ""
    };
    format!(
        "| {name} | `{bar}` {}% | {} of {}{over} |",
        used * 100 / allowed,
        amount(budget.used),
        amount(budget.allowed)
    )
}
