//! Reads Codex's session logs, which it calls rollouts, and the events of `codex exec --json`.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

use super::message::output_text;
use super::{FormatSign, Line, LogFormat};
use crate::agent_logs::fields::{Field, Object};
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

/// The most running processes, and unanswered polls of them, to remember. Codex allows far fewer.
const MAX_FOLLOWED: usize = 1024;

/// Codex puts its own notices within this many bytes of the end of an output.
const NOTICE_BYTES: usize = 256;

/// An output that starts with these words comes from a call that the user refused or stopped.
const EXCUSES: &[&str] = &[
    "exec command rejected",
    "patch rejected",
    "rejected by user",
    "Rejected(",
    "aborted",
];

/// An output that starts with these words comes from a call that never started.
const FAULTS: &[&str] = &[
    "exec_command failed",
    "write_stdin failed",
    "apply_patch verification failed",
    "failed to parse function arguments",
    "failed in sandbox",
    "execution error:",
    "unsupported call:",
];

/// The `payload` of a line, or the `item` within one.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Item<'a> {
    #[serde(borrow, rename = "type")]
    kind: Field<'a>,
    id: Field<'a>,
    call_id: Field<'a>,
    exit_code: Field<'a>,
    name: Field<'a>,
    tool: Field<'a>,
    server: Field<'a>,
    status: Field<'a>,
    success: Field<'a>,
    arguments: Field<'a>,
    /// A string, a list of blocks, or [`Details`].
    output: Field<'a>,
    result: Field<'a>,
    invocation: Field<'a>,
    item: Field<'a>,
}

/// An output that is an object, or the result of an MCP call.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Details<'a> {
    #[serde(borrow)]
    content: Field<'a>,
    output: Field<'a>,
    success: Field<'a>,
    #[serde(rename = "isError")]
    is_error: Field<'a>,
    metadata: Field<'a>,
    #[serde(rename = "Err")]
    err: Field<'a>,
    #[serde(rename = "Ok")]
    ok: Field<'a>,
}

impl<'a> Item<'a> {
    fn details(&self) -> Details<'a> {
        if self.output.is_object() {
            self.output.object()
        } else {
            self.result.object()
        }
    }

    fn output_text(&self) -> Cow<'a, str> {
        let output = output_text(self.output);
        if !output.is_empty() {
            return output;
        }
        let details = self.details();
        output_text(details.content.or(details.output).or(details.err))
    }

    fn mcp_name(&self) -> String {
        let invocation: Item<'_> = self.invocation.object();
        let server = invocation.server.or(self.server).name();
        let tool = invocation.tool.or(self.tool).or(self.name).name();
        format!("mcp__{server}__{tool}")
    }

    /// How the call ended according to the item's fields, without the header of its output.
    fn ending(&self) -> Ending {
        let by_status = match &*self.status.name() {
            "declined" => return Ending::Inconclusive,
            "failed" => Some(true),
            "completed" => Some(false),
            _ => None,
        };
        let details = self.details();
        let exit_code = self
            .exit_code
            .or(details.metadata.object::<Item<'_>>().exit_code);
        let signs_of_failure = [
            by_status,
            exit_code.integer().map(|code| code != 0),
            self.success
                .or(details.success)
                .flag()
                .map(|success| !success),
            details.is_error.flag(),
            details.err.is_present().then_some(true),
            details
                .ok
                .is_present()
                .then(|| details.ok.object::<Details<'_>>().is_error.is_true()),
        ];
        match signs_of_failure.into_iter().flatten().max() {
            Some(true) if is_refused_mcp_call(&self.output_text()) => Ending::Inconclusive,
            has_failed => has_failed.map_or(Ending::Unknown, Ending::of),
        }
    }
}

/// How a call ended, given the `tool_response` of a hook's payload. That is unknown if the hook gets
/// only the command's output.
pub fn ending_of_response(response: Field<'_>, tool: &str) -> Ending {
    let item = if response.is_object() {
        response.object()
    } else {
        Item {
            output: response,
            ..Item::default()
        }
    };
    match OutputHeader::of(&item.output_text()) {
        OutputHeader::Ended(ending) if !tool.starts_with("mcp__") => ending,
        _ => item.ending(),
    }
}

fn is_refused_mcp_call(error: &str) -> bool {
    error.starts_with("user rejected MCP") || error.starts_with("user cancelled MCP")
}

#[derive(Default)]
pub struct CodexReader {
    session: String,
    follows_header: bool,
    /// The call that started each process that is still running.
    processes: HashMap<i64, String>,
    /// For a `write_stdin` call, the call that started the process that it asks about.
    polls: HashMap<String, String>,
}

impl CodexReader {
    pub(super) fn count(
        &mut self,
        line: &Line<'_>,
        windows: &mut SessionWindows,
    ) -> Option<FormatSign> {
        let payload = line.payload();
        let follows_header = std::mem::take(&mut self.follows_header);
        match &*line.kind.name() {
            "session_meta" => {
                // A fork repeats its parent's header below its own.
                if !follows_header {
                    self.begin(&payload?.id.name());
                }
                self.follows_header = true;
            }
            "thread.started" => self.begin(&line.session()),
            "response_item" | "event_msg" => self.count_item(payload?, line.number, windows),
            // Codex numbers these items afresh when a thread is resumed, so their ids are not used.
            "item.completed" => self.count_event(payload?, "", line.number, windows),
            "function_call"
            | "function_call_output"
            | "local_shell_call"
            | "custom_tool_call"
            | "custom_tool_call_output"
                if !line.call_id.name().is_empty() =>
            {
                // Early rollouts have no `payload`: the line itself is the item.
                let Object(item) = serde_json::from_str(line.text).ok()?;
                self.count_item(&item, line.number, windows);
            }
            _ => return None,
        }
        Some(FormatSign::Sure(LogFormat::Codex))
    }

    fn begin(&mut self, session: &str) {
        *self = Self {
            session: session.to_owned(),
            ..Self::default()
        };
    }

    fn count_item(&mut self, item: &Item<'_>, line: u64, windows: &mut SessionWindows) {
        windows.enter(LogFormat::Codex, &self.session, "");
        let id = item.call_id.name();
        match &*item.kind.name() {
            "local_shell_call" => windows.call(&id, "local_shell"),
            "function_call" | "custom_tool_call" => {
                let tool = item.name.or(item.tool).name();
                windows.call(&id, &tool);
                if tool == "write_stdin"
                    && let Some(process) = number_after(&item.arguments.text(), "\"session_id\"")
                    && let Some(starter) = self.processes.get(&process)
                {
                    follow(&mut self.polls, id.into_owned(), starter.clone());
                }
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.count_output(item, line, windows);
            }
            "item_completed" => {
                let inner: Item<'_> = item.item.object();
                self.count_event(&inner, &inner.id.name(), line, windows);
            }
            _ => self.count_event(item, &id, line, windows),
        }
    }

    fn count_event(&self, item: &Item<'_>, id: &str, line: u64, windows: &mut SessionWindows) {
        let mcp_name;
        let tool: &str = match &*item.kind.name() {
            "exec_command_end" | "CommandExecution" => "exec_command",
            "command_execution" => "command_execution",
            "patch_apply_end" | "FileChange" | "file_change" => "apply_patch",
            "mcp_tool_call_end" | "McpToolCall" | "mcp_tool_call" => {
                mcp_name = item.mcp_name();
                &mcp_name
            }
            _ => return,
        };
        windows.enter(LogFormat::Codex, &self.session, "");
        windows.result(ToolResult {
            id,
            tool,
            ending: item.ending(),
            line,
        });
    }

    fn count_output(&mut self, item: &Item<'_>, line: u64, windows: &mut SessionWindows) {
        // When a poll sees a process exit, the result belongs to the call that started the process.
        let own_id = item.call_id.name();
        let starter = self.polls.remove(&*own_id);
        let id = starter.as_deref().unwrap_or(&own_id);
        // Codex adds no header to an MCP tool's output, so text that looks like one is the tool's.
        let is_mcp = (windows.tool_of(id)).is_some_and(|name| name.contains("__"));
        let header = if is_mcp {
            OutputHeader::None
        } else {
            OutputHeader::of(&item.output_text())
        };
        let ending = match header {
            OutputHeader::Ended(ending) => ending,
            OutputHeader::Running(process) => {
                follow(&mut self.processes, process, id.to_owned());
                Ending::Unknown
            }
            OutputHeader::None if item.status.name().is_empty() => item.ending(),
            // The status of an output says only that it was delivered, not how the tool ended.
            OutputHeader::None => Ending::Unknown,
        };
        windows.result(ToolResult {
            id,
            tool: "",
            ending,
            line,
        });
    }
}

fn follow<K: Eq + std::hash::Hash>(followed: &mut HashMap<K, String>, key: K, call: String) {
    if followed.len() >= MAX_FOLLOWED {
        followed.clear();
    }
    followed.insert(key, call);
}

/// What Codex itself wrote before or around a tool's output.
enum OutputHeader {
    Ended(Ending),
    Running(i64),
    None,
}

impl OutputHeader {
    fn of(output: &str) -> Self {
        let exited = |code: i64| Self::Ended(Ending::of(code != 0));
        let first_key = output.strip_prefix('{').map(str::trim_start);
        if first_key.is_some_and(|k| k.starts_with("\"output\"") || k.starts_with("\"metadata\"")) {
            return number_after(output, "\"exit_code\"").map_or(Self::None, exited);
        }
        if FAULTS.iter().any(|fault| output.starts_with(fault)) {
            let end = output.ceil_char_boundary(output.len().saturating_sub(NOTICE_BYTES));
            let was_refused = output[end..].contains("rejected by user");
            return Self::Ended(if was_refused {
                Ending::Inconclusive
            } else {
                Ending::Failure
            });
        }
        for line in output.lines() {
            let number = |prefix| line.strip_prefix(prefix)?.trim().parse().ok();
            if let Some(code) = number("Exit code:").or(number("Process exited with code")) {
                return exited(code);
            }
            if let Some(process) = number("Process running with session ID") {
                return Self::Running(process);
            }
            if EXCUSES.iter().any(|excuse| line.starts_with(excuse)) {
                return Self::Ended(Ending::Inconclusive);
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

/// The number after the last `key` in a JSON text, which may have been cut short. The same key inside
/// one of that text's strings has its quotes escaped, and so does not match.
fn number_after(json: &str, key: &str) -> Option<i64> {
    let value = json.rsplit_once(key)?.1.trim_start().strip_prefix(':')?;
    let end = value.find([',', '}'])?;
    value[..end].trim().parse().ok()
}
