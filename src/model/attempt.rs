//! Describes one attempt to run a tool, a recorded check or a CI job, and how it ended.

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Success,
    Failure,
    /// The attempt was refused, interrupted or cancelled, so it does not show whether the tool
    /// works.
    Inconclusive,
    /// The log does not show the result yet, though a later line may.
    Unknown,
}

impl Ending {
    pub fn of(has_failed: bool) -> Self {
        if has_failed {
            Self::Failure
        } else {
            Self::Success
        }
    }
}

/// One run of a tool, a recorded check or a CI job.
pub struct Attempt {
    pub tool: String,
    pub ending: Ending,
    /// The text that identifies this attempt in a report, so that the reader can find it.
    pub label: String,
}
