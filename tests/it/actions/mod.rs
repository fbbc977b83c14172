//! GitHub Actions and GitHub's API, against a fake on loopback.

pub mod fake;

mod action;
mod check_runs;
mod events;
mod formats;
mod job;
mod matrix;
mod policy;
mod readbacks;
mod release;
mod without_token;
