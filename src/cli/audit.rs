//! The flags of `audit`, which checks all of history and prints a receipt.

use super::exit::{Enforce, Failure, Outcome};
use super::flags::Shared;
use super::{output, spinner};
use crate::commands;
use crate::origins;

#[derive(clap::Args)]
pub struct Args {
    /// Count warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(shared: &Shared, args: &Args) -> Result<Outcome, Failure> {
    let format = shared.format;
    let run = origins::audit::of_history(shared.request(), shared.target.as_deref());
    let receipt = spinner::showing(&run.request.progress, || commands::audit::run(&run))?;
    output::print_receipt(&receipt, format);
    Ok(Outcome::of(&receipt, Enforce::Both, args.strict))
}
