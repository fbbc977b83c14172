//! Reads the sessions of pi, and of OpenClaw, which is built on it.

use serde::Deserialize;

use super::message::{Block, Message};
use super::{FormatSign, Line, LogFormat};
use crate::agent_logs::fields::Field;
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

/// An error that starts with these words comes from a call that pi did not let finish.
const EXCUSES: &[&str] = &[
    "Operation aborted",
    "Skipped due to queued user message",
    "[openclaw] missing tool result",
];

#[derive(Default)]
pub struct PiReader {
    session: Option<String>,
}

impl PiReader {
    pub(super) fn count(
        &mut self,
        line: &Line<'_>,
        blocks: &[Block<'_>],
        windows: &mut SessionWindows,
    ) -> Option<FormatSign> {
        let message = match &*line.kind.name() {
            "message" => line.message()?,
            "session" => {
                self.session = Some(line.id.name().into_owned());
                return Some(FormatSign::Bookkeeping(LogFormat::Pi));
            }
            "model_change" | "thinking_level_change" | "custom" if self.session.is_some() => {
                return Some(FormatSign::Bookkeeping(LogFormat::Pi));
            }
            _ => return None,
        };
        let session = self.session.as_deref().unwrap_or_default();
        windows.enter(LogFormat::Pi, session, "");
        for block in blocks
            .iter()
            .filter(|block| block.kind.name() == "toolCall")
        {
            windows.call(&block.id.name(), &block.name.name());
        }
        let is_result = message.role.name() == "toolResult";
        if is_result {
            windows.result(ToolResult {
                id: &message.tool_call_id.name(),
                tool: &message.tool_name.name(),
                ending: ending(message),
                line: line.number,
            });
        }
        let is_ours = match blocks.first() {
            Some(block) => block.kind.name() == "toolCall",
            None => self.session.is_some(),
        };
        (is_result || is_ours).then_some(FormatSign::Sure(LogFormat::Pi))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details<'a> {
    #[serde(borrow)]
    status: Field<'a>,
    ok: Field<'a>,
    success: Field<'a>,
    error: Field<'a>,
    timed_out: Field<'a>,
    exit_code: Field<'a>,
}

/// OpenClaw stores many failures with `isError` false, and describes them only in `details`.
fn ending(message: &Message<'_>) -> Ending {
    let details: Details<'_> = message.details.object();
    let is_error = message.is_error.is_true();
    let is_ok = details
        .ok
        .flag()
        .into_iter()
        .chain(details.success.flag())
        .min();
    let has_failed =
        is_error || details.error.is_true() || details.timed_out.is_true() || is_ok == Some(false);
    let status = details.status.name().to_ascii_lowercase();
    let status = if is_ok == Some(true) {
        ""
    } else {
        status.trim_ascii()
    };
    match status {
        "denied"
        | "blocked"
        | "forbidden"
        | "disabled"
        | "approval-unavailable"
        | "aborted"
        | "cancelled"
        | "canceled"
        | "killed" => Ending::Inconclusive,
        "error" | "failed" | "failure" | "timeout" | "timed_out" | "unavailable" | "invalid" => {
            Ending::Failure
        }
        "running" | "approval-pending" if !has_failed => Ending::Unknown,
        _ if is_error && was_stopped(&message.text()) => Ending::Inconclusive,
        _ => Ending::of(has_failed || details.exit_code.integer().is_some_and(|code| code != 0)),
    }
}

fn was_stopped(output: &str) -> bool {
    // pi appends a line that says how a command ended. The text before it is the command's own
    // output, so it must not be mistaken for one of pi's notices.
    match output.lines().next_back().unwrap_or_default() {
        "Command aborted" => true,
        last if last.starts_with("Command ") => false,
        _ => EXCUSES.iter().any(|excuse| output.starts_with(excuse)),
    }
}
