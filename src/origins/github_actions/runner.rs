//! Passes a run's results to the GitHub Actions runner, as step outputs, a step summary and
//! workflow commands.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::variable;
use crate::forge::{Forge, Publication, Unposted};
use crate::model::codes::Code;
use crate::model::reader::FaultAdvice;
use crate::model::receipt::Receipt;
use crate::model::vocabulary::{Effect, Named};
use crate::origins::ci::{JobOutput, Runner};
use crate::report::annotation::Question;
use crate::report::github;
use crate::report::{self, Format, json, markdown};
use crate::secrets::redact_tokens;

/// The runner discards the whole step summary if it is larger than this.
const MAX_SUMMARY_BYTES: u64 = 1 << 20;
/// The limit for closeout's own part of the summary. It is more than anyone reads, and leaves room
/// for whatever else the step writes.
const OWN_SUMMARY_BYTES: u64 = 200_000;

const CHECKOUT_LINES: &str = "The checkout step needs these lines, and no `filter` or `sparse-checkout`:\n\
    - uses: actions/checkout@v7\n  with:\n    fetch-depth: 0";

pub struct Actions;

impl Runner for Actions {
    fn forge(&self) -> Arc<dyn Forge> {
        super::forge()
    }

    fn checkout_advice(&self) -> FaultAdvice {
        let next =
            "set `fetch-depth: 0` on actions/checkout, or run closeout with `--freshness live`";
        FaultAdvice {
            next: Some(next.to_owned()),
            detail: Some(CHECKOUT_LINES.to_owned()),
            ..FaultAdvice::about(Code::HistoryIncomplete)
        }
    }

    fn deliver_to_job(
        &self,
        posted: &Publication<'_>,
        unposted: Unposted,
        format: Format,
    ) -> JobOutput {
        let receipt = posted.receipt;
        let mut notes = unposted.notes;
        let outputs = write_outputs(receipt).err();
        let mut unwritten = Vec::from_iter(
            outputs.map(|error| format!("The step's outputs are incomplete: {error}.")),
        );
        let sentences = notes.iter().map(|(_, note)| note).chain(&unwritten);
        let sentences: Vec<_> = sentences.map(String::as_str).collect();
        if let Err(error) = write_summary(receipt, &sentences) {
            unwritten.push(format!("The step summary was not written: {error}."));
        }
        notes.extend(unwritten.iter().map(|note| (Effect::Block, note.clone())));
        let commands = github::commands(receipt, &unposted.annotations, &notes);
        let (stdout, stderr) = match format {
            Format::Text | Format::Github => (
                commands + &report::render(receipt, Format::Text),
                String::new(),
            ),
            // The runner reads workflow commands from both streams. They go to stderr here, because
            // stdout must contain nothing but the report.
            _ => (report::render(receipt, format), commands),
        };
        JobOutput {
            stdout,
            stderr,
            unwritten,
        }
    }
}

/// Saves the receipt outside the worktree, and sets the step's outputs.
fn write_outputs(receipt: &Receipt) -> io::Result<()> {
    let Some(outputs) = variable("GITHUB_OUTPUT") else {
        return Ok(());
    };
    let (health, convergence) = (receipt.status, receipt.convergence_status);
    append(
        &outputs,
        &format!("health={health}\nconvergence={convergence}\n"),
    )?;
    let saved = save(receipt)?;
    match saved.to_str().filter(|path| !path.contains(['\r', '\n'])) {
        Some(path) => append(&outputs, &format!("receipt={path}\n")),
        None => Err(io::Error::other("RUNNER_TEMP is not one line of text")),
    }
}

fn write_summary(receipt: &Receipt, notes: &[&str]) -> io::Result<()> {
    let Some(path) = variable("GITHUB_STEP_SUMMARY") else {
        return Ok(());
    };
    let taken = std::fs::metadata(&path).map_or(0, |file| file.len());
    let room = MAX_SUMMARY_BYTES.saturating_sub(taken);
    let limit = room.min(OWN_SUMMARY_BYTES) as usize;
    let mut summary = if taken > 0 { "\n" } else { "" }.to_owned();
    summary += &redact_tokens(&markdown::document(receipt, Question::ALL, limit));
    for note in notes {
        summary += &format!("\n> Note: {}\n", markdown::prose(note));
    }
    if summary.len() as u64 > room {
        return Err(io::Error::other("this step has already filled it"));
    }
    append(&path, &summary)
}

/// Writes the receipt to a temporary file. Its name is random, so that the receipts of all the jobs
/// of a matrix can be collected in one folder.
fn save(receipt: &Receipt) -> io::Result<PathBuf> {
    let folder = variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
    let mut file = tempfile::Builder::new()
        .prefix("closeout-receipt-")
        .suffix(".json")
        .rand_bytes(10)
        .tempfile_in(folder)?;
    file.write_all(json::render(receipt).as_bytes())?;
    Ok(file.keep()?.1)
}

fn append(path: &str, text: &str) -> io::Result<()> {
    let mut file = std::fs::File::options()
        .create(true)
        .append(true)
        .open(path)?;
    file.write_all(text.as_bytes())
}
