//! A release's receipt as a checklist. A box is ticked only for what a check really confirmed.

use super::escape::{code, prose};
use crate::model::codes::Code;
use crate::model::receipt::{CheckReport, Receipt};
use crate::model::vocabulary::{Named, Outcome};
use crate::report::layers;

const CLEAN: &[Code] = &[Code::DirtyWorktree, Code::OperationInProgress];
const PUSHED: &[Code] = &[
    Code::UnpushedCommits,
    Code::BehindUpstream,
    Code::DivergedUpstream,
    Code::CachedObservation,
    Code::LiveEvidenceUnavailable,
    Code::RemoteMismatch,
];
const INTEGRATED: &[Code] = &[Code::NotIntegrated, Code::BaseUnknown];
/// These come from the budget check, but say nothing of the budget.
const UPKEEP: &[Code] = &[Code::ExceptionExpired, Code::ExceptionUnused];

pub fn items(receipt: &Receipt) -> Vec<String> {
    let mut items = Vec::new();
    let is_about = |codes: &[Code], name: &str| codes.iter().any(|code| code.name() == name);
    if receipt.targets.iter().any(|t| t.worktree.is_some()) {
        let claim = "The worktree is clean";
        items.push(git_item(receipt, "admission", claim, |c| {
            is_about(CLEAN, c)
        }));
    }
    let is_other = |name: &str| {
        ![CLEAN, PUSHED, INTEGRATED]
            .iter()
            .any(|c| is_about(c, name))
    };
    items.extend([
        git_item(
            receipt,
            "admission",
            "The remote, if there is one, confirms the commit",
            |c| is_about(PUSHED, c),
        ),
        git_item(
            receipt,
            "admission",
            "Integrated into the base or a protected branch",
            |c| is_about(INTEGRATED, c),
        ),
        git_item(
            receipt,
            "admission",
            "Nothing else is amiss in Git",
            is_other,
        ),
        git_item(receipt, "budget", "Within budget", |c| !is_about(UPKEEP, c)),
    ]);
    let rows = layers::rows(receipt);
    for row in &rows {
        let check = receipt.checks.iter().find(|check| check.id == row.check);
        let mut text = format!("**{}: {}**", row.layer, row.outcome);
        if let Some(check) = check {
            let need = if check.required {
                "required"
            } else {
                "optional"
            };
            text += &format!(" {} ({need})", code(&check.id));
        }
        text += &format!(", {}", prose(&row.description));
        text.extend(
            row.settle
                .map(|step| format!("<br>To settle it: {}", code(step))),
        );
        items.push(tick(row.outcome == Outcome::Pass, &text));
    }
    let has_row = |check: &CheckReport| rows.iter().any(|row| row.check == check.id);
    for check in receipt.checks.iter().filter(|c| c.required && !has_row(c)) {
        let text = format!("{} (required): {}", code(&check.id), check.outcome);
        items.push(tick(check.outcome == Outcome::Pass, &text));
    }
    let left_out = receipt.required_not_selected.iter();
    let unlisted = left_out.filter(|id| receipt.checks.iter().all(|check| check.id != **id));
    items.extend(unlisted.map(|id| tick(false, &format!("{} was not run", code(id)))));
    items
}

/// A claim that the checks of one kind make, unless they found a code that `refutes` it.
fn git_item(receipt: &Receipt, kind: &str, claim: &str, refutes: impl Fn(&str) -> bool) -> String {
    let checks: Vec<_> = receipt.checks.iter().filter(|c| c.kind == kind).collect();
    let own = || {
        let all = receipt.findings.iter().chain(&receipt.excepted);
        all.filter(|finding| checks.iter().any(|check| check.id == finding.check))
    };
    let mut reasons: Vec<_> = (own().filter(|finding| refutes(&finding.code)))
        .map(|finding| match finding.exception {
            Some(_) => format!("{} (excepted)", code(&finding.code)),
            None => code(&finding.code),
        })
        .collect();
    reasons.sort();
    reasons.dedup();
    // `fail` outranks `unknown`, so the outcome alone does not show that every rule was tried.
    let has_answered =
        |check: &&CheckReport| matches!(check.outcome, Outcome::Pass | Outcome::Fail);
    let is_confirmed = checks.iter().any(|check| check.id == kind)
        && checks.iter().all(has_answered)
        && own().all(|finding| !finding.unverified);
    match (reasons.is_empty(), is_confirmed) {
        (true, true) => tick(true, claim),
        (true, false) => tick(false, &format!("{claim}: not verified")),
        (false, _) => tick(false, &format!("{claim}: {}", reasons.join(", "))),
    }
}

fn tick(is_done: bool, text: &str) -> String {
    format!("- [{}] {text}", if is_done { 'x' } else { ' ' })
}
