//! `hook agent`, which coding agents run on their events, and `install --agent`, which adds it to
//! their settings. `runtimes` has the table of supported agents.
//!
//! ```text
//! payload → hook → start, tools or stop → reply
//! ```

mod folders;
pub mod hook;
pub mod notes;
mod open_work;
pub mod payload;
pub mod reply;
pub mod runtimes;
pub mod setup;
pub mod start;
pub mod stop;
pub mod tools;
