//! Tells each line's format by its content, and hands its calls and results to the windows.
//!
//! Keys come in any order, so a line's fields are gathered first and counted once it proves whole.

pub mod claude;
pub mod codex;
pub mod copilot;
pub mod gemini;
mod message;
mod otlp;
mod pi;

use super::json::{Parsed, Scanner};
use super::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;
use crate::model::vocabulary::Named;
use message::Message;

const MAX_DAMAGED_LINES_LISTED: usize = 10;

/// Who wrote a log.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    ClaudeCode,
    Codex,
    Pi,
    Otlp,
    Plain,
    Gemini,
    Copilot,
}

impl Named for LogFormat {}

type Name = Vec<u8>;

/// What a line shows of its log's format.
enum FormatSign {
    /// The runtime keeps its results in lines like this one.
    Sure(LogFormat),
    /// Other runtimes write such lines too, and keep their results where we would not see them.
    Bookkeeping(LogFormat),
    Foreign,
}

/// What reading a log showed, apart from its results.
#[derive(Debug, Default)]
pub struct Shape {
    pub format: Option<LogFormat>,
    pub is_empty: bool,
    /// A trace that breaks off before any of its documents is whole.
    pub is_cut_short: bool,
    pub damaged_lines: u64,
    pub first_damaged: Vec<u64>,
}

/// The fields of one line. The buffers are used again for the next.
#[derive(Default)]
struct Line {
    number: u64,
    /// `type`, `id` and `call_id` are here for every format.
    top: codex::Item,
    session: Name,
    agent: Name,
    is_sidechain: bool,
    has_message: bool,
    message: Message,
    has_payload: bool,
    payload: codex::Item,
    tool: Name,
    error: Option<bool>,
    is_trace: bool,
    has_data: bool,
    data: copilot::Data,
    gemini: gemini::GeminiReader,
}

impl Line {
    fn read(&mut self, json: &mut Scanner<'_>, windows: &mut SessionWindows) -> Parsed<()> {
        self.number = json.line();
        self.top.clear();
        for name in [&mut self.session, &mut self.agent, &mut self.tool] {
            name.clear();
        }
        (self.is_sidechain, self.is_trace, self.error) = (false, false, None);
        (self.has_message, self.has_payload, self.has_data) = (false, false, false);
        self.gemini.begin_line();
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"sessionId" | b"session_id" | b"session" | b"thread_id" => {
                    json.name(&mut self.session)?;
                }
                b"agentId" | b"parent_tool_use_id" => json.name(&mut self.agent)?,
                b"isSidechain" => self.is_sidechain = json.flag()? == Some(true),
                b"message" => self.read_message(json)?,
                b"data" => self.read_data(json)?,
                b"projectHash" => {
                    self.gemini.mark_header(&self.session);
                    json.skip()?;
                }
                b"messages" => self.gemini.read_messages(json, &self.session, windows)?,
                b"$set" => json.member(b"messages", |json| {
                    self.gemini.read_messages(json, b"", windows)
                })?,
                b"toolCalls" => self.gemini.read_calls(json, &self.top.kind, windows)?,
                b"payload" | b"item" => {
                    self.has_payload = true;
                    self.payload.read(json)?;
                }
                b"tool" => json.name(&mut self.tool)?,
                b"error" => self.error = json.flag()?,
                b"resourceSpans" | b"resource_spans" => {
                    self.is_trace = true;
                    otlp::read(json, windows)?;
                }
                key => self.top.read_field(codex::ItemField::of(key), json)?,
            }
        }
        json.end_value()
    }

    fn read_message(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        self.has_message = true;
        self.message.read(json)
    }

    /// Copilot's event, or a sub-agent's line as Claude Code repeats it in the parent's transcript.
    fn read_data(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        self.has_data = true;
        self.data.clear();
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"agentId" => json.name(&mut self.agent)?,
                b"message" => json.member(b"message", |json| self.read_message(json))?,
                key => self.data.read_field(copilot::DataField::of(key), json)?,
            }
        }
        Ok(())
    }

    fn message(&self) -> Option<&Message> {
        self.has_message.then_some(&self.message)
    }

    /// The form that anyone can write.
    fn count_as_plain(&self, windows: &mut SessionWindows) -> Option<FormatSign> {
        if self.tool.is_empty() {
            return None;
        }
        let bad_exit = self.top.exit_code.map(|code| code != 0);
        let has_failed = self.error.max(bad_exit);
        windows.enter(LogFormat::Plain, &self.session, b"");
        windows.result(ToolResult {
            id: &self.top.call_id,
            tool: &self.tool,
            ending: has_failed.map_or(Ending::Unknown, Ending::of),
            line: self.number,
        });
        has_failed.map(|_| FormatSign::Sure(LogFormat::Plain))
    }
}

/// Reads a log to its end. `session` is for a transcript's lines that name none.
pub fn read(json: &mut Scanner<'_>, windows: &mut SessionWindows, session: &[u8]) -> Shape {
    let (mut line, mut shape) = (Line::default(), Shape::default());
    let (mut codex, mut pi) = (codex::CodexReader::default(), pi::PiReader::default());
    let mut copilot = copilot::CopilotReader::default();
    let (mut hinted, mut has_foreign_lines, mut has_broken_trace) = (None, false, false);
    while let Some(first) = json.next_value() {
        let is_whole = line.read(json, windows).is_ok();
        if !is_whole || first != b'{' {
            has_broken_trace |= line.is_trace;
            let is_half_written = !is_whole && !json.recover(line.number) && first == b'{';
            if !is_half_written {
                shape.damaged_lines += 1;
                if shape.first_damaged.len() < MAX_DAMAGED_LINES_LISTED {
                    shape.first_damaged.push(line.number);
                }
            }
            has_foreign_lines |= !is_half_written || hinted.is_none();
            continue;
        }
        let sign = (line.is_trace.then_some(FormatSign::Sure(LogFormat::Otlp)))
            .or_else(|| claude::count(&line, windows, session))
            .or_else(|| codex.count(&line, windows))
            .or_else(|| pi.count(&line, windows))
            .or_else(|| copilot.count(&line, windows))
            .or_else(|| line.count_as_plain(windows))
            .or_else(|| line.gemini.sign(&line.session));
        match sign.unwrap_or(FormatSign::Foreign) {
            FormatSign::Sure(format) => shape.format = shape.format.or(Some(format)),
            FormatSign::Bookkeeping(format) => hinted = Some(format),
            FormatSign::Foreign => has_foreign_lines = true,
        }
    }
    shape.is_empty = line.number == 0;
    shape.is_cut_short = has_broken_trace && shape.format.is_none();
    shape.format = shape.format.or(hinted.filter(|_| !has_foreign_lines));
    shape
}
