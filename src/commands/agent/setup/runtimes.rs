//! Where each runtime keeps a project's hooks and skills, and how it writes a hook.

use serde_json::{Value, json};

use crate::model::vocabulary::Named;

const TIMEOUT_SECONDS: u32 = 30;

/// A coding agent's program.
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
pub enum Runtime {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Cursor,
}

impl Named for Runtime {}

impl Runtime {
    pub fn settings(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Copilot => ".github/hooks/closeout.json",
            Self::Cursor => ".cursor/hooks.json",
        }
    }

    pub fn skill(self) -> String {
        let folder = match self {
            Self::Claude => ".claude",
            Self::Codex => ".agents",
            Self::Gemini => ".gemini",
            Self::Copilot => ".github",
            Self::Cursor => ".cursor",
        };
        format!("{folder}/skills/closeout/SKILL.md")
    }

    #[rustfmt::skip]
    pub(super) fn events(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["SessionStart", "PostToolUseFailure", "Stop"],
            Self::Codex => &["SessionStart", "PostToolUse", "Stop"],
            Self::Gemini => &["SessionStart", "PreCompress", "BeforeAgent", "AfterTool", "AfterAgent"],
            Self::Copilot => &["sessionStart", "preCompact", "postToolUse", "postToolUseFailure", "agentStop"],
            Self::Cursor => &["sessionStart", "preCompact", "postToolUse", "stop"],
        }
    }

    /// One item of an event's list.
    pub(super) fn entry(self, command: &str) -> Value {
        let group = |timeout| json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
        match self {
            Self::Claude | Self::Codex => group(TIMEOUT_SECONDS),
            Self::Gemini => group(TIMEOUT_SECONDS * 1000),
            Self::Copilot => {
                json!({"type": "command", "command": command, "timeoutSec": TIMEOUT_SECONDS})
            }
            Self::Cursor => json!({"command": command}),
        }
    }

    pub(super) fn wants_version(self) -> bool {
        matches!(self, Self::Copilot | Self::Cursor)
    }

    pub(super) fn allows_comments(self) -> bool {
        self == Self::Gemini
    }
}
