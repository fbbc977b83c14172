//! Gemini CLI's sessions: one JSON document, or a header and then a message a line.
//!
//! One document can be the whole log, so each call is counted as soon as it is read.

use super::{FormatSign, LogFormat, Name};
use crate::agent_logs::excerpt::Excerpt;
use crate::agent_logs::json::{Parsed, Scanner};
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

const SHELL: &[u8] = b"run_shell_command";

/// How the runtime opens the error of a call that it did not allow, or did not let finish.
const EXCUSES: &[&str] = &[
    "Tool execution denied",
    "Tool execution for ",
    "Tool execution blocked",
    "[Operation Cancelled]",
    "Command was cancelled",
];

/// What the runtime writes below a command's exit code.
const FOOTERS: &[&str] = &[
    "Signal: ",
    "Background PIDs: ",
    "Process Group PGID: ",
    "</untrusted_context>",
];

#[derive(Default)]
pub struct GeminiReader {
    session: Name,
    has_header: bool,
    /// The line being read has a key that only this format has.
    is_marked: bool,
    is_header: bool,
}

impl GeminiReader {
    pub fn begin_line(&mut self) {
        (self.is_marked, self.is_header) = (false, false);
    }

    pub fn mark_header(&mut self, session: &[u8]) {
        (self.has_header, self.is_marked, self.is_header) = (true, true, true);
        session.clone_into(&mut self.session);
    }

    pub fn read_messages(
        &mut self,
        json: &mut Scanner<'_>,
        session: &[u8],
        windows: &mut SessionWindows,
    ) -> Parsed<()> {
        if !session.is_empty() {
            session.clone_into(&mut self.session);
        }
        let mut kind = Name::new();
        json.each(|json| {
            json.restart_limit();
            kind.clear();
            let mut members = json.object()?;
            while let Some(key) = members.key(json)? {
                match key {
                    b"type" => json.name(&mut kind)?,
                    b"toolCalls" => self.read_calls(json, &kind, windows)?,
                    _ => json.skip()?,
                }
            }
            Ok(())
        })
    }

    /// `kind` is the message's type, if that has been read by now.
    pub fn read_calls(
        &mut self,
        json: &mut Scanner<'_>,
        kind: &[u8],
        windows: &mut SessionWindows,
    ) -> Parsed<()> {
        if !self.has_header && kind != b"gemini" {
            return json.skip();
        }
        self.is_marked = true;
        windows.enter(LogFormat::Gemini, &self.session, b"");
        json.each(|json| count_call(json, windows))
    }

    pub(super) fn sign(&mut self, session: &[u8]) -> Option<FormatSign> {
        if self.is_header {
            session.clone_into(&mut self.session);
        }
        self.is_marked
            .then_some(FormatSign::Sure(LogFormat::Gemini))
    }
}

fn count_call(json: &mut Scanner<'_>, windows: &mut SessionWindows) -> Parsed<()> {
    let [mut id, mut tool, mut status] = <[Name; 3]>::default();
    let mut response = Response::default();
    let mut members = json.object()?;
    let line = json.line();
    while let Some(key) = members.key(json)? {
        match key {
            b"id" => json.name(&mut id)?,
            b"name" => json.name(&mut tool)?,
            b"status" => json.name(&mut status)?,
            b"result" => json.each(|json| {
                json.member(b"functionResponse", |json| {
                    json.member(b"response", |json| response.read(json))
                })
            })?,
            _ => json.skip()?,
        }
    }
    response.has_error |= status == b"error";
    let ending = match &status[..] {
        b"cancelled" => Ending::Excused,
        b"success" | b"error" => response.ending(&tool),
        _ => Ending::Unknown,
    };
    windows.result(ToolResult {
        id: &id,
        tool: &tool,
        ending,
        line,
    });
    Ok(())
}

/// What a tool gave back, in a log or in a hook's payload.
#[derive(Default)]
pub struct Response {
    has_error: bool,
    error: Excerpt,
    output: Excerpt,
}

impl Response {
    pub fn read(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"output" | b"llmContent" => json.text(&mut self.output)?,
                b"error" => {
                    match json.token()? {
                        b'{' => {
                            self.has_error = true;
                            json.member(b"message", |json| json.text(&mut self.error))?;
                        }
                        _ => json.text(&mut self.error)?,
                    }
                    self.has_error |= !self.error.is_empty();
                }
                _ => json.skip()?,
            }
        }
        Ok(())
    }

    /// A command that exits with an error is a success to the runtime, but for its footer.
    pub fn ending(&self, tool: &[u8]) -> Ending {
        if self.has_error {
            return self.error.ending_as_error(EXCUSES);
        }
        Ending::of(tool == SHELL && exit_code(&self.output.tail()).is_some_and(|code| code != 0))
    }
}

fn exit_code(tail: &str) -> Option<i64> {
    let is_footer = |line: &&str| FOOTERS.iter().any(|footer| line.starts_with(footer));
    let last = tail.lines().rev().find(|line| !is_footer(line))?;
    last.strip_prefix("Exit Code: ")?.parse().ok()
}
