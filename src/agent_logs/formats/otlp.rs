//! Reads OpenTelemetry's `execute_tool` spans from OTLP JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;

use super::LogFormat;
use crate::agent_logs::fields::{Field, Object};
use crate::agent_logs::lines::LineNumbers;
use crate::agent_logs::session_windows::{SessionWindows, ToolResult};
use crate::model::attempt::Ending;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource<'a> {
    #[serde(borrow, rename = "scopeSpans", alias = "scope_spans")]
    scopes: Field<'a>,
    /// Older exporters use this name for the scopes.
    #[serde(rename = "instrumentationLibrarySpans")]
    libraries: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scope<'a> {
    #[serde(borrow)]
    spans: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Span<'a> {
    #[serde(borrow, alias = "traceId")]
    trace_id: Field<'a>,
    #[serde(alias = "spanId")]
    span_id: Field<'a>,
    name: Field<'a>,
    #[serde(alias = "startTimeUnixNano")]
    start_time_unix_nano: Field<'a>,
    #[serde(alias = "endTimeUnixNano")]
    end_time_unix_nano: Field<'a>,
    status: Object<Status<'a>>,
    attributes: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status<'a> {
    #[serde(borrow)]
    code: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute<'a> {
    #[serde(borrow)]
    key: Field<'a>,
    value: Field<'a>,
}

impl<'a> Attribute<'a> {
    /// The value is an object with one member, which is named after its type, such as `stringValue`.
    fn value(&self) -> Cow<'a, str> {
        let typed: BTreeMap<String, Field<'a>> = self.value.object();
        typed
            .into_values()
            .find(|value| value.is_present())
            .unwrap_or_default()
            .name()
    }
}

/// Counts the spans in the value of `resourceSpans`.
pub fn count(
    resources: Field<'_>,
    numbers: &mut LineNumbers<'_>,
    windows: &mut SessionWindows,
) -> serde_json::Result<()> {
    let mut count_scope = |Object::<Scope<'_>>(scope)| {
        scope.spans.for_each(|span: Field<'_>| {
            count_span(&span.try_object()?, numbers.of(span.json()), windows)
        })
    };
    resources.for_each(|Object::<Resource<'_>>(resource)| {
        resource.scopes.for_each(&mut count_scope)?;
        resource.libraries.for_each(&mut count_scope)
    })
}

fn count_span(span: &Span<'_>, line: u64, windows: &mut SessionWindows) -> serde_json::Result<()> {
    let [mut operation, mut tool, mut call, mut conversation] = <[Cow<'_, str>; 4]>::default();
    let mut has_failed = matches!(&*span.status.0.code.name(), "2" | "STATUS_CODE_ERROR");
    span.attributes
        .for_each(|Object::<Attribute<'_>>(attribute)| {
            match &*attribute.key.name() {
                "gen_ai.operation.name" => operation = attribute.value(),
                "gen_ai.tool.name" => tool = attribute.value(),
                "gen_ai.tool.call.id" => call = attribute.value(),
                "gen_ai.conversation.id" => conversation = attribute.value(),
                "error.type" => has_failed |= !attribute.value().is_empty(),
                _ => {}
            }
            Ok(())
        })?;
    if operation != "execute_tool" {
        return Ok(());
    }
    let trace = span.trace_id.name().to_ascii_lowercase();
    windows.enter(LogFormat::Otlp, first_given(&conversation, &trace), "");
    // Some models number their calls afresh in each turn. A turn is a trace, so its id tells them apart.
    let id = match first_given(&call, &span.span_id.name().to_ascii_lowercase()) {
        "" => String::new(),
        id => format!("{trace}{id}"),
    };
    let name = span.name.name();
    let result = ToolResult {
        id: &id,
        tool: first_given(
            &tool,
            name.strip_prefix("execute_tool ").unwrap_or_default(),
        ),
        ending: Ending::of(has_failed),
        line,
    };
    let time = span
        .end_time_unix_nano
        .integer()
        .or(span.start_time_unix_nano.integer());
    windows.result_at(time.unwrap_or_default(), result);
    Ok(())
}

fn first_given<'a>(first: &'a str, second: &'a str) -> &'a str {
    if first.is_empty() { second } else { first }
}
