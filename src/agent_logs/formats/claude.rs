//! Claude Code's transcripts.

use super::{FormatSign, Line, LogFormat};
use crate::agent_logs::excerpt::Excerpt;
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

/// How the runtime opens a result that it flags as an error, though the tool did not fail.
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
    line: &Line,
    windows: &mut SessionWindows,
    default_session: &[u8],
) -> Option<FormatSign> {
    let message = match &line.top.kind[..] {
        b"user" | b"assistant" => line.message().filter(|message| message.has_content)?,
        // Without the agent's id, an echo could not be told from the sub-agent's own line.
        b"progress" if line.has_message && !line.agent.is_empty() => &line.message,
        b"progress"
        | b"summary"
        | b"system"
        | b"attachment"
        | b"file-history-snapshot"
        | b"queue-operation"
        | b"custom-title"
        | b"last-prompt"
        | b"permission-mode"
            if line.tool.is_empty() =>
        {
            return Some(FormatSign::Bookkeeping(LogFormat::ClaudeCode));
        }
        _ => return None,
    };
    let session = match &line.session[..] {
        b"" => default_session,
        named => named,
    };
    let agent = match &line.agent[..] {
        b"" if line.is_sidechain => b"sidechain",
        agent => agent,
    };
    for block in message.blocks() {
        windows.enter(LogFormat::ClaudeCode, session, agent);
        match &block.kind[..] {
            b"tool_use" => windows.call(&block.id, &block.tool),
            b"tool_result" => windows.result(ToolResult {
                id: &block.answers,
                tool: b"",
                ending: if block.is_error {
                    ending_of_error(&block.text)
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

pub fn ending_of_error(text: &Excerpt) -> Ending {
    let head = text.head();
    let head = head.strip_prefix("<tool_use_error>").unwrap_or(&head);
    // A command that the user stopped has the exit code of its signal, and then the notice.
    let was_stopped = (head.strip_prefix("Exit code "))
        .and_then(|rest| rest.split_once('\n'))
        .is_some_and(|(code, rest)| {
            code.parse().is_ok_and(|code: u32| code > 128) && rest.starts_with(INTERRUPT)
        });
    if was_stopped || EXCUSES.iter().any(|excuse| head.starts_with(excuse)) {
        Ending::Excused
    } else {
        Ending::Failure
    }
}
