//! `install --agent`, and its undoing.

use super::exit::{Failure, Status};
use super::flags::Shared;

#[derive(clap::Args)]
#[command(next_help_heading = None)]
#[group(skip)]
pub struct Args {
    /// A coding agent's hooks, in the project's settings
    #[arg(long, value_name = "NAME")]
    pub agent: Vec<String>,
}

pub fn install(_: &Shared, _: &Args) -> Result<Status, Failure> {
    Err(Failure::wrong_call("this command is not built yet"))
}

/// With no agent named, every agent's hooks go.
pub fn uninstall(_: &Args) -> Result<(), Failure> {
    Ok(())
}
