//! Black-box tests: the built binaries, on real repositories, with real pushes.
//!
//! They share one binary so that they link once. Start with `support::Repo`.

// Some helpers serve only the modules that other systems than Linux leave out.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod support;

mod actions;
mod active_tree;
mod agents;
mod audit;
mod bad_input;
mod base;
mod cli;
mod credentials;
mod destination;
mod exceptions;
mod fail_closed;
mod failures;
mod file_size;
mod flags;
mod freshness;
mod fuzzed;
mod gitlab;
mod imports;
mod incomplete_history;
mod init;
mod launcher;
mod many_patterns;
mod many_refs;
mod markers;
mod masking;
mod merges;
mod mistakes;
mod policy;
mod properties;
mod protection;
mod push;
mod readbacks;
mod releases;
mod remotes;
mod required_hook;
mod schemas;
mod scope;
mod secrets;
mod size;
mod staged;
mod targets;
mod totals;
mod upstream;
mod weakening;
mod windows;
mod worktree;
mod zero_write;

// These rely on Unix paths, links, modes, signals, FIFOs or scripts as programs. Where only a few
// tests of a module do, mark those with `#[cfg_attr(windows, ignore = "why")]` instead.
#[cfg(unix)]
mod agreement;
#[cfg(unix)]
mod any_ci;
#[cfg(unix)]
mod dirt;
#[cfg(target_os = "linux")]
mod gitea;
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
mod records;
#[cfg(unix)]
mod released;
#[cfg(unix)]
mod safe_defaults;
#[cfg(unix)]
mod server;
#[cfg(unix)]
mod signed;
#[cfg(unix)]
mod snapshots;
#[cfg(unix)]
mod unusual;
