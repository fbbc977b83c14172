//! `report`: merges saved receipts, and prints or posts the result.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::ci::{self, Posting};
use super::exit::{Failure, Status};
use super::flags::Shared;
use super::{output, reach};
use crate::forge::Publication;
use crate::model::merge;
use crate::model::receipt::{self, Receipt};
use crate::origins::ci::Trigger;
use crate::support::files;
use crate::support::text::{self, plain};

const MAX_RECEIPT_BYTES: u64 = 128 << 20;
/// A matrix has at most 256 jobs.
const MAX_RECEIPTS: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// Receipts saved by `ci` or `--format json`, or folders whose .json files are such
    #[arg(required = true, value_name = "RECEIPT")]
    receipts: Vec<PathBuf>,
    /// Post the result for the current CI event, as `ci` does
    #[arg(long)]
    publish: bool,
    #[command(flatten)]
    posting: Posting,
}

pub fn run(shared: &Shared, args: &Args) -> Result<Status, Failure> {
    let format = shared.format;
    if args.posting.comment && !args.publish {
        return Err(Failure::wrong_call("--comment needs --publish"));
    }
    if !shared.owner.is_empty() || !shared.check.is_empty() {
        return Err(Failure::wrong_call(
            "report takes whole receipts; give --owner and --check to the runs that save them",
        ));
    }
    let paths = list(&args.receipts)?;
    let saved = paths.iter().map(|path| Ok((name(path), read(path)?)));
    let receipt =
        merge::merge(saved.collect::<Result<_, Failure>>()?).map_err(Failure::wrong_call)?;
    if let Some(stage) = shared.stage.filter(|stage| *stage != receipt.stage) {
        return Err(Failure::wrong_call(format!(
            "the receipts are of stage {}; run the checks again with --stage {stage}",
            receipt.stage
        )));
    }
    if args.publish {
        let trigger = Trigger::from_env()?;
        check_commit(&receipt, &trigger)?;
        let publication = Publication {
            scope: ci::left_out(&receipt),
            gaps_block: true,
            ..args.posting.publication(&receipt, &trigger)
        };
        args.posting.publish(&publication, &trigger, format);
    } else {
        reach::say_idle(args.posting.about_posting(), "without --publish");
        output::print_receipt(&receipt, format);
    }
    Ok(args.posting.status(&receipt))
}

fn check_commit(receipt: &Receipt, trigger: &Trigger) -> Result<(), Failure> {
    let head = trigger.event.as_ref().map(|event| event.head.to_string());
    if merge::commits_of(receipt).into_iter().eq(head.as_deref()) || merge::failed_early(receipt) {
        return Ok(());
    }
    Err(Failure::wrong_call(format!(
        "the receipts are not about this event's commit, {}; publish only those of this run",
        head.as_deref().unwrap_or("which was deleted")
    )))
}

fn list(given: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut paths = Vec::new();
    for path in given {
        if !path.is_dir() {
            paths.push(path.clone());
            continue;
        }
        // Artifacts are downloaded either side by side or each into a folder of its own.
        for entry in walkdir::WalkDir::new(path).max_depth(2).sort_by_file_name() {
            let file = entry.map_err(|error| unreadable(path, error))?.into_path();
            if file.extension().is_some_and(|end| end == "json") && !file.is_dir() {
                paths.push(file);
            }
        }
    }
    if paths.len() > MAX_RECEIPTS {
        let message = format!("there are over {MAX_RECEIPTS} receipts; name those of one run");
        return Err(Failure::wrong_call(message));
    }
    Ok(paths)
}

fn read(path: &Path) -> Result<Receipt, Failure> {
    #[derive(Deserialize)]
    struct SchemaField {
        schema: String,
    }
    let bytes = files::read_bounded(path, MAX_RECEIPT_BYTES).map_err(|e| unreadable(path, e))?;
    let json = text::decode(&bytes).map_err(|error| unreadable(path, error))?;
    let header: SchemaField =
        serde_json::from_str(&json).map_err(|error| unreadable(path, error))?;
    if header.schema != receipt::SCHEMA {
        let reason = format!("its schema is {}, not {}", header.schema, receipt::SCHEMA);
        return Err(unreadable(path, reason));
    }
    serde_json::from_str(&json).map_err(|error| unreadable(path, error))
}

fn name(path: &Path) -> String {
    plain(&path.to_string_lossy())
}

fn unreadable(path: &Path, reason: impl Display) -> Failure {
    Failure::wrong_call(format!(
        "cannot read the receipt {}: {}; save one with `closeout gate --format json`",
        name(path),
        plain(&text::shorten(&reason.to_string(), 200))
    ))
}
