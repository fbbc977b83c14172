//! Copilot CLI's session events.

use super::{FormatSign, Line, LogFormat, Name};
use crate::agent_logs::excerpt::Excerpt;
use crate::agent_logs::json::{Parsed, Scanner};
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

/// How the runtime opens the error of a call that was refused or stopped.
const EXCUSES: &[&str] = &[
    "The user rejected",
    "Permission denied and could not request permission",
    "Permission to run this tool was denied",
    "Denied by ",
    "The execution of this tool, or a previous tool was interrupted",
];

/// An event's `data`, or the result in a hook's payload.
#[derive(Default)]
pub struct Data {
    session: Name,
    call: Name,
    parent_call: Name,
    tool: Name,
    is_success: Option<bool>,
    code: Name,
    text: Excerpt,
}

/// The keys of `data` that matter.
pub enum DataField {
    Session,
    Call,
    ParentCall,
    Tool,
    Success,
    Outcome,
    Other,
}

impl DataField {
    pub fn of(key: &[u8]) -> Self {
        match key {
            b"sessionId" => Self::Session,
            b"toolCallId" => Self::Call,
            b"parentToolCallId" => Self::ParentCall,
            b"toolName" => Self::Tool,
            b"success" => Self::Success,
            b"result" | b"error" => Self::Outcome,
            _ => Self::Other,
        }
    }
}

impl Data {
    pub fn clear(&mut self) {
        self.session.clear();
        self.call.clear();
        self.parent_call.clear();
        self.tool.clear();
        self.code.clear();
        self.text.clear();
        self.is_success = None;
    }

    pub fn read_field(&mut self, field: DataField, json: &mut Scanner<'_>) -> Parsed<()> {
        match field {
            DataField::Session => json.name(&mut self.session),
            DataField::Call => json.name(&mut self.call),
            DataField::ParentCall => json.name(&mut self.parent_call),
            DataField::Tool => json.name(&mut self.tool),
            DataField::Success => json.flag().map(|flag| self.is_success = flag),
            DataField::Outcome => self.read_outcome(json),
            DataField::Other => json.skip(),
        }
    }

    pub fn read_outcome(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        if json.token()? != b'{' {
            return json.text(&mut self.text);
        }
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"content" | b"message" | b"textResultForLlm" => json.text(&mut self.text)?,
                b"code" | b"resultType" => json.name(&mut self.code)?,
                _ => json.skip()?,
            }
        }
        Ok(())
    }

    /// A command that exits with an error is a success to the runtime, but for its last line.
    pub fn ending(&self, is_success: bool, tool: &[u8]) -> Ending {
        if matches!(&self.code[..], b"denied" | b"rejected") {
            return Ending::Excused;
        }
        if !is_success || self.code == b"failure" {
            return self.text.ending_as_error(EXCUSES);
        }
        let is_shell = tool.ends_with(b"bash") || tool.ends_with(b"shell");
        Ending::of(is_shell && exit_code(&self.text.tail()).is_some_and(|code| code != 0))
    }
}

/// From `<exited with exit code 1>` or `<shellId: 2 completed with exit code 1>`.
fn exit_code(tail: &str) -> Option<i64> {
    let (_, note) = tail.trim_end().strip_suffix('>')?.rsplit_once('<')?;
    note.rsplit_once(" with exit code ")?.1.parse().ok()
}

#[derive(Default)]
pub struct CopilotReader {
    session: Name,
}

impl CopilotReader {
    pub(super) fn count(
        &mut self,
        line: &Line,
        windows: &mut SessionWindows,
    ) -> Option<FormatSign> {
        let data = line.has_data.then_some(&line.data)?;
        let agent = match &line.agent[..] {
            b"" => &data.parent_call[..],
            named => named,
        };
        match &line.top.kind[..] {
            b"session.start" if !data.session.is_empty() => self.session.clone_from(&data.session),
            b"tool.execution_start" => {
                windows.enter(LogFormat::Copilot, &self.session, agent);
                windows.call(&data.call, &data.tool);
            }
            b"tool.execution_complete" => {
                windows.enter(LogFormat::Copilot, &self.session, agent);
                let tool = windows.tool_of(&data.call).unwrap_or(&data.tool);
                let ending = (data.is_success).map_or(Ending::Unknown, |ok| data.ending(ok, tool));
                windows.result(ToolResult {
                    id: &data.call,
                    tool: &data.tool,
                    ending,
                    line: line.number,
                });
            }
            _ => return None,
        }
        Some(FormatSign::Sure(LogFormat::Copilot))
    }
}
