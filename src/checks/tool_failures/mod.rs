//! The `tool_failures` check: one rule over three sources, each counted apart.

mod logs;
mod records;
mod workflow;

use super::{Answer, Context, Draft, Stop};
use crate::codes::Code;
use crate::failures::{Finding, Limits, NEXT_STEPS, Outcome as Ending, Survey};
use crate::policy::kinds::tool_failures::ToolFailures;
use crate::receipt::Observation;
use crate::text;
use crate::vocabulary::{Effect, Outcome};

const NEWEST_ERRORS_SHOWN: usize = 5;

pub fn run(context: &Context<'_>, check: &ToolFailures) -> Answer {
    let (mut answer, limits) = (Answer::default(), check.limits());
    let (mut sources, mut counts) = (Vec::new(), Vec::new());
    if !check.logs.is_empty() {
        sources.push(check.logs.join(", "));
        counts.push(logs::count(context, &check.logs, &limits, &mut answer));
    }
    if check.records {
        sources.push("records".to_owned());
        counts.push(judge(records::history(context), &limits, &mut answer));
    }
    if let Some(name) = &check.workflow {
        sources.push(format!("workflow {name}"));
        let history = workflow::history(context, name, limits.window);
        counts.push(judge(history, &limits, &mut answer));
    }
    let results: Option<u64> = counts.into_iter().flatten().reduce(|a, b| a + b);
    answer.fact("results", results.unwrap_or_default());
    answer.observation = Some(Observation {
        source: sources.join("; "),
        summary: results.map(|results| text::count(results, "result")),
        observed_at: results.map(|_| context.request.now),
        ..Observation::default()
    });
    answer.drafts.sort_by_key(|d| d.at_most == Effect::Note);
    let outcomes = answer.drafts.iter().map(|draft| match draft.code {
        _ if draft.at_most == Effect::Note => Outcome::Pass,
        Code::RepeatedToolFailure => Outcome::Fail,
        code if code.rule().health == Effect::Block => Outcome::Block,
        _ => Outcome::Unknown,
    });
    answer.outcome = Some(outcomes.max().unwrap_or(Outcome::Pass));
    answer
}

/// Results that come from no log, oldest first.
struct History {
    /// Opens a sentence, as in "In ci.yml on main".
    title: String,
    attempts: Vec<Attempt>,
}

struct Attempt {
    tool: String,
    ending: Ending,
    /// How a reader finds it.
    label: String,
}

/// Adds a history's findings, and says how many results it holds.
fn judge(history: Stop<History>, limits: &Limits, answer: &mut Answer) -> Option<u64> {
    let History { title, attempts } = history.map_err(|draft| answer.add(*draft)).ok()?;
    let mut survey = Survey::new(limits.clone());
    survey.add_history(attempts.iter().map(|a| (a.tool.as_str(), a.ending)));
    for finding in survey.finish().findings.all() {
        let newest = finding.places.iter().rev().take(NEWEST_ERRORS_SHOWN);
        let labels: Vec<_> = newest
            .map(|(_, index)| attempts[*index as usize].label.as_str())
            .collect();
        let detail = format!("{title}, newest first: {}.", labels.join("; "));
        answer.add(draft_of(finding, &[detail]));
    }
    Some(attempts.len() as u64)
}

fn draft_of(finding: &Finding, whereabouts: &[String]) -> Draft {
    let evidence = &finding.evidence;
    let draft = Draft::new(
        Code::RepeatedToolFailure,
        finding.message(),
        NEXT_STEPS.join(", "),
    )
    .evidence("tool", evidence.tool.as_str())
    .evidence("failures", evidence.failures)
    .evidence("threshold", evidence.threshold)
    .evidence("threshold_source", evidence.threshold_source.to_string());
    // A line break in a name would start a line of its own.
    let lines = whereabouts.iter().map(|line| text::plain(line));
    lines
        .fold(draft, Draft::detail)
        .at_most(match finding.recovered {
            true => Effect::Note,
            false => Effect::Block,
        })
}
