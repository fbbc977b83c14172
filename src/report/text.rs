//! The receipt for a person: the verdicts first, then each finding with its next step.

use std::collections::{BTreeSet, HashMap};

use anstyle::{AnsiColor, Style};
use serde_json::Value;

use super::layers;
use crate::git::status::FILTERS_FACT;
use crate::model::receipt::{Finding, Receipt, TargetReport, WriteMode};
use crate::model::vocabulary::{Effect, Stage, Verdict};
use crate::support::text::{count, plain};

/// More findings of one code than this only hide the others. JSON keeps them all.
const MAX_FINDINGS_A_CODE: usize = 20;
const INDENT: &str = "       ";

/// Styles are ANSI escapes, which the caller strips where they are not wanted.
pub fn render(receipt: &Receipt) -> String {
    let is_quiet =
        receipt.stage == Stage::Push && receipt.findings.is_empty() && !receipt.is_partial();
    if is_quiet && receipt.write_mode == WriteMode::ZeroWrite {
        return one_line(receipt);
    }
    let sections = [
        verdicts(receipt),
        layers(receipt),
        findings(receipt),
        exceptions(receipt),
        footer(receipt),
    ];
    let sections = sections.iter().filter(|lines| !lines.is_empty());
    sections
        .map(|lines| lines.join("\n") + "\n")
        .collect::<Vec<_>>()
        .join("\n")
}

fn one_line(receipt: &Receipt) -> String {
    let excepted = match receipt.excepted.len() {
        0 => String::new(),
        number => format!(", {number} excepted"),
    };
    let (health, convergence) = (verdict(receipt.status), verdict(receipt.convergence_status));
    format!(
        "{}: health {health}, convergence {convergence}{excepted}\n",
        title(receipt)
    )
}

fn title(receipt: &Receipt) -> String {
    let subject = match &receipt.targets[..] {
        [] if receipt.findings.is_empty() && receipt.stage == Stage::Push => {
            "nothing to push".to_owned()
        }
        [] => format!("stage {}", receipt.stage),
        [only] if receipt.stage == Stage::Release => format!("release of {}", describe(only)),
        [only] => describe(only),
        several if receipt.stage == Stage::Push => count(several.len(), "ref"),
        several => count(several.len(), "target"),
    };
    match receipt.unjudged_commits {
        0 => format!("closeout: {subject}"),
        number => format!(
            "closeout: {subject}, and {} of the base sent unjudged",
            count(number, "commit")
        ),
    }
}

fn describe(target: &TargetReport) -> String {
    let commits = target
        .commits
        .map(|commits| format!(", {}", count(commits, "commit")));
    plain(&target.label) + &commits.unwrap_or_default()
}

fn verdicts(receipt: &Receipt) -> Vec<String> {
    let partial = if receipt.is_partial() {
        " (partial)"
    } else {
        ""
    };
    let mut lines = vec![
        title(receipt),
        format!("  health       {}{partial}", verdict(receipt.status)),
        format!(
            "  convergence  {}{partial}",
            verdict(receipt.convergence_status)
        ),
    ];
    if receipt.targets.len() > 1 {
        lines.extend([String::new(), "  health  convergence".to_owned()]);
        lines.extend(receipt.targets.iter().map(|target| {
            let health = paint(target.status, &format!("{:6}", target.status));
            let convergence = paint(
                target.convergence_status,
                &format!("{:11}", target.convergence_status),
            );
            format!("  {health}  {convergence}  {}", describe(target))
        }));
    }
    lines
}

fn layers(receipt: &Receipt) -> Vec<String> {
    let rows = layers::rows(receipt);
    let width = rows
        .iter()
        .map(|row| row.check.chars().count())
        .max()
        .unwrap_or(0);
    let lines = rows.iter().flat_map(|row| {
        let label = format!("{:21}", format!("{}: {}", row.layer, row.outcome));
        let line = format!(
            "  {} {}",
            paint(row.verdict(), &label),
            plain(&format!("{:width$}  {}", row.check, row.description))
        );
        let settle = row
            .settle
            .map(|command| format!("{:24}to settle it: {}", "", plain(command)));
        [line.trim_end().to_owned()].into_iter().chain(settle)
    });
    lines.collect()
}

fn findings(receipt: &Receipt) -> Vec<String> {
    let mut sorted: Vec<_> = receipt.findings.iter().collect();
    sorted.sort_by_key(|finding| std::cmp::Reverse(finding.worst_effect()));
    let mut shown: HashMap<&str, usize> = HashMap::new();
    let mut lines = Vec::new();
    for finding in sorted {
        let number = shown.entry(&finding.code).or_default();
        *number += 1;
        if *number <= MAX_FINDINGS_A_CODE {
            lines.extend(finding_lines(finding, receipt.targets.len() > 1));
        } else if *number == MAX_FINDINGS_A_CODE + 1 {
            let all = receipt
                .findings
                .iter()
                .filter(|other| other.code == finding.code)
                .count();
            let more = all - MAX_FINDINGS_A_CODE;
            lines.push(format!(
                "{INDENT}… and {more} more {}; --format json lists them all",
                plain(&finding.code)
            ));
        }
    }
    lines
}

/// A finding's lines. `names_target` is for runs with several.
pub fn finding_lines(finding: &Finding, names_target: bool) -> Vec<String> {
    let effect = finding.worst_effect().max(Effect::Note);
    let label = paint(effect.into(), &format!("{effect:5}"));
    let bold = Style::new().bold();
    let mut lines = vec![format!(
        "{label}  {bold}{}{bold:#}  {}",
        plain(&finding.code),
        plain(&finding.message)
    )];
    let mut below: Vec<_> = finding
        .detail
        .iter()
        .flat_map(|detail| detail.split('\n'))
        .map(str::to_owned)
        .collect();
    let place = finding.repository.as_ref().or(finding.reference.as_ref());
    below.extend(
        place
            .filter(|_| names_target)
            .map(|place| format!("In {place}.")),
    );
    below.push(format!("next ({}): {}", finding.owner, finding.next));
    lines.extend(below.iter().map(|line| format!("{INDENT}{}", plain(line))));
    lines
}

fn exceptions(receipt: &Receipt) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in receipt.excepted.iter().take(MAX_FINDINGS_A_CODE) {
        lines.push(plain(&format!(
            "excepted  {}  {}",
            finding.code, finding.message
        )));
        lines.extend(finding.exception.iter().map(|exception| {
            let expiry = exception
                .expires
                .as_ref()
                .map(|day| format!("; expires {day}"));
            let (owner, reason, exit) = (
                &exception.owner,
                &exception.reason,
                &exception.exit_condition,
            );
            let terms = format!(
                "({owner}) {reason}; until: {exit}{}",
                expiry.unwrap_or_default()
            );
            format!("{INDENT}{}", plain(&terms))
        }));
    }
    if let Some(more @ 1..) = receipt.excepted.len().checked_sub(MAX_FINDINGS_A_CODE) {
        lines.push(format!("{INDENT}… and {more} more excepted"));
    }
    lines
}

fn footer(receipt: &Receipt) -> Vec<String> {
    let left_out = [
        (
            "Partial: this run leaves out",
            &receipt.required_not_selected,
        ),
        (
            "Left out because their owner is frozen:",
            &receipt.frozen_not_selected,
        ),
    ];
    let left_out = left_out.iter().filter(|(_, ids)| !ids.is_empty());
    let mut lines: Vec<_> = left_out
        .map(|(why, ids)| plain(&format!("{why} {}.", ids.join(", "))))
        .collect();
    let filters = filters_run(receipt);
    if !filters.is_empty() {
        let names = filters.iter().copied().collect::<Vec<_>>().join(", ");
        lines.push(plain(&format!(
            "To compare touched files, ran the clean filter of your git configuration: {names}."
        )));
    }
    let written = match receipt.write_mode {
        WriteMode::ZeroWrite if receipt.commands_run.is_empty() && !filters.is_empty() => {
            "closeout itself wrote nothing."
        }
        WriteMode::ZeroWrite if receipt.commands_run.is_empty() => "Nothing was written.",
        WriteMode::ZeroWrite => "closeout wrote nothing, but ran commands of the policy.",
        WriteMode::LocalGitMetadata => "A fetch wrote objects and remote-tracking refs.",
    };
    lines.push(format!(
        "{written} {}, {} ms.",
        count(receipt.checks.len(), "check"),
        receipt.duration_ms
    ));
    lines
}

fn filters_run(receipt: &Receipt) -> BTreeSet<&str> {
    let lists = receipt.checks.iter().flat_map(|check| {
        // With several targets, each has its own facts.
        let targets = check.facts.get("targets").and_then(Value::as_object);
        let theirs = targets.into_iter().flat_map(|targets| targets.values());
        let theirs = theirs.map(|facts| facts.get(FILTERS_FACT));
        theirs.chain([check.facts.get(FILTERS_FACT)])
    });
    let names = lists.filter_map(|list| list?.as_array()).flatten();
    names.filter_map(Value::as_str).collect()
}

fn verdict(verdict: Verdict) -> String {
    paint(verdict, &verdict.to_string())
}

pub fn paint(verdict: Verdict, text: &str) -> String {
    let style = match verdict {
        Verdict::NotApplicable => Style::new(),
        Verdict::Pass => AnsiColor::Green.on_default(),
        Verdict::Warn => AnsiColor::Yellow.on_default(),
        Verdict::Block => AnsiColor::Red.on_default().bold(),
    };
    format!("{style}{text}{style:#}")
}
