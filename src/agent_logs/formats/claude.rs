//! Reads Claude Code's transcripts.

use super::message::{Block, output_text};
use super::{FormatSign, Line, LogFormat};
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

/// Claude Code flags results that start with these words as errors, though the tool did not fail.
const EXCUSES: &[&str] = &[
    "The user doesn't want to ",
    INTERRUPT,
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to ",
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
    "File has not been read yet",
    "File has been modified since read",
];
const INTERRUPT: &str = "[Request interrupted by user";

pub(super) fn count(
    line: &Line<'_>,
    blocks: &[Block<'_>],
    windows: &mut SessionWindows,
    default_session: &str,
) -> Option<FormatSign> {
    let (session, agent) = (line.session(), line.agent());
    match &*line.kind.name() {
        "user" | "assistant" if line.message()?.content.is_present() => {}
        // A progress line repeats a sub-agent's line. Without the agent's id, it would count twice.
        "progress" if line.message().is_some() && !agent.is_empty() => {}
        "progress"
        | "summary"
        | "system"
        | "attachment"
        | "file-history-snapshot"
        | "queue-operation"
        | "custom-title"
        | "last-prompt"
        | "permission-mode"
            if line.tool.name().is_empty() =>
        {
            return Some(FormatSign::Bookkeeping(LogFormat::ClaudeCode));
        }
        _ => return None,
    }
    let session = if session.is_empty() {
        default_session
    } else {
        &session
    };
    let is_unnamed_agent = agent.is_empty() && line.is_sidechain.is_true();
    let agent = if is_unnamed_agent {
        "sidechain"
    } else {
        &agent
    };
    for block in blocks {
        windows.enter(LogFormat::ClaudeCode, session, agent);
        match &*block.kind.name() {
            "tool_use" => windows.call(&block.id.name(), &block.name.name()),
            "tool_result" => windows.result(ToolResult {
                id: &block.tool_use_id.name(),
                tool: "",
                ending: if block.is_error.is_true() {
                    ending_of_error(&output_text(block.content))
                } else {
                    Ending::Success
                },
                line: line.number,
            }),
            _ => {}
        }
    }
    Some(FormatSign::Sure(LogFormat::ClaudeCode))
}

pub fn ending_of_error(error: &str) -> Ending {
    let error = error.strip_prefix("<tool_use_error>").unwrap_or(error);
    // A command that the user stopped has the exit code of its signal, and then the notice.
    let was_stopped = (error.strip_prefix("Exit code "))
        .and_then(|rest| rest.split_once('\n'))
        .is_some_and(|(code, rest)| {
            code.parse().is_ok_and(|code: u32| code > 128) && rest.starts_with(INTERRUPT)
        });
    if was_stopped {
        Ending::Inconclusive
    } else {
        super::ending_of_error(error, EXCUSES)
    }
}
