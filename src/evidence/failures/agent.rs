//! The payload of a coding agent's post-tool hook, and the advice that answers it.

use std::io::Read;
use std::path::PathBuf;

use serde::Deserialize;

use super::excerpt::Excerpt;
use super::formats::{LogFormat, claude};
use super::rule::{Limits, NEXT_STEPS, shown};
use super::session_windows::ToolResult;
use super::sources::{Origin, Source};
use super::{LogReader, Unread};
use crate::model::attempt::Ending;
use crate::support::{files, text};

const MAX_PAYLOAD_BYTES: u64 = 32 << 20;
const FAILURE_EVENT: &str = "PostToolUseFailure";
const SUCCESS_EVENT: &str = "PostToolUse";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the hook's payload: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("the hook's payload is not text: {0}")]
    NotText(#[from] text::DecodeError),
    /// serde's own message could quote the payload.
    #[error("stdin is not a hook's JSON payload (line {}, column {})", .0.line(), .0.column())]
    NotPayload(#[from] serde_json::Error),
    #[error("the hook's payload has no {0}")]
    Lacks(&'static str),
    #[error("{}", .0.message())]
    Transcript(Unread),
}

#[derive(Deserialize)]
pub struct Payload {
    pub hook_event_name: String,
    session_id: Option<String>,
    agent_id: Option<String>,
    transcript_path: Option<PathBuf>,
    agent_transcript_path: Option<PathBuf>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    /// Kept as written: output that was cut short can end in half a character.
    error: Option<Box<serde_json::value::RawValue>>,
    is_interrupt: Option<bool>,
}

impl Payload {
    pub fn read(stream: impl Read) -> Result<Self, Error> {
        let bytes = files::read_stream(stream, MAX_PAYLOAD_BYTES)?;
        Ok(serde_json::from_str(&text::decode(&bytes)?)?)
    }

    /// What to tell the agent, if the tool that it just used keeps failing.
    pub fn advice(&self, limits: Limits) -> Result<Option<String>, Error> {
        let Some(ending) = self.ending().filter(|o| *o != Ending::Excused) else {
            return Ok(None);
        };
        let tool = self.tool_name.as_ref().ok_or(Error::Lacks("tool_name"))?;
        let session = self.session_id.as_ref().ok_or(Error::Lacks("session_id"))?;
        let agent = self.agent_id.as_deref().unwrap_or_default();
        let path = self.transcript().ok_or(Error::Lacks("transcript_path"))?;
        let label = path.display().to_string();
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Error::Transcript(Unread::not_a_file(&label)));
        }

        let mut reader = LogReader::new(limits);
        reader.default_session = session.clone().into_bytes();
        let source = Source {
            path,
            label: label.clone(),
            origin: Origin::Named,
        };
        reader.read_all(&label, vec![Ok(source)]);
        // The transcript can lag behind the hook. If it has this result, the id keeps it to one.
        (reader.windows).enter(LogFormat::ClaudeCode, session.as_bytes(), agent.as_bytes());
        let id = self.tool_use_id.as_deref().unwrap_or_default().as_bytes();
        reader.windows.call(id, tool.as_bytes());
        reader.windows.result(ToolResult {
            id,
            tool: tool.as_bytes(),
            ending,
            line: 0,
        });
        let mut report = reader.finish();

        let is =
            |found: Option<&str>, name: &str| found.unwrap_or_default() == shown(name.as_bytes());
        let finding = report.findings.active.iter().find(|finding| {
            is(Some(&finding.evidence.tool), tool)
                && is(finding.session.as_deref(), session)
                && is(finding.agent.as_deref(), agent)
        });
        match (finding, report.unread.pop()) {
            (Some(finding), _) => Ok(Some(format!(
                "closeout: in this session, {}. Before you retry: {}.",
                text::plain(&finding.message()),
                NEXT_STEPS.join(", ")
            ))),
            (None, Some(unread)) => Err(Error::Transcript(unread)),
            (None, None) => Ok(None),
        }
    }

    /// None for any other event: an answer to `Stop`, say, would keep the agent going.
    fn ending(&self) -> Option<Ending> {
        match self.hook_event_name.as_str() {
            SUCCESS_EVENT => Some(Ending::Success),
            FAILURE_EVENT if self.is_interrupt == Some(true) => Some(Ending::Excused),
            FAILURE_EVENT => {
                let mut error = Excerpt::default();
                let written = self.error.as_ref().map_or("", |error| error.get());
                error.push(written.strip_prefix('"').unwrap_or_default().as_bytes());
                Some(claude::ending_of_error(&error))
            }
            _ => None,
        }
    }

    /// A sub-agent's own transcript, or else the session's, which may echo it.
    fn transcript(&self) -> Option<PathBuf> {
        let main = self.transcript_path.clone()?;
        let Some(agent) = &self.agent_id else {
            return Some(main);
        };
        let name = format!("agent-{agent}.jsonl");
        let is_file_name = !name.contains(['/', '\\']);
        let usual = [
            main.with_extension("").join("subagents").join(&name),
            main.with_file_name(&name),
        ];
        let usual = usual.into_iter().filter(|_| is_file_name);
        let mut own = self.agent_transcript_path.clone().into_iter().chain(usual);
        own.find(|path| path.is_file()).or(Some(main))
    }
}
