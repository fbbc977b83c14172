//! Black-box tests: the built binaries, on real repositories, with real pushes.
//!
//! They share one binary so that they link once. Start with `support::Repo`.

// Some helpers serve only the modules that other systems than Linux leave out.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod support;

mod active_tree;
mod agents;
mod audit;
mod base;
mod credentials;
mod destination;
mod exceptions;
mod fail_closed;
mod file_size;
mod flags;
mod freshness;
mod fuzzed;
mod imports;
mod incomplete_history;
mod init;
mod launcher;
mod many_patterns;
mod many_refs;
mod markers;
mod policy;
mod properties;
mod protection;
mod push;
mod remotes;
mod required_hook;
mod schemas;
mod scope;
mod secrets;
mod size;
mod targets;
mod totals;
mod upstream;
mod weakening;
mod windows;

// These need links, modes, signals, FIFOs, scripts as programs, or names that Windows refuses.
#[cfg(unix)]
mod actions;
#[cfg(unix)]
mod agreement;
#[cfg(unix)]
mod any_ci;
#[cfg(unix)]
mod bad_input;
#[cfg(unix)]
mod cli;
#[cfg(unix)]
mod dirt;
#[cfg(unix)]
mod failures;
#[cfg(target_os = "linux")]
mod gitea;
#[cfg(unix)]
mod gitlab;
#[cfg(unix)]
mod install;
#[cfg(unix)]
mod interruptions;
// macOS refuses a name that is not UTF-8.
#[cfg(target_os = "linux")]
mod layouts;
#[cfg(unix)]
mod lfs;
#[cfg(unix)]
mod managers;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod masking;
#[cfg(unix)]
mod merges;
#[cfg(unix)]
mod mistakes;
#[cfg(unix)]
mod next_steps;
#[cfg(unix)]
mod overview;
#[cfg(unix)]
mod owners;
#[cfg(unix)]
mod packs;
#[cfg(unix)]
mod plan;
#[cfg(unix)]
mod readbacks;
#[cfg(unix)]
mod records;
#[cfg(unix)]
mod released;
#[cfg(unix)]
mod releases;
#[cfg(unix)]
mod safe_defaults;
#[cfg(unix)]
mod server;
#[cfg(unix)]
mod signed;
#[cfg(unix)]
mod snapshots;
#[cfg(unix)]
mod staged;
#[cfg(unix)]
mod unusual;
#[cfg(unix)]
mod worktree;
#[cfg(unix)]
mod zero_write;
