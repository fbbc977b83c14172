//! `overview`.

use super::exit::{Failure, Status};
use super::flags::Shared;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Shared, _: &Args) -> Result<Status, Failure> {
    Err(Failure::wrong_call("this command is not built yet"))
}
