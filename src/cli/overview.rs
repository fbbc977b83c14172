//! `overview`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::exit::{Failure, Status};
use super::flags::Shared;
use super::{output, spinner};
use crate::checks::Policy;
use crate::commands::overview::report::Repository;
use crate::commands::overview::{self, OverviewRequest};
use crate::engine;
use crate::model::vocabulary::{Freshness, Verdict};
use crate::policy::{FILE_NAME, Kinds};
use crate::report::{Format, json};
use crate::support::paths;
use crate::support::repositories::{self, is_repository};

#[derive(clap::Args)]
pub struct Args {
    /// Look below these folders [default: the current one, and the policy's repositories]
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Exit with 1 when any work exists only here, or may
    #[arg(long)]
    strict: bool,
    /// Give up on a folder, a repository or a remote after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

pub fn run(shared: &Shared, args: &Args) -> Result<Status, Failure> {
    let format = shared.format;
    let request = shared.request();
    if request.freshness == Freshness::Live {
        output::say("overview never fetches, so --freshness live asks the remotes as probe does");
    }
    let here = real_folder(Path::new("."))?;
    let top = here.ancestors().find(|folder| is_repository(folder));
    let mut question = OverviewRequest {
        folders: Vec::new(),
        frozen: Vec::new(),
        protection: None,
        base: request.base.clone(),
        asks_remotes: request.freshness != Freshness::Cached,
        timeout: Duration::from_secs(args.timeout.into()),
        now: request.now,
    };
    for folder in &args.folders {
        question.folders.push(real_folder(folder)?);
    }
    if let Some((policy, start)) = policy(shared, &here, top)? {
        question.frozen = policy.frozen_folders(&start, |_| false);
        question.protection = shared.policy.is_some().then(|| policy.repository.clone());
        if args.folders.is_empty() {
            question.folders = named_folders(&policy, &start, &question.frozen);
        }
    }
    if args.folders.is_empty() {
        question.folders.push(here.clone());
        let is_inside = |top: &&Path| *top != here && !holds_repositories(&here);
        question
            .folders
            .extend(top.filter(is_inside).map(Path::to_owned));
    }

    let found = spinner::showing(&request.progress, || {
        let _activity = request.progress.begin("reading the repositories");
        overview::look(question)
    });
    output::to_stdout(&match format {
        Format::Json => json::render(&found),
        _ => overview::text::render(&found, &here),
    });
    let is_at_risk = found
        .repositories
        .iter()
        .any(Repository::has_work_only_here);
    Ok(match (found.status, found.convergence_status) {
        _ if args.strict && is_at_risk => Status::ConvergenceBlocks,
        (Verdict::Block, _) => Status::HealthBlocks,
        (_, Verdict::Warn) if args.strict => Status::ConvergenceBlocks,
        _ => Status::Clear,
    })
}

fn real_folder(folder: &Path) -> Result<PathBuf, Failure> {
    let real = paths::real(folder);
    let real = real.and_then(|real| real.read_dir().map(|_| real));
    real.map_err(|error| {
        Failure::wrong_call(format!(
            "{} cannot be searched: {error}; name a folder that holds repositories",
            folder.display()
        ))
    })
}

/// A folder of projects can lie in a repository of dotfiles, which is then not what is meant.
fn holds_repositories(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| is_repository(&entry.path()))
}

/// The policy that was named or lies here, and its folder. No repository is opened to find it.
fn policy(
    shared: &Shared,
    here: &Path,
    top: Option<&Path>,
) -> Result<Option<(Arc<Policy>, PathBuf)>, Failure> {
    let mut nearby = [Some(here), top].into_iter().flatten();
    let nearby = nearby.find(|folder| folder.join(FILE_NAME).exists());
    let Some(file) = (shared.policy.clone()).or(nearby.map(|folder| folder.join(FILE_NAME))) else {
        return Ok(None);
    };
    let policy = engine::policy_on_disk(&file.to_string_lossy(), &file)?;
    let file = here.join(file);
    Ok(Some((policy, file.parent().unwrap_or(here).to_owned())))
}

fn named_folders(policy: &Policy, start: &Path, frozen: &[PathBuf]) -> Vec<PathBuf> {
    let is_frozen = |folder: &Path| frozen.contains(&paths::real_or_same(folder));
    let checks = policy.checks.iter();
    let thawed = checks.filter(|check| !policy.is_frozen(&check.owner));
    let mut folders = frozen.to_vec();
    for written in thawed.filter_map(|check| check.kind.needs().other_repository) {
        match repositories::named_by(written, start, &is_frozen) {
            Ok(named) => folders.extend(named.iter().map(|one| paths::real_or_same(&one.folder))),
            // The search will say that it is not there.
            Err(_) => folders.push(PathBuf::from(written)),
        }
    }
    folders
}
