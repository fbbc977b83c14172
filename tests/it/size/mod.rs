//! `closeout size`, and the budget for history.

mod bombs;
mod budget;
mod costs;
mod damage;
mod generated;
mod layouts;
mod plain_walk;
mod report;

use serde_json::Value;

use crate::support::{Repo, Run};

fn size(repo: &Repo, args: &str) -> Run {
    repo.closeout(format!("size --format json {args}"))
}

#[track_caller]
fn measured(repo: &Repo, args: &str) -> Value {
    size(repo, args).exits(0).receipt().clone()
}

/// Runs git with some input, and returns its one line of output.
#[track_caller]
fn feed(repo: &Repo, args: &str, input: impl AsRef<[u8]>) -> String {
    let run = repo.command("git").args(args).stdin(input).run();
    run.exits(0).stdout.trim().to_owned()
}
