//! One try of a tool, a recorded check or a job, and how it ended.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Success,
    Failure,
    /// Refused, interrupted or cancelled: it says nothing of the tool.
    Excused,
    /// The log does not tell, though a later line may.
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

pub struct Attempt {
    pub tool: String,
    pub ending: Ending,
    /// How a reader finds it.
    pub label: String,
}
