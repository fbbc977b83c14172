//! What the hook answers, in the JSON that each runtime takes.

use serde_json::{Value, json};

pub enum Reply {
    /// Text for the model.
    Context(String),
    /// The agent must go on, for this reason.
    Hold(String),
    /// Text for the person. The agent stops.
    Tell(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Claude Code, Codex and Gemini CLI.
    Nested,
    Copilot,
    /// Copilot on Claude Code's settings, whose payloads look like Gemini CLI's.
    Either,
    Cursor,
}

impl Reply {
    /// `None` where the runtime has no field for it.
    pub fn json(&self, dialect: Dialect, event: &str) -> Option<Value> {
        let nested = |text| json!({"hookEventName": event, "additionalContext": text});
        Some(match (self, dialect) {
            (Self::Context(text), Dialect::Nested) => json!({"hookSpecificOutput": nested(text)}),
            (Self::Context(text), Dialect::Either) => {
                json!({"hookSpecificOutput": nested(text), "additionalContext": text})
            }
            (Self::Context(text), Dialect::Copilot) => json!({"additionalContext": text}),
            (Self::Context(text), Dialect::Cursor) => json!({"additional_context": text}),
            (Self::Hold(reason), Dialect::Cursor) => json!({"followup_message": reason}),
            (Self::Hold(reason), _) => json!({"decision": "block", "reason": reason}),
            (Self::Tell(_), Dialect::Cursor) => return None,
            (Self::Tell(text), _) => json!({"systemMessage": text}),
        })
    }
}
