//! Tool failures: the rule, each format, the policy check and the agent hook.

mod agent;
mod bad_input;
mod check;
mod formats;
mod rule;
mod runtimes;
mod workflow;

use serde_json::{Value, json};

use crate::support::{CLOSEOUT, Repo, Run};

const CODE: &str = "repeated_tool_failure";

fn lines(values: impl IntoIterator<Item = Value>) -> String {
    values.into_iter().map(|v| format!("{v}\n")).collect()
}

/// A plain log of one tool: `x` is an error, and anything else a success.
fn plain(tool: &str, results: &str) -> String {
    let line = |c| json!({"tool": tool, "error": c == 'x'});
    lines(results.chars().map(line))
}

/// A call and its result, as Claude Code writes them. `extra` goes on both lines.
fn claude(id: &str, tool: &str, error: Option<&str>, extra: &Value) -> String {
    let call = json!({"type": "tool_use", "id": id, "name": tool, "input": {"command": "PRIVATE"}});
    let result = json!({"type": "tool_result", "tool_use_id": id, "is_error": error.is_some(),
                        "content": error.unwrap_or("error: Exit code 1")});
    lines([("assistant", call), ("user", result)].map(|(role, block)| {
        let mut line = json!({"type": role, "sessionId": "s1", "message": {"role": role, "content": [block]}});
        let fields = line.as_object_mut().unwrap();
        fields.extend(extra.as_object().cloned().unwrap_or_default());
        line
    }))
}

/// Failed Bash calls with the ids `t0`, `t1` and so on.
fn claude_errors(count: usize, extra: &Value) -> String {
    let failed = |n| {
        claude(
            &format!("t{n}"),
            "Bash",
            Some("Exit code 2\nPRIVATE"),
            extra,
        )
    };
    (0..count).map(failed).collect()
}

/// `closeout failures` on stdin, as JSON.
#[track_caller]
fn failures(log: impl AsRef<[u8]>, flags: &str) -> Run {
    let folder = Repo::plain_folder();
    let command = folder.command(CLOSEOUT).args("failures --format json -");
    command.args(flags).stdin(log).run()
}

/// Each finding as `tool failures`, sorted.
#[track_caller]
fn counts(run: &Run) -> Vec<String> {
    let count = |finding: &Value| {
        let evidence = &finding["evidence"];
        let tool = evidence["tool"].as_str()?;
        Some(format!("{tool} {}", evidence["failures"]))
    };
    let mut counts: Vec<_> = run.list("findings").iter().filter_map(count).collect();
    counts.sort();
    counts
}

/// The errors of every tool that has any.
#[track_caller]
fn errors_in(log: impl AsRef<[u8]>) -> Vec<String> {
    counts(failures(log, "--threshold 0").exits(0))
}
