//! The keys of a `tool_failures` check.

use std::collections::BTreeMap;

use schemars::JsonSchema;

use crate::failures::{Limits, MAX_WINDOW, Threshold, ThresholdSource, sources};
use crate::policy::Patterns;
use crate::policy::reader::{Refusal, Table};
use crate::policy::suspect::Syntax;

/// No tool may keep failing, in agents' logs, in recorded runs or in a workflow's jobs.
#[derive(Clone, Debug, JsonSchema)]
pub struct ToolFailures {
    /// Event logs: files, folders and patterns.
    #[schemars(with = "Option<super::mirror::OneOrMore>")]
    pub logs: Vec<String>,
    /// Count the runs that `closeout record` kept.
    #[schemars(with = "Option<bool>")]
    pub records: bool,
    /// A GitHub workflow's file name, such as "ci.yml". Its jobs on this branch are counted.
    pub workflow: Option<String>,
    /// More errors than this from one tool are a finding. The default is 3.
    pub threshold: Option<u64>,
    /// Thresholds for single tools, by name.
    #[schemars(with = "Option<BTreeMap<String, u64>>")]
    pub thresholds: BTreeMap<String, u64>,
    /// How many of a session's newest results count. The default is 200.
    #[schemars(range(min = 1, max = MAX_WINDOW))]
    pub window: Option<u64>,
}

impl ToolFailures {
    pub(super) fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Files, &["logs"]);
        let window = table.get("window");
        let reach = window.unwrap_or(Limits::default().window);
        let thresholds = table.table("thresholds", |tools| {
            let read = |tool| Some((String::from(tool), read_threshold(tools, tool, reach)?));
            tools.keys().into_iter().filter_map(read).collect()
        });
        let check = Self {
            logs: table.get("logs").unwrap_or_default(),
            records: table.get("records").unwrap_or_default(),
            workflow: table.get("workflow"),
            threshold: read_threshold(table, "threshold", reach),
            thresholds: thresholds.unwrap_or_default(),
            window,
        };
        let least = match table.has("threshold") {
            true => 1,
            false => Limits::default().threshold.errors + 1,
        };
        if !(least..=MAX_WINDOW).contains(&reach) {
            let hint = format!("write a number above the threshold, up to {MAX_WINDOW}");
            table.refuse("window", Refusal::new(format!("cannot be {reach}"), hint));
        }
        if check.logs.is_empty() && !check.records && check.workflow.is_none() {
            let hint = "add logs = [\"logs/*.jsonl\"], records = true or workflow = \"ci.yml\"";
            table.refuse("logs", Refusal::new("names no source", hint));
        }
        for refusal in check.logs.iter().filter_map(|log| refusal_of(log)) {
            table.refuse("logs", refusal);
        }
        Some(check)
    }

    pub fn limits(&self) -> Limits {
        let declared = |errors| Threshold {
            errors,
            source: ThresholdSource::Policy,
        };
        let default = Limits::default();
        Limits {
            window: self.window.unwrap_or(default.window),
            threshold: self.threshold.map_or(default.threshold, declared),
            by_tool: (self.thresholds.iter())
                .map(|(tool, errors)| (tool.clone(), declared(*errors)))
                .collect(),
        }
    }
}

fn read_threshold<'a>(table: &Table<'a>, key: &'a str, window: u64) -> Option<u64> {
    let threshold = table.get(key)?;
    if threshold >= window {
        let reason = format!("can never be exceeded in a window of {window}");
        table.refuse(key, Refusal::new(reason, "lower it, or raise `window`"));
    }
    Some(threshold)
}

fn refusal_of(log: &str) -> Option<Refusal> {
    if log.starts_with('!') {
        let hint = "name only the logs to read; write ./!name for a file that starts so";
        return Some(Refusal::new("cannot leave files out with `!`", hint));
    }
    Patterns::new(&[sources::split_pattern(log)?.1]).err()
}
