//! `trust`: shows the commands that checks would run, and approves them.

use super::exit::{Failure, Status};
use super::flags::Shared;
use super::output;
use crate::checks::trust;
use crate::engine::{self, Plan};
use crate::policy::Kinds;
use crate::secrets::redact;
use crate::support::text::{command_line, count};

#[derive(clap::Args)]
pub struct Args {
    /// Show the commands, and approve nothing
    #[arg(long, conflicts_with = "revoke")]
    show: bool,
    /// Withdraw every approval in this repository
    #[arg(long)]
    pub revoke: bool,
}

pub fn run(shared: &Shared, args: &Args) -> Result<Status, Failure> {
    if args.revoke {
        trust::revoke_all(&crate::git::Repo::discover()?)?;
        output::print_lines("No command is approved any more.");
        return Ok(Status::Clear);
    }
    let run = shared.run();
    let setting = engine::setting_of(&run)?;
    let plan = Plan::new(&setting.policy, &run.request, &run.selection)?;
    let repo = setting.repo.map_err(|_| {
        Failure::wrong_call("approvals are kept in a repository's git configuration; outside one, pass --trust-commands to each run")
    })?;
    let commands: Vec<_> = plan
        .checks
        .iter()
        .filter_map(|check| Some((&check.id, check.kind.needs().command?)))
        .collect();
    if commands.is_empty() {
        output::print_lines(
            "The policy has no command that a check would run, so there is nothing to approve.",
        );
        return Ok(Status::Clear);
    }
    let mut rows = Vec::new();
    for (id, arguments) in &commands {
        let state = if trust::is_approved(&repo, arguments) {
            "approved before"
        } else if args.show {
            "not approved"
        } else {
            trust::approve(&repo, arguments)?;
            "approved now"
        };
        rows.push([
            (*id).clone(),
            state.to_owned(),
            redact(&command_line(arguments)),
        ]);
    }
    output::to_stdout(&output::table(&rows));
    if !args.show {
        output::print_lines(&format!(
            "\n{} may run. An approval covers the arguments, not a script that they name.\nTo undo: closeout trust --revoke",
            count(commands.len(), "command")
        ));
    }
    Ok(Status::Clear)
}
