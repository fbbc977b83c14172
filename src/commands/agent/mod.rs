//! The hook that coding agents run, and its place in their settings.
//!
//! ```text
//! payload → start, tools or stop → reply
//! ```

pub mod notes;
mod open_work;
pub mod payload;
pub mod reply;
pub mod setup;
pub mod start;
pub mod stop;
pub mod tools;
