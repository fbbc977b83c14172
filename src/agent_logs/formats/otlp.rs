//! OpenTelemetry's `execute_tool` spans, in OTLP JSON.
//!
//! One document can be the whole log, so each span is counted as soon as it is read.

use super::{LogFormat, Name};
use crate::agent_logs::json::{Parsed, Scanner};
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

/// Reads the value of `resourceSpans`.
pub fn read(json: &mut Scanner<'_>, windows: &mut SessionWindows) -> Parsed<()> {
    let mut span = Span::default();
    json.each(|json| {
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"scopeSpans" | b"scope_spans" | b"instrumentationLibrarySpans" => {
                    json.each(|json| {
                        json.member(b"spans", |json| json.each(|json| span.read(json, windows)))
                    })?;
                }
                _ => json.skip()?,
            }
        }
        Ok(())
    })
}

#[derive(Default)]
struct Span {
    trace: Name,
    id: Name,
    name: Name,
    operation: Name,
    tool: Name,
    call: Name,
    conversation: Name,
    has_failed: bool,
    key: Name,
    value: Name,
}

impl Span {
    fn read(&mut self, json: &mut Scanner<'_>, windows: &mut SessionWindows) -> Parsed<()> {
        json.restart_limit();
        let Self {
            trace,
            id,
            name,
            operation,
            tool,
            call,
            conversation,
            ..
        } = self;
        for field in [trace, id, name, operation, tool, call, conversation] {
            field.clear();
        }
        self.has_failed = false;
        let (mut start, mut end) = (None, None);
        let mut members = json.object()?;
        let line = json.line();
        while let Some(key) = members.key(json)? {
            match key {
                b"traceId" | b"trace_id" => json.name(&mut self.trace)?,
                b"spanId" | b"span_id" => json.name(&mut self.id)?,
                b"name" => json.name(&mut self.name)?,
                b"startTimeUnixNano" | b"start_time_unix_nano" => start = json.integer()?,
                b"endTimeUnixNano" | b"end_time_unix_nano" => end = json.integer()?,
                b"status" => json.member(b"code", |json| {
                    json.name(&mut self.value)?;
                    self.has_failed |= matches!(&self.value[..], b"2" | b"STATUS_CODE_ERROR");
                    Ok(())
                })?,
                b"attributes" => json.each(|json| self.read_attribute(json))?,
                _ => json.skip()?,
            }
        }
        if self.operation == b"execute_tool" {
            self.count(end.or(start).unwrap_or_default(), line, windows);
        }
        Ok(())
    }

    fn read_attribute(&mut self, json: &mut Scanner<'_>) -> Parsed<()> {
        self.key.clear();
        self.value.clear();
        let mut members = json.object()?;
        while let Some(key) = members.key(json)? {
            match key {
                b"key" => json.name(&mut self.key)?,
                b"value" => {
                    let mut typed = json.object()?;
                    while typed.key(json)?.is_some() {
                        json.name(&mut self.value)?;
                    }
                }
                _ => json.skip()?,
            }
        }
        let field = match &self.key[..] {
            b"gen_ai.operation.name" => &mut self.operation,
            b"gen_ai.tool.name" => &mut self.tool,
            b"gen_ai.tool.call.id" => &mut self.call,
            b"gen_ai.conversation.id" => &mut self.conversation,
            key => {
                self.has_failed |= key == b"error.type" && !self.value.is_empty();
                return Ok(());
            }
        };
        std::mem::swap(field, &mut self.value);
        Ok(())
    }

    fn count(&mut self, time: i64, line: u64, windows: &mut SessionWindows) {
        self.trace.make_ascii_lowercase();
        self.id.make_ascii_lowercase();
        let session = first_given(&self.conversation, &self.trace);
        windows.enter(LogFormat::Otlp, session, b"");
        // Some models number their calls afresh in each turn, and a turn is a trace.
        self.value.clear();
        if let id @ [_, ..] = first_given(&self.call, &self.id) {
            self.value.extend_from_slice(&self.trace);
            self.value.extend_from_slice(id);
        }
        let in_name = self.name.strip_prefix(b"execute_tool ");
        let result = ToolResult {
            id: &self.value,
            tool: first_given(&self.tool, in_name.unwrap_or_default()),
            ending: Ending::of(self.has_failed),
            line,
        };
        windows.result_at(time, result);
    }
}

fn first_given<'a>(first: &'a [u8], second: &'a [u8]) -> &'a [u8] {
    if first.is_empty() { second } else { first }
}
