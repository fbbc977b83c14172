//! `evidence`.

use super::exit::{Failure, Status};
use super::flags::Shared;

#[derive(clap::Subcommand)]
pub enum Evidence {
    /// Send records
    Push,
    /// Get records
    Fetch,
}

pub fn run(_: &Shared, _: &Evidence) -> Result<Status, Failure> {
    Err(Failure::wrong_call("this command is not built yet"))
}
