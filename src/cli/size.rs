//! `size`.

use super::exit::{Failure, Status};
use super::flags::Shared;
use super::{output, spinner};
use crate::checks::Whereabouts;
use crate::commands::size::{self, Question, Refusal};
use crate::engine;
use crate::git::Repo;
use crate::model::vocabulary::Verdict;
use crate::origins::by_hand::{self, Subject};
use crate::report::{Format, json};

#[derive(clap::Args)]
pub struct Args {
    /// Measure what these branches, tags or commits reach [default: all refs]
    #[arg(value_name = "REV")]
    revisions: Vec<String>,
    /// How many blobs, paths and folders to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

pub fn run(shared: &Shared, args: &Args) -> Result<Status, Failure> {
    let format = shared.format_among(&[Format::Text, Format::Json, Format::Html])?;
    let revisions: Vec<_> = shared
        .target
        .iter()
        .chain(&args.revisions)
        .cloned()
        .collect();
    let request = shared.request();
    let reader = Whereabouts::new(&request.shell_folder, None);
    let subject = (revisions.first().cloned()).map_or(Subject::Worktree, Subject::Revision);

    let measured = spinner::showing(&request.progress, || {
        let repo = Repo::discover()?;
        let policy = engine::setting_of(&by_hand::run(request.clone(), &subject))
            .map(|setting| setting.policy);
        let question = Question {
            revisions: &revisions,
            policy: policy.as_deref().map_err(Vec::as_slice),
            top: args.top,
            reader: &reader,
            progress: &request.progress,
        };
        // A ref can move, and `git gc` drop what it left behind, while the objects are being read.
        match size::measure(&repo, &question) {
            Err(crate::git::Error::Missing(_)) => size::measure(&Repo::discover()?, &question),
            measured => measured,
        }
    });
    let report = match measured {
        Ok(report) => report,
        Err(error) if format == Format::Json => {
            output::to_stdout(&json::render(&Refusal::of(&error, &reader)));
            return Ok(Status::HealthBlocks);
        }
        Err(error) => return Err(error.into()),
    };
    output::to_stdout(&match format {
        Format::Json => json::render(&report),
        Format::Html => size::html::render(&report),
        _ => size::text::render(&report),
    });
    Ok(match report.status {
        Verdict::Block => Status::HealthBlocks,
        _ => Status::Clear,
    })
}
