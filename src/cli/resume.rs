//! `resume`: a task file's goal, then its claims beside the present evidence.

use std::path::PathBuf;

use super::exit::{Enforce, Failure, Status};
use super::flags::Shared;
use super::{output, spinner};
use crate::engine;
use crate::handover::standing::Standing;
use crate::report::{self, Format};
use crate::request::Request;

#[derive(clap::Args)]
pub struct Args {
    /// The task file
    file: PathBuf,
    /// Count warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(shared: &Shared, args: &Args) -> Result<Status, Failure> {
    let format = shared.format_among(report::RECEIPT_FORMATS)?;
    if shared.all_worktrees {
        let message =
            "a task file is about one worktree; drop --all-worktrees, or name one with -C";
        return Err(Failure::wrong_call(message));
    }
    let request = Request {
        task_file: Some(args.file.clone()),
        ..shared.request()
    };
    let receipt = spinner::showing(&request.progress, || engine::run(&request))?;
    let task = receipt.checks.iter().find(|check| check.kind == "task");
    if let (Some(task), Format::Text) = (task, format)
        && let Ok(standing) = serde_json::from_value::<Standing>(task.facts.clone().into())
    {
        output::to_stdout(&standing.render());
    }
    output::to_stdout(&report::render(&receipt, format));
    Ok(Status::of(&receipt, Enforce::Both, args.strict))
}
