//! `failures` and `hook agent`: which tool keeps failing, for a person and for the agent itself.

mod hook;

use std::io::{IsTerminal, Read, stdin};
use std::path::PathBuf;

use serde_json::{Value, json};

pub use hook::run as agent_hook;

use super::exit::{Failure, Status};
use super::flags::Shared;
use super::{output, spinner};
use crate::agent_logs::{
    ErrorCounts, FailureLimits, LogReader, MAX_WINDOW, NEXT_STEPS, RepeatedFailure, Threshold,
    ThresholdSource, sources,
};
use crate::checks::Kind;
use crate::engine;
use crate::model::codes::Code;
use crate::model::vocabulary::Verdict;
use crate::report::{self, Format};
use crate::support::progress::Progress;
use crate::support::text::{self, plain};

const SCHEMA: &str = "closeout.failures.v1";

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct Args {
    /// Logs, or folders of them; - is stdin
    #[arg(required = true, value_name = "FILE")]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    rule: AgentArgs,
    /// Exit 1 when a tool keeps failing and has not recovered
    #[arg(long)]
    strict: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct AgentArgs {
    /// Report a tool with more errors than this [default: 3]
    #[arg(long, value_name = "N")]
    threshold: Option<u64>,
    /// Count among this many of a session's newest results [default: 200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_WINDOW))]
    window: Option<u64>,
}

impl AgentArgs {
    fn limits(&self, shared: &Shared) -> Result<FailureLimits, Failure> {
        let mut limits = if shared.policy.is_some() || !shared.check.is_empty() {
            limits_of_policy(shared)?
        } else {
            FailureLimits::default()
        };
        limits.window = self.window.unwrap_or(limits.window);
        if let Some(errors) = self.threshold {
            let source = ThresholdSource::Flag;
            limits.threshold = Threshold { errors, source };
            limits.by_tool.clear();
        }
        let (threshold, window) = (limits.threshold.errors, limits.window);
        if threshold >= window {
            output::say(&format!(
                "a threshold of {threshold} can never be exceeded in a window of {window}; raise --window"
            ));
        }
        Ok(limits)
    }
}

fn limits_of_policy(shared: &Shared) -> Result<FailureLimits, Failure> {
    let policy = engine::setting_of(&shared.run())?.policy;
    let mut found = policy.checks.iter().filter_map(|check| match &check.kind {
        Kind::ToolFailures(keys) if shared.check.is_empty() || shared.check.contains(&check.id) => {
            Some(keys.limits())
        }
        _ => None,
    });
    match (found.next(), found.next()) {
        (Some(limits), None) => Ok(limits),
        _ => Err(Failure::wrong_call(
            "name one check of kind tool_failures with --check; `closeout checks` lists them",
        )),
    }
}

pub fn run(shared: &Shared, args: &Args) -> Result<Status, Failure> {
    let format = shared.format;
    let limits = args.rule.limits(shared)?;
    let mut input = if args.logs.iter().any(|path| path.as_os_str() == "-") {
        Some(piped_input("a log")?)
    } else {
        None
    };
    let progress = Progress::default();
    let report = spinner::showing(&progress, || {
        let mut reader = LogReader::new(limits);
        for path in &args.logs {
            let label = path.to_string_lossy();
            let _activity = progress.begin(format!("reading {label}"));
            if label == "-" {
                if let Some(input) = input.take() {
                    reader.read_stream("stdin", input);
                }
                continue;
            }
            // Not every shell expands patterns.
            let found = match sources::split_pattern(&label).filter(|_| !path.exists()) {
                Some(("", pattern)) => sources::matching(".".as_ref(), "", &format!("/{pattern}")),
                Some((folder, pattern)) => sources::matching(folder.as_ref(), folder, &pattern),
                None => sources::at(path, &label),
            };
            reader.read_all(&label, found);
        }
        reader.finish()
    });
    // With nothing read, an empty list could be taken for "no failures".
    if report.knows_any_log() || report.findings.all().next().is_some() {
        output::to_stdout(&match format {
            Format::Json => report::json::render(&as_json(&report)),
            _ => as_text(&report),
        });
    }
    for unread in &report.unread {
        let (message, next) = (plain(&unread.message()), plain(&unread.next));
        output::say(&format!("{message}\nnext: {next}"));
    }
    Ok(if !report.unread.is_empty() {
        Status::WrongCall
    } else if args.strict && !report.findings.active.is_empty() {
        Status::ConvergenceBlocks
    } else {
        Status::Clear
    })
}

fn piped_input(what: &str) -> Result<impl Read, Failure> {
    if stdin().is_terminal() {
        Err(Failure::wrong_call(format!(
            "stdin is a terminal; pipe {what} into this command"
        )))
    } else {
        Ok(stdin())
    }
}

fn as_json(report: &ErrorCounts) -> impl serde::Serialize {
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

fn as_text(report: &ErrorCounts) -> String {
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
