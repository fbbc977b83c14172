//! The sessions of pi, and of OpenClaw, which is built on it.

use super::message::Message;
use super::{FormatSign, Line, LogFormat, Name};
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

/// How the runtime opens the error of a call that it did not let finish.
const EXCUSES: &[&str] = &[
    "Operation aborted",
    "Skipped due to queued user message",
    "[openclaw] missing tool result",
];

#[derive(Default)]
pub struct PiReader {
    session: Option<Name>,
}

impl PiReader {
    pub(super) fn count(
        &mut self,
        line: &Line,
        windows: &mut SessionWindows,
    ) -> Option<FormatSign> {
        let message = match &line.top.kind[..] {
            b"message" => line.message()?,
            b"session" => {
                self.session = Some(line.top.id.clone());
                return Some(FormatSign::Bookkeeping(LogFormat::Pi));
            }
            b"model_change" | b"thinking_level_change" | b"custom" if self.session.is_some() => {
                return Some(FormatSign::Bookkeeping(LogFormat::Pi));
            }
            _ => return None,
        };
        let session = self.session.as_deref().unwrap_or_default();
        windows.enter(LogFormat::Pi, session, b"");
        for block in message.blocks().iter().filter(|b| b.kind == b"toolCall") {
            windows.call(&block.id, &block.tool);
        }
        let is_result = message.role == b"toolResult";
        if is_result {
            windows.result(ToolResult {
                id: &message.call_id,
                tool: &message.tool,
                ending: ending(message),
                line: line.number,
            });
        }
        let is_ours = match message.blocks().first() {
            Some(block) => block.kind == b"toolCall",
            None => self.session.is_some(),
        };
        (is_result || is_ours).then_some(FormatSign::Sure(LogFormat::Pi))
    }
}

/// OpenClaw stores many failures with `isError` false, and tells of them in `details`.
fn ending(message: &Message) -> Ending {
    let details = &message.details;
    let has_failed = message.is_error || details.has_error || details.is_ok == Some(false);
    let status = match details.is_ok {
        Some(true) => b"",
        _ => details.status.trim_ascii(),
    };
    match status {
        b"denied"
        | b"blocked"
        | b"forbidden"
        | b"disabled"
        | b"approval-unavailable"
        | b"aborted"
        | b"cancelled"
        | b"canceled"
        | b"killed" => Ending::Excused,
        b"error" | b"failed" | b"failure" | b"timeout" | b"timed_out" | b"unavailable"
        | b"invalid" => Ending::Failure,
        b"running" | b"approval-pending" if !has_failed => Ending::Unknown,
        _ if message.is_error && was_stopped(message) => Ending::Excused,
        _ => Ending::of(has_failed || details.exit_code.is_some_and(|code| code != 0)),
    }
}

fn was_stopped(message: &Message) -> bool {
    let (head, tail) = (message.text.head(), message.text.tail());
    // The runtime closes a command's output with how it ended, so the start is the command's own.
    match tail.lines().next_back().unwrap_or_default() {
        "Command aborted" => true,
        last if last.starts_with("Command ") => false,
        _ => EXCUSES.iter().any(|excuse| head.starts_with(excuse)),
    }
}
