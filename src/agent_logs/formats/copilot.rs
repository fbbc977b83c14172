//! Reads Copilot CLI's session events.

use serde::Deserialize;

use super::message::Message;
use super::{FormatSign, Line, LogFormat, ending_of_error};
use crate::agent_logs::fields::{Field, Object};
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

/// An error that starts with these words comes from a call that was refused or stopped.
const EXCUSES: &[&str] = &[
    "The user rejected",
    "Permission denied and could not request permission",
    "Permission to run this tool was denied",
    "Denied by ",
    "The execution of this tool, or a previous tool was interrupted",
];

/// The `data` of a line. Copilot CLI puts its events there. Claude Code uses the same key to repeat
/// a sub-agent's line in the parent's transcript.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Data<'a> {
    #[serde(borrow)]
    pub agent_id: Field<'a>,
    pub message: Object<RepeatedLine<'a>>,
    session_id: Field<'a>,
    tool_call_id: Field<'a>,
    parent_tool_call_id: Field<'a>,
    tool_name: Field<'a>,
    success: Field<'a>,
    result: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RepeatedLine<'a> {
    #[serde(borrow)]
    pub message: Option<Object<Message<'a>>>,
}

/// A result or an error, where it is an object and not a string.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome<'a> {
    #[serde(borrow)]
    content: Field<'a>,
    message: Field<'a>,
    text_result_for_llm: Field<'a>,
    code: Field<'a>,
    result_type: Field<'a>,
}

/// How a call ended, given its result or error from a log or from a hook's payload.
pub fn ending(outcome: Field<'_>, is_success: bool, tool: &str) -> Ending {
    let fields: Outcome<'_> = outcome.object();
    let code = fields.code.or(fields.result_type).name();
    let text = fields
        .content
        .or(fields.message)
        .or(fields.text_result_for_llm)
        .or(outcome);
    if matches!(&*code, "denied" | "rejected") {
        return Ending::Inconclusive;
    }
    if !is_success || code == "failure" {
        return ending_of_error(&text.text(), EXCUSES);
    }
    // Copilot calls a failed command a success. Only the last line of its output shows the failure.
    let is_shell = tool.ends_with("bash") || tool.ends_with("shell");
    Ending::of(is_shell && exit_code(&text.text()).is_some_and(|code| code != 0))
}

/// Reads the code from a closing `<exited with exit code 1>` or `<shellId: 2 completed with exit code 1>`.
fn exit_code(output: &str) -> Option<i64> {
    let (_, note) = output.trim_end().strip_suffix('>')?.rsplit_once('<')?;
    note.rsplit_once(" with exit code ")?.1.parse().ok()
}

#[derive(Default)]
pub struct CopilotReader {
    session: String,
}

impl CopilotReader {
    pub(super) fn count(
        &mut self,
        line: &Line<'_>,
        windows: &mut SessionWindows,
    ) -> Option<FormatSign> {
        let data = &line.data.as_ref()?.0;
        let agent = Some(line.agent()).filter(|agent| !agent.is_empty());
        let agent = agent.unwrap_or_else(|| data.parent_tool_call_id.name());
        let (session, id, tool) = (
            data.session_id.name(),
            data.tool_call_id.name(),
            data.tool_name.name(),
        );
        match &*line.kind.name() {
            "session.start" if !session.is_empty() => self.session = session.into_owned(),
            "tool.execution_start" => {
                windows.enter(LogFormat::Copilot, &self.session, &agent);
                windows.call(&id, &tool);
            }
            "tool.execution_complete" => {
                windows.enter(LogFormat::Copilot, &self.session, &agent);
                let called = windows.tool_of(&id).unwrap_or(&tool);
                let ending = data.success.flag().map_or(Ending::Unknown, |is_success| {
                    ending(data.error.or(data.result), is_success, called)
                });
                windows.result(ToolResult {
                    id: &id,
                    tool: &tool,
                    ending,
                    line: line.number,
                });
            }
            _ => return None,
        }
        Some(FormatSign::Sure(LogFormat::Copilot))
    }
}
