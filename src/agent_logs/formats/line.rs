//! The top-level fields of a log's line, for all formats together, so that a line is parsed once.

use std::borrow::Cow;

use serde::Deserialize;

use super::message::Message;
use super::{FormatSign, LogFormat, codex, copilot};
use crate::agent_logs::fields::{Field, Object};
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Line<'a> {
    #[serde(skip)]
    pub text: &'a str,
    #[serde(skip)]
    pub number: u64,

    #[serde(borrow, rename = "type")]
    pub kind: Field<'a>,
    pub id: Field<'a>,
    pub call_id: Field<'a>,
    #[serde(rename = "sessionId")]
    camel_case_session_id: Field<'a>,
    session_id: Field<'a>,
    session: Field<'a>,
    thread_id: Field<'a>,
    #[serde(rename = "agentId")]
    agent_id: Field<'a>,
    parent_tool_use_id: Field<'a>,

    // Claude Code, pi and Copilot CLI
    #[serde(rename = "isSidechain")]
    pub is_sidechain: Field<'a>,
    message: Option<Box<Object<Message<'a>>>>,
    pub data: Option<Box<Object<copilot::Data<'a>>>>,

    // Codex
    payload: Option<Box<Object<codex::Item<'a>>>>,
    item: Option<Box<Object<codex::Item<'a>>>>,

    // Gemini CLI
    #[serde(rename = "projectHash")]
    pub project_hash: Field<'a>,
    pub messages: Field<'a>,
    #[serde(rename = "$set")]
    pub update: Field<'a>,
    #[serde(rename = "toolCalls")]
    pub tool_calls: Field<'a>,

    // OTLP
    #[serde(rename = "resourceSpans", alias = "resource_spans")]
    pub resource_spans: Field<'a>,

    // The plain format
    pub tool: Field<'a>,
    error: Field<'a>,
    exit_code: Field<'a>,
}

impl<'a> Line<'a> {
    pub fn session(&self) -> Cow<'a, str> {
        let id = self.camel_case_session_id.or(self.session_id);
        id.or(self.session).or(self.thread_id).name()
    }

    /// The id of the sub-agent that wrote the line. It is empty for the main agent.
    pub fn agent(&self) -> Cow<'a, str> {
        let in_data = self
            .data
            .as_ref()
            .map(|data| data.0.agent_id)
            .unwrap_or_default();
        in_data.or(self.agent_id).or(self.parent_tool_use_id).name()
    }

    /// The line's own message, or the sub-agent's message that it repeats.
    pub fn message(&self) -> Option<&Message<'a>> {
        let repeated = || self.data.as_ref()?.0.message.0.message.as_ref();
        self.message
            .as_deref()
            .or_else(repeated)
            .map(|message| &message.0)
    }

    pub fn payload(&self) -> Option<&codex::Item<'a>> {
        self.payload
            .as_ref()
            .or(self.item.as_ref())
            .map(|item| &item.0)
    }

    /// Counts a line of the plain format, which users write themselves.
    pub(super) fn count_as_plain(&self, windows: &mut SessionWindows) -> Option<FormatSign> {
        let tool = self.tool.name();
        if tool.is_empty() {
            return None;
        }
        let bad_exit = self.exit_code.integer().map(|code| code != 0);
        let has_failed = self.error.flag().max(bad_exit);
        windows.enter(LogFormat::Plain, &self.session(), "");
        windows.result(ToolResult {
            id: &self.call_id.name(),
            tool: &tool,
            ending: has_failed.map_or(Ending::Unknown, Ending::of),
            line: self.number,
        });
        has_failed.map(|_| FormatSign::Sure(LogFormat::Plain))
    }
}
