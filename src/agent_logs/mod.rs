//! Which tool keeps failing. Logs are streamed into bounded windows, and one rule judges them.
//!
//! ```text
//! sources (find files) → json (scan) → formats (calls and results) → session_windows → rule
//! ```

pub mod agent;
mod excerpt;
mod formats;
mod json;
mod log_reader;
mod memory;
mod rule;
mod session_windows;
pub mod sources;
mod utf16;

pub use log_reader::{ErrorCounts, LogReader, Unread};
pub use rule::{
    FailureLimits, MAX_WINDOW, NEXT_STEPS, RepeatedFailure, Threshold, ThresholdSource,
};
