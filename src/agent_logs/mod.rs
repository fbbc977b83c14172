//! Finds the tools that keep failing in coding agents' logs. Each log is streamed, and only the newest
//! results of each session are kept.
//!
//! ```text
//! sources (find files) → lines → formats (calls and results) → session_windows → rule
//! ```

pub mod agent;
mod fields;
mod formats;
mod lines;
mod log_reader;
mod memory;
mod rule;
mod session_windows;
pub mod sources;

pub use log_reader::{ErrorCounts, LogReader, Unread};
pub use rule::{
    FailureLimits, MAX_WINDOW, NEXT_STEPS, RepeatedFailure, Threshold, ThresholdSource,
};
