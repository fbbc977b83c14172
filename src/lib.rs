//! A read-only gate for Git. It answers two questions separately: is this healthy, and can it be
//! pushed, merged or released now?
//!
//! The stable interface is the two programs and their JSON. This library exposes only their entry
//! points, for a program that wants to bundle them.

mod checks;
mod cli;
mod codes;
mod engine;
mod failures;
mod files;
mod git;
mod github;
mod handover;
mod hook;
mod init;
mod net;
mod parallel;
mod paths;
mod policy;
mod process;
mod progress;
mod receipt;
mod records;
mod report;
mod request;
mod secrets;
mod size;
mod target;
mod text;
mod trust;
mod vocabulary;

use std::process::ExitCode;

/// Runs `closeout` on this process's arguments, environment and standard streams.
pub fn main() -> ExitCode {
    cli::main()
}

/// Runs `closeout-pre-push` on this process's arguments, environment and standard streams.
pub fn pre_push_main() -> ExitCode {
    cli::pre_push_main()
}
