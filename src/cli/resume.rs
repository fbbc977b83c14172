//! `resume`: a task file's goal, then its claims beside the present evidence.

use std::path::{Path, PathBuf};

use super::exit::{Enforce, Failure, Status};
use super::flags::Shared;
use super::{output, spinner};
use crate::evidence::handover::Direction;
use crate::evidence::handover::task_state::TaskState;
use crate::model::receipt::Receipt;
use crate::model::vocabulary::SpecialKind;
use crate::origins::resume;
use crate::policy::reader::MAX_FILE_BYTES;
use crate::report::{self, Format};
use crate::support::files;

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
    let receipt = spinner::run(&resume::run(shared.run(), &args.file))?;
    if format == Format::Text
        && let Some(state) = state(&receipt, &args.file)
    {
        output::to_stdout(&state.render());
    }
    output::print_receipt(&receipt, format);
    Ok(Status::of(&receipt, Enforce::Both, args.strict))
}

/// When a fault has kept every check from running, the reader still learns what the work is for.
fn state(receipt: &Receipt, file: &Path) -> Option<TaskState> {
    if let Some(task) = receipt.checks_of(SpecialKind::Task).next() {
        return serde_json::from_value(task.facts.clone().into()).ok();
    }
    Some(TaskState {
        direction: Direction::read(&files::read_bounded(file, MAX_FILE_BYTES).ok()?)?,
        claims: Vec::new(),
        remaining: Vec::new(),
    })
}
