//! The reasons why a command can end without a result.

use crate::checks::Draft;
use crate::engine::ScopeError;
use crate::git;
use crate::support::text::plain;

/// Each message is written for the user, and says what to do next.
pub enum Error {
    /// The arguments are wrong, or ask for something that cannot be done here.
    WrongCall(String),
    /// The repository or the policy cannot be read.
    Faults(Vec<Draft>),
    /// The call was right, but something that it needs failed, such as a remote or a write.
    Failed(String),
    /// The files changed while `record` ran a command on them, so its result proves nothing.
    InputsChanged(String),
}

impl Error {
    pub fn wrong_call(message: impl ToString) -> Self {
        Self::WrongCall(message.to_string())
    }
}

impl From<ScopeError> for Error {
    fn from(error: ScopeError) -> Self {
        Self::WrongCall(plain(&error.to_string()))
    }
}

impl From<Vec<Draft>> for Error {
    fn from(faults: Vec<Draft>) -> Self {
        Self::Faults(faults)
    }
}

impl From<git::Error> for Error {
    fn from(error: git::Error) -> Self {
        Self::Faults(vec![Draft::of_git_error(&error)])
    }
}
