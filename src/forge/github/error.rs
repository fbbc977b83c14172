//! The ways in which a request to GitHub fails. No message holds a URL or a token.

use crate::support::text;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Setup(String),
    #[error("GitHub could not be reached: {0}")]
    Unreachable(String),
    #[error("GitHub did not answer in time")]
    Timeout,
    #[error("GitHub's rate limit is used up for another {}", text::count(*seconds, "second"))]
    RateLimited { seconds: u64 },
    /// GitHub says the same of what is absent and of what the caller may not see.
    #[error("GitHub answered 404: it is not there, or not visible without the right token")]
    NotFound,
    /// 401 or 403.
    #[error("GitHub refused with {status}: {message}")]
    Refused { status: u16, message: String },
    /// Any other status below 500.
    #[error("GitHub answered {status}: {message}")]
    Rejected { status: u16, message: String },
    #[error("GitHub answered {status}")]
    Outage { status: u16 },
    #[error("GitHub's answer is over the limit of {0}")]
    TooLarge(String),
    #[error("GitHub's answer is not what its API describes: {0}")]
    Malformed(String),
}

impl Error {
    /// Whether the same request may work in a moment. A write that fails so may have taken effect.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_) | Self::Timeout | Self::Outage { .. }
        )
    }

    /// What a person can do about it.
    pub fn next_step(&self) -> &'static str {
        match self {
            Self::Setup(_) | Self::Malformed(_) | Self::TooLarge(_) | Self::Rejected { .. } => {
                "check GITHUB_API_URL and GITHUB_TOKEN"
            }
            Self::Unreachable(_) | Self::Timeout | Self::Outage { .. } => {
                "check the network and GitHub's status"
            }
            Self::RateLimited { .. } => "wait, or set GITHUB_TOKEN for a higher limit",
            Self::NotFound | Self::Refused { .. } => {
                "set GITHUB_TOKEN to a token that may read the repository"
            }
        }
    }
}
