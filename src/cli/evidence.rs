//! `evidence`.

use super::exit::{Failure, Status};
use super::flags::Shared;
use super::output;
use crate::git::Repo;
use crate::records::exchange::Exchange;
use crate::secrets;
use crate::support::text;

const NAMED_ENTRIES: usize = 5;

#[derive(clap::Subcommand)]
pub enum Evidence {
    /// Add this clone's records to those that a remote holds
    #[command(after_help = "Example:\n  closeout evidence push origin")]
    Push(Args),
    /// Get a remote's records, for gate and ci to look up
    #[command(after_help = "Example:\n  closeout evidence fetch origin")]
    Fetch(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// A remote's name or URL [default: the branch's remote, or origin]
    #[arg(value_name = "REMOTE")]
    remote: Option<String>,
}

pub fn run(shared: &Shared, evidence: &Evidence) -> Result<Status, Failure> {
    let repo = Repo::discover()?;
    let (args, is_push) = match evidence {
        Evidence::Push(args) => (args, true),
        Evidence::Fetch(args) => (args, false),
    };
    let remote = match &args.remote {
        Some(remote) => remote.clone(),
        None => usual_remote(&repo, is_push)?,
    };
    let exchange = Exchange {
        repo: &repo,
        remote: &remote,
        interactive: shared.request().interactive,
    };
    let shown = text::plain(&secrets::redact(&remote));
    let (carried, verb, place) = if is_push {
        (
            exchange.push(shared.evidence_dir.as_deref()),
            "pushed",
            "to",
        )
    } else {
        (exchange.fetch(), "fetched", "from")
    };
    let carried = carried.map_err(|error| {
        let message = format!("no records were {verb} {place} {shown}: {error}");
        Failure::new(Status::HealthBlocks, message)
    })?;
    for entry in carried.left_out.iter().take(NAMED_ENTRIES) {
        output::say(&format!("left out {entry}"));
    }
    if carried.left_out.len() > NAMED_ENTRIES {
        output::say(&format!(
            "left out {} more",
            carried.left_out.len() - NAMED_ENTRIES
        ));
    }
    output::say(&format!(
        "{verb} {} {place} {shown}, which holds {}",
        text::count(carried.new, "new record"),
        carried.held
    ));
    Ok(Status::Clear)
}

/// The one that a bare `git push` or `git fetch` would use.
fn usual_remote(repo: &Repo, is_push: bool) -> Result<String, Failure> {
    let head = repo.refs().symbolic_ref("HEAD")?.unwrap_or_default();
    let branch = head.strip_prefix("refs/heads/").unwrap_or("HEAD");
    let names: Vec<_> = repo
        .remotes()
        .all()
        .into_iter()
        .map(|remote| remote.name)
        .collect();
    let is_plain_choice = |name: &&String| *name == "origin" || names.len() == 1;
    (repo
        .remotes()
        .chosen_push_remote(branch)
        .filter(|_| is_push))
    .or_else(|| repo.remotes().tracked_remote(branch))
    .or_else(|| names.iter().find(is_plain_choice).cloned())
    .ok_or_else(|| {
        let verb = if is_push { "push" } else { "fetch" };
        Failure::wrong_call(format!(
            "no remote is the usual one here; name it: closeout evidence {verb} REMOTE"
        ))
    })
}
