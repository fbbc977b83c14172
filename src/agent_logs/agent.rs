//! A tool's call as a coding agent's hook reports it, and the advice that answers it.

use std::path::PathBuf;

use super::excerpt::Excerpt;
use super::formats::{LogFormat, claude, codex, copilot, gemini};
use super::json::{Parsed, Scanner};
use super::rule::{FailureLimits, NEXT_STEPS, Streak, shown};
use super::session_windows::ToolResult;
use super::sources::{Discovery, LogFile};
use super::{LogReader, Unread};
use crate::model::attempt::Ending;
use crate::support::text;

/// Codex's hooks call the shell `Bash`, and its logs call it one of these.
const CODEX_SHELLS: [&[u8]; 5] = [
    b"exec_command",
    b"shell_command",
    b"shell",
    b"local_shell",
    b"command_execution",
];

/// How the call ended, in the runtime's own JSON. That is kept as written, since output that was
/// cut short can end in half a character.
pub enum Said<'a> {
    /// Claude Code's error.
    Error(&'a str),
    /// A success to Claude Code. Codex says the same of a command that failed.
    Returned(&'a str),
    Gemini(&'a str),
    Copilot {
        is_success: bool,
        result: &'a str,
    },
}

pub struct Call<'a> {
    pub session: &'a str,
    pub agent: &'a str,
    pub tool: &'a str,
    /// Empty where the runtime gives none. Those run the hook before they log the result.
    pub id: &'a str,
    pub said: Said<'a>,
    pub log: PathBuf,
}

pub struct Advice {
    pub text: String,
    pub streak: Streak,
}

impl Call<'_> {
    /// What to tell the agent, if the tool that it just used is failing and keeps doing so.
    pub fn advice(&self, limits: FailureLimits) -> Result<Option<Advice>, Unread> {
        if matches!(self.ending(None), Ending::Excused | Ending::Success) {
            return Ok(None);
        }
        let label = self.log.display().to_string();
        if (self.log.metadata()).is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Unread::not_a_file(&label));
        }
        let mut reader = LogReader::new(limits);
        reader.default_session = self.session.into();
        let source = LogFile {
            path: self.log.clone(),
            label: label.clone(),
            origin: Discovery::Named,
        };
        reader.read_all(&label, vec![Ok(source)]);
        let tool = self.add_to(&mut reader);
        let streak = reader.windows.streak_of(&tool);
        let (session, agent) = reader.windows.whose();
        let mut report = reader.finish();

        let is = |found: Option<&str>, name: &[u8]| found.unwrap_or_default() == shown(name);
        let finding = report.findings.active.iter().find(|finding| {
            is(Some(&finding.evidence.tool), &tool)
                && is(finding.session.as_deref(), &session)
                && is(finding.agent.as_deref(), &agent)
        });
        match (finding.zip(streak), report.unread.pop()) {
            (Some((finding, streak)), _) => Ok(Some(Advice {
                text: format!(
                    "closeout: in this session, {}. Before you retry: {}.",
                    text::plain(&finding.message()),
                    NEXT_STEPS.join(", ")
                ),
                streak,
            })),
            (None, unread) => unread.map_or(Ok(None), Err),
        }
    }

    /// The log can lag behind the hook. If it has this result, the id keeps it to one. Gives the
    /// tool's name in the log.
    fn add_to(&self, reader: &mut LogReader) -> Vec<u8> {
        let format = match self.said {
            Said::Gemini(_) => LogFormat::Gemini,
            Said::Copilot { .. } => LogFormat::Copilot,
            _ if reader.last_format() == Some(LogFormat::Codex) => LogFormat::Codex,
            _ => LogFormat::ClaudeCode,
        };
        let (windows, id) = (&mut reader.windows, self.id.as_bytes());
        let mut tool = self.tool.as_bytes().to_vec();
        // A rollout is one thread's, and the reader is still in that.
        if format != LogFormat::Codex {
            windows.enter(format, self.session.as_bytes(), self.agent.as_bytes());
        } else if let Some(logged) = windows.tool_of(id) {
            tool = logged.to_vec();
        } else if self.tool == "Bash" {
            let shell = windows.newest_of(&CODEX_SHELLS);
            tool = shell.unwrap_or(CODEX_SHELLS[0]).to_vec();
        }
        windows.call(id, &tool);
        windows.result(ToolResult {
            id,
            tool: &tool,
            ending: self.ending(Some(format)),
            line: 0,
        });
        tool
    }

    /// `format` is the log's, once that is known.
    fn ending(&self, format: Option<LogFormat>) -> Ending {
        let tool = self.tool.as_bytes();
        match self.said {
            Said::Error(written) => {
                let error = read(written, |error: &mut Excerpt, json| json.text(error));
                claude::ending_of_error(&error)
            }
            Said::Returned(_) if format.is_none() => Ending::Unknown,
            Said::Returned(written) if format == Some(LogFormat::Codex) => {
                read(written, codex::Item::read_response).ending_of_response(tool)
            }
            Said::Returned(_) => Ending::Success,
            Said::Gemini(written) => read(written, gemini::Response::read).ending(tool),
            Said::Copilot { is_success, result } => {
                read(result, copilot::Data::read_outcome).ending(is_success, tool)
            }
        }
    }
}

/// What is absent or of another shape leaves the default.
fn read<T: Default>(written: &str, fill: impl FnOnce(&mut T, &mut Scanner<'_>) -> Parsed<()>) -> T {
    let mut value = T::default();
    if let Ok(mut json) = Scanner::new(written.as_bytes()) {
        let _ = fill(&mut value, &mut json);
    }
    value
}
