//! Black-box tests: the built binaries, on real repositories, with real pushes.
//!
//! They share one binary so that they link once. Start with `support::Repo`.

#![cfg(unix)]

mod support;

mod actions;
mod active_tree;
mod agents;
mod any_ci;
mod audit;
mod bad_input;
mod base;
mod cli;
mod credentials;
mod destination;
mod dirt;
mod exceptions;
mod fail_closed;
mod failures;
mod file_size;
mod flags;
mod freshness;
mod fuzzed;
mod gitea;
mod gitlab;
mod imports;
mod incomplete_history;
mod init;
mod install;
mod interruptions;
mod layouts;
mod lfs;
mod managers;
mod manual;
mod many_patterns;
mod many_refs;
mod markers;
mod merges;
mod mistakes;
mod next_steps;
mod overview;
mod owners;
mod packs;
mod policy;
mod properties;
mod push;
mod readbacks;
mod records;
mod released;
mod releases;
mod remotes;
mod schemas;
mod scope;
mod secrets;
mod server;
mod signed;
mod size;
mod staged;
mod targets;
mod totals;
mod unusual;
mod upstream;
mod weakening;
mod worktree;
mod zero_write;
