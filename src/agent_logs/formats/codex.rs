//! Codex's rollouts, and the events of `codex exec --json`.

use std::collections::HashMap;

use super::message::read_output;
use super::{FormatSign, Line, LogFormat, Name};
use crate::agent_logs::excerpt::Excerpt;
use crate::agent_logs::json::{Parsed, Scanner};
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

/// Processes left running, and polls of them that await an answer. Codex allows far fewer.
const MAX_FOLLOWED: usize = 1024;

/// How the runtime opens the output of a call that the user refused or stopped.
const EXCUSES: &[&str] = &[
    "exec command rejected",
    "patch rejected",
    "rejected by user",
    "Rejected(",
    "aborted",
];

/// How it opens the output of a call that never started.
const FAULTS: &[&str] = &[
    "exec_command failed",
    "write_stdin failed",
    "apply_patch verification failed",
    "failed to parse function arguments",
    "failed in sandbox",
    "execution error:",
    "unsupported call:",
];

/// A payload, or the item within one.
#[derive(Default)]
pub struct Item {
    pub kind: Name,
    pub id: Name,
    pub call_id: Name,
    pub exit_code: Option<i64>,
    name: Name,
    server: Name,
    status: Name,
    has_failed: Option<bool>,
    arguments: Excerpt,
    output: Excerpt,
    has_inner: bool,
    inner: Option<Box<Item>>,
}

/// The keys of an item that matter.
pub enum ItemField {
    Kind,
    Id,
    CallId,
    ExitCode,
    Name,
    Server,
    Status,
    Success,
    Arguments,
    Output,
    Result,
    Invocation,
    Other,
}

impl ItemField {
    #[inline]
    pub fn of(key: &[u8]) -> Self {
        match key {
            b"type" => Self::Kind,
            b"id" => Self::Id,
            b"call_id" => Self::CallId,
            b"exit_code" => Self::ExitCode,
            b"name" | b"tool" => Self::Name,
            b"server" => Self::Server,
            b"status" => Self::Status,
            b"success" => Self::Success,
            b"arguments" => Self::Arguments,
            b"output" => Self::Output,
            b"result" => Self::Result,
            b"invocation" => Self::Invocation,
            _ => Self::Other,
        }
    }
}

impl Item {
    #[inline]
    pub fn clear(&mut self) {
        self.kind.clear();
        self.id.clear();
        self.call_id.clear();
        self.name.clear();
        self.server.clear();
        self.status.clear();
        self.arguments.clear();
        self.output.clear();
        (self.exit_code, self.has_failed, self.has_inner) = (None, None, false);
    }

    pub fn read(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        self.read_nested(json, true)
    }

    fn read_nested(&mut self, json: &mut Scanner<'_>, is_outer: bool) -> Parsed<()> {
        self.clear();
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            if is_outer && key == b"item" {
                self.has_inner = true;
                (self.inner.get_or_insert_default()).read_nested(json, false)?;
            } else {
                self.read_field(ItemField::of(key), json)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn read_field(&mut self, field: ItemField, json: &mut Scanner<'_>) -> Parsed<()> {
        match field {
            ItemField::Kind => json.name(&mut self.kind)?,
            ItemField::Id => json.name(&mut self.id)?,
            ItemField::CallId => json.name(&mut self.call_id)?,
            ItemField::ExitCode => self.exit_code = json.integer()?,
            ItemField::Name => json.name(&mut self.name)?,
            ItemField::Server => json.name(&mut self.server)?,
            ItemField::Status => json.name(&mut self.status)?,
            ItemField::Success => self.has_failed = json.flag()?.map(|success| !success),
            ItemField::Arguments => json.text(&mut self.arguments)?,
            ItemField::Output if json.token()? != b'{' => read_output(json, &mut self.output)?,
            ItemField::Output | ItemField::Result | ItemField::Invocation => {
                self.read_details(json)?
            }
            ItemField::Other => json.skip()?,
        }
        Ok(())
    }

    /// An output that is an object, or an MCP call's invocation or result.
    fn read_details(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"server" => json.name(&mut self.server)?,
                b"tool" => json.name(&mut self.name)?,
                b"content" | b"output" => read_output(json, &mut self.output)?,
                b"success" => self.has_failed = json.flag()?.map(|success| !success),
                b"isError" => self.has_failed = json.flag()?,
                b"metadata" => json.member(b"exit_code", |json| {
                    json.integer().map(|code| self.exit_code = code)
                })?,
                b"Err" => {
                    self.has_failed = Some(true);
                    json.text(&mut self.output)?;
                }
                b"Ok" => {
                    self.has_failed = Some(false);
                    json.member(b"isError", |json| {
                        let is_error = json.flag()?;
                        self.has_failed = Some(is_error == Some(true));
                        Ok(())
                    })?;
                }
                _ => json.skip()?,
            }
        }
        Ok(())
    }

    /// The `tool_response` of a hook's payload.
    pub fn read_response(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        match json.token()? {
            b'{' => self.read(json),
            _ => read_output(json, &mut self.output),
        }
    }

    /// Unknown where the hook is given a command's output alone.
    pub fn ending_of_response(&self, tool: &[u8]) -> Ending {
        match OutputHeader::of(&self.output) {
            OutputHeader::Ended(ending) if !tool.starts_with(b"mcp__") => ending,
            _ => self.ending(),
        }
    }

    /// What the item's own fields say.
    fn ending(&self) -> Ending {
        let by_status = match &self.status[..] {
            b"declined" => return Ending::Excused,
            b"failed" => Some(true),
            b"completed" => Some(false),
            _ => None,
        };
        let by_exit = self.exit_code.map(|code| code != 0);
        match by_status.max(by_exit).max(self.has_failed) {
            Some(true) if is_refused_mcp_call(&self.output.head()) => Ending::Excused,
            has_failed => has_failed.map_or(Ending::Unknown, Ending::of),
        }
    }
}

fn is_refused_mcp_call(error: &str) -> bool {
    error.starts_with("user rejected MCP") || error.starts_with("user cancelled MCP")
}

#[derive(Default)]
pub struct CodexReader {
    session: Name,
    follows_header: bool,
    /// The call that started each process that is still running.
    processes: HashMap<i64, Name>,
    /// For a `write_stdin` call, the call that started the process that it asks about.
    polls: HashMap<Name, Name>,
}

impl CodexReader {
    pub(super) fn count(
        &mut self,
        line: &Line,
        windows: &mut SessionWindows,
    ) -> Option<FormatSign> {
        let payload = line.has_payload.then_some(&line.payload);
        let follows_header = std::mem::take(&mut self.follows_header);
        match &line.top.kind[..] {
            b"session_meta" => {
                // A fork repeats its parent's header below its own.
                if !follows_header {
                    self.begin(&payload?.id);
                }
                self.follows_header = true;
            }
            b"thread.started" => self.begin(&line.session),
            b"response_item" | b"event_msg" => self.count_item(payload?, line.number, windows),
            // These are numbered afresh when a thread is resumed, so their ids are not used.
            b"item.completed" => self.count_event(payload?, b"", line.number, windows),
            b"function_call"
            | b"function_call_output"
            | b"local_shell_call"
            | b"custom_tool_call"
            | b"custom_tool_call_output"
                if !line.top.call_id.is_empty() =>
            {
                self.count_item(&line.top, line.number, windows);
            }
            _ => return None,
        }
        Some(FormatSign::Sure(LogFormat::Codex))
    }

    fn begin(&mut self, session: &[u8]) {
        *self = Self {
            session: session.to_vec(),
            ..Self::default()
        };
    }

    fn count_item(&mut self, item: &Item, line: u64, windows: &mut SessionWindows) {
        windows.enter(LogFormat::Codex, &self.session, b"");
        match &item.kind[..] {
            b"local_shell_call" => windows.call(&item.call_id, b"local_shell"),
            b"function_call" | b"custom_tool_call" => {
                windows.call(&item.call_id, &item.name);
                if item.name == b"write_stdin"
                    && let Some(process) = number_after(&item.arguments, "\"session_id\"")
                    && let Some(starter) = self.processes.get(&process)
                {
                    follow(&mut self.polls, item.call_id.clone(), starter.clone());
                }
            }
            b"function_call_output" | b"custom_tool_call_output" => {
                self.count_output(item, line, windows);
            }
            b"item_completed" => {
                if let Some(inner) = item.inner.as_ref().filter(|_| item.has_inner) {
                    self.count_event(inner, &inner.id, line, windows);
                }
            }
            _ => self.count_event(item, &item.call_id, line, windows),
        }
    }

    fn count_event(&self, item: &Item, id: &[u8], line: u64, windows: &mut SessionWindows) {
        let mcp_name;
        let tool: &[u8] = match &item.kind[..] {
            b"exec_command_end" | b"CommandExecution" => b"exec_command",
            b"command_execution" => &item.kind,
            b"patch_apply_end" | b"FileChange" | b"file_change" => b"apply_patch",
            b"mcp_tool_call_end" | b"McpToolCall" | b"mcp_tool_call" => {
                mcp_name = [b"mcp", &item.server[..], &item.name].join(&b"__"[..]);
                &mcp_name
            }
            _ => return,
        };
        windows.enter(LogFormat::Codex, &self.session, b"");
        windows.result(ToolResult {
            id,
            tool,
            ending: item.ending(),
            line,
        });
    }

    fn count_output(&mut self, item: &Item, line: u64, windows: &mut SessionWindows) {
        // A process's exit is the ending of the call that started it.
        let starter = self.polls.remove(&item.call_id);
        let id = starter.as_ref().unwrap_or(&item.call_id);
        // An MCP tool writes all of its output, so none of that is the runtime's header.
        let is_mcp = (windows.tool_of(id)).is_some_and(|name| name.windows(2).any(|w| w == b"__"));
        let header = if is_mcp {
            OutputHeader::None
        } else {
            OutputHeader::of(&item.output)
        };
        let ending = match header {
            OutputHeader::Ended(ending) => ending,
            OutputHeader::Running(process) => {
                follow(&mut self.processes, process, id.clone());
                Ending::Unknown
            }
            OutputHeader::None if item.status.is_empty() => item.ending(),
            // The status of an output is that of its delivery.
            OutputHeader::None => Ending::Unknown,
        };
        windows.result(ToolResult {
            id,
            tool: b"",
            ending,
            line,
        });
    }
}

fn follow<K: Eq + std::hash::Hash>(followed: &mut HashMap<K, Name>, key: K, call: Name) {
    if followed.len() >= MAX_FOLLOWED {
        followed.clear();
    }
    followed.insert(key, call);
}

/// What the runtime wrote around a tool's output.
enum OutputHeader {
    Ended(Ending),
    Running(i64),
    None,
}

impl OutputHeader {
    fn of(output: &Excerpt) -> Self {
        let head = output.head();
        let exited = |code: i64| Self::Ended(Ending::of(code != 0));
        let first_key = head.strip_prefix('{').map(str::trim_start);
        if first_key.is_some_and(|k| k.starts_with("\"output\"") || k.starts_with("\"metadata\"")) {
            return number_after(output, "\"exit_code\"").map_or(Self::None, exited);
        }
        if FAULTS.iter().any(|fault| head.starts_with(fault)) {
            let was_refused = output.tail().contains("rejected by user");
            return Self::Ended(if was_refused {
                Ending::Excused
            } else {
                Ending::Failure
            });
        }
        for line in head.lines() {
            let number = |prefix| line.strip_prefix(prefix)?.trim().parse().ok();
            if let Some(code) = number("Exit code:").or(number("Process exited with code")) {
                return exited(code);
            }
            if let Some(process) = number("Process running with session ID") {
                return Self::Running(process);
            }
            if EXCUSES.iter().any(|excuse| line.starts_with(excuse)) {
                return Self::Ended(Ending::Excused);
            }
            if line.starts_with("Script completed") || line.starts_with("Script failed") {
                return Self::Ended(Ending::of(line.starts_with("Script failed")));
            }
            if !line.starts_with("Chunk ID:") && !line.starts_with("Wall time") {
                break;
            }
        }
        Self::None
    }
}

/// The number at a key near either end of JSON that is held in a string. The same key within one
/// of that JSON's own strings has its quotes escaped, and so does not match.
fn number_after(json: &Excerpt, key: &str) -> Option<i64> {
    let find = |text: String| {
        let value = text.rsplit_once(key)?.1.trim_start().strip_prefix(':')?;
        let end = value.find([',', '}'])?;
        value[..end].trim().parse().ok()
    };
    find(json.tail()).or_else(|| find(json.head()))
}
