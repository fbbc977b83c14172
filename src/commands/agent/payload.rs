//! What each runtime sends to a hook. The payload alone tells which runtime that is, since some
//! also run the hooks in another's settings.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::reply::Dialect;
use crate::agent_logs::agent::{Call, Said};
use crate::support::{files, text};

const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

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
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Start,
    /// The session goes on, with its memory compacted.
    Compacted,
    /// Its memory is about to be compacted, and no event will say when that is done.
    Compacting,
    Prompt,
    Tool,
    Stop,
    Other,
}

#[derive(Deserialize)]
pub struct Payload {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    source: Option<String>,
    timestamp: Option<IgnoredAny>,
    stop_hook_active: Option<IgnoredAny>,
    background_tasks: Option<serde_json::Value>,
    agent_id: Option<String>,
    transcript_path: Option<PathBuf>,
    agent_transcript_path: Option<PathBuf>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    tool_response: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
    is_interrupt: Option<bool>,
    trigger: Option<IgnoredAny>,

    conversation_id: Option<String>,
    workspace_roots: Option<Vec<PathBuf>>,
    status: Option<String>,

    #[serde(rename = "sessionId")]
    copilot_session: Option<String>,
    #[serde(rename = "toolName")]
    copilot_tool: Option<String>,
    #[serde(rename = "toolResult")]
    copilot_result: Option<Box<RawValue>>,
    #[serde(rename = "stopReason")]
    copilot_stop: Option<IgnoredAny>,
    #[serde(rename = "agentName")]
    copilot_agent: Option<IgnoredAny>,
}

impl Payload {
    pub fn read(stream: impl Read) -> Result<Self, Error> {
        let bytes = files::read_stream(stream, MAX_PAYLOAD_BYTES)?;
        let payload: Self = serde_json::from_str(&text::decode(&bytes)?)?;
        if payload.hook_event_name.is_some() || payload.copilot_session.is_some() {
            Ok(payload)
        } else {
            Err(Error::Lacks("hook_event_name"))
        }
    }

    pub fn event_name(&self) -> &str {
        self.hook_event_name.as_deref().unwrap_or_default()
    }

    pub fn dialect(&self) -> Dialect {
        match &self.hook_event_name {
            _ if self.conversation_id.is_some() => Dialect::Cursor,
            _ if self.copilot_session.is_some() => Dialect::Copilot,
            _ if self.timestamp.is_some() && self.transcript_path.is_none() => Dialect::Either,
            _ => Dialect::Nested,
        }
    }

    pub fn event(&self) -> Event {
        let event = match self.event_name() {
            "SessionStart" | "sessionStart" => Event::Start,
            "PreCompress" | "preCompact" => Event::Compacting,
            "BeforeAgent" => Event::Prompt,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" | "postToolUse" => Event::Tool,
            "Stop" | "AfterAgent" | "stop" | "agentStop" => Event::Stop,
            // Copilot does not name its events.
            "" if self.copilot_agent.is_some() => Event::Other,
            "" if self.copilot_tool.is_some() => match (&self.copilot_result, &self.error) {
                (None, None) => Event::Other,
                _ => Event::Tool,
            },
            "" if self.copilot_stop.is_some() || self.stop_hook_active.is_some() => Event::Stop,
            "" if self.trigger.is_some() => Event::Compacting,
            "" if self.source.is_some() => Event::Start,
            _ => Event::Other,
        };
        match event {
            Event::Start if self.source.as_deref() == Some("compact") => Event::Compacted,
            Event::Stop if !self.has_finished() => Event::Other,
            event => event,
        }
    }

    /// Gemini CLI announces a compaction whenever it considers one, so its tools would repeat it.
    pub fn can_follow_compaction(&self) -> bool {
        self.event() == Event::Prompt
            || matches!(self.dialect(), Dialect::Copilot | Dialect::Cursor)
    }

    /// As opposed to waiting for its own tasks, or having been stopped.
    fn has_finished(&self) -> bool {
        let tasks = self.background_tasks.as_ref();
        let mut tasks = tasks
            .and_then(|tasks| tasks.as_array())
            .into_iter()
            .flatten();
        let is_over = |task: &serde_json::Value| {
            matches!(
                task["status"].as_str(),
                Some("completed" | "failed" | "killed")
            )
        };
        tasks.all(is_over) && !matches!(self.status.as_deref(), Some("aborted" | "error"))
    }

    pub fn session(&self) -> &str {
        let names = [
            &self.conversation_id,
            &self.session_id,
            &self.copilot_session,
        ];
        names.into_iter().flatten().next().map_or("", |name| name)
    }

    /// Where the agent works, if the payload says.
    pub fn folder(&self) -> Option<&Path> {
        let mut folders = self.cwd.iter().chain(self.workspace_roots.iter().flatten());
        let found = folders.find(|folder| !folder.as_os_str().is_empty());
        found.map(PathBuf::as_path)
    }

    /// None for an interrupt, and for a runtime whose logs cannot be read.
    pub fn call(&self, copilot_home: Option<&Path>) -> Result<Option<Call<'_>>, Error> {
        fn written(value: &Option<Box<RawValue>>) -> &str {
            value.as_deref().map_or("", RawValue::get)
        }
        let said = match (self.dialect(), self.event_name()) {
            _ if self.is_interrupt == Some(true) => return Ok(None),
            (Dialect::Cursor, _) => return Ok(None),
            (Dialect::Copilot, _) => Said::Copilot {
                is_success: self.error.is_none(),
                result: match self.error {
                    Some(_) => written(&self.error),
                    None => written(&self.copilot_result),
                },
            },
            (_, "PostToolUseFailure") => Said::Error(written(&self.error)),
            (_, "AfterTool") => Said::Gemini(written(&self.tool_response)),
            _ => Said::Returned(written(&self.tool_response)),
        };
        let tool = self.tool_name.as_ref().or(self.copilot_tool.as_ref());
        let tool = tool.ok_or(Error::Lacks("tool_name"))?;
        let session = Some(self.session()).filter(|session| !session.is_empty());
        let session = session.ok_or(Error::Lacks("session_id"))?;
        let log = match said {
            Said::Copilot { .. } => copilot_home.filter(|_| is_file_name(session)).map(|home| {
                home.join("session-state")
                    .join(session)
                    .join("events.jsonl")
            }),
            _ => self.transcript(),
        };
        Ok(Some(Call {
            session,
            agent: self.agent_id.as_deref().unwrap_or_default(),
            tool,
            id: self.tool_use_id.as_deref().unwrap_or_default(),
            said,
            log: log.ok_or(Error::Lacks("transcript_path"))?,
        }))
    }

    /// A sub-agent's own transcript, or else the session's, which may echo it.
    fn transcript(&self) -> Option<PathBuf> {
        let main = self.transcript_path.clone()?;
        let Some(agent) = &self.agent_id else {
            return Some(main);
        };
        let name = format!("agent-{agent}.jsonl");
        let usual = [
            main.with_extension("").join("subagents").join(&name),
            main.with_file_name(&name),
        ];
        let usual = usual.into_iter().filter(|_| is_file_name(&name));
        let mut own = self.agent_transcript_path.clone().into_iter().chain(usual);
        own.find(|path| path.is_file()).or(Some(main))
    }
}

fn is_file_name(name: &str) -> bool {
    !name.contains(['/', '\\']) && name != ".."
}
