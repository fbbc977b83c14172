//! Which tool keeps failing. Logs are streamed into a bounded tally, and one rule judges it.
//!
//! ```text
//! sources (find files) → json (scan) → formats (calls and results) → tally (windows) → rule
//! ```

pub mod agent;
mod excerpt;
mod formats;
mod json;
mod memory;
mod rule;
pub mod sources;
mod survey;
mod tally;
mod utf16;

pub use rule::{Finding, Limits, MAX_WINDOW, NEXT_STEPS, Threshold, ThresholdSource};
pub use survey::{Report, Survey, Unread};
pub use tally::Outcome;
