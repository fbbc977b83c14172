//! Replays the first-parent commits of real projects as pushes through the hook's program, with no
//! policy, and prints every finding. It only reads the projects.

#![expect(clippy::print_stdout, reason = "the figures are its output")]

mod mistakes;
mod scratch;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use scratch::Scratch;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Options {
    /// The hook's program
    #[arg(long, default_value = env!("CARGO_BIN_EXE_closeout-pre-push"))]
    program: PathBuf,
    /// Replay only the newest commits of each repository
    #[arg(long)]
    limit: Option<usize>,
    /// Replay only the commits that this output of an earlier run names
    #[arg(long, value_name = "FILE")]
    flagged_in: Option<PathBuf>,
    /// Instead, plant each kind of mistake in this many commits of each repository
    #[arg(long, value_name = "COMMITS")]
    plant: Option<usize>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
    /// Whole clones, bare or not
    repositories: Vec<PathBuf>,
}

#[derive(Default)]
struct Tally {
    pushes: usize,
    blocked: usize,
    warned: usize,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let flagged = options
        .flagged_in
        .as_ref()
        .map(std::fs::read_to_string)
        .transpose()?;
    let (mut all, mut missed) = (Tally::default(), 0);
    for repository in &options.repositories {
        let scratch = Scratch::of(repository, &options.program)?;
        let mut commits = scratch.commits()?;
        commits.truncate(options.limit.unwrap_or(usize::MAX));
        commits.retain(|commit| {
            flagged
                .as_ref()
                .is_none_or(|text| text.contains(&commit.id))
        });
        if let Some(samples) = options.plant {
            missed += mistakes::plant(&scratch, &commits, samples)?;
            continue;
        }
        let mut own = Tally::default();
        for commit in &commits {
            let findings = scratch.push(&commit.id, commit.parent.as_deref())?;
            for finding in &findings {
                println!("{}\t{}\t{finding}", scratch.name, commit.id);
            }
            let has = |effect| findings.iter().any(|finding| finding.has_effect(effect));
            for tally in [&mut own, &mut all] {
                tally.pushes += 1;
                tally.blocked += usize::from(has("block"));
                tally.warned += usize::from(has("warn") && !has("block"));
            }
        }
        own.print(&scratch.name);
    }
    match options.plant {
        _ if options.repositories.is_empty() => println!("replay: name some repositories after --"),
        Some(_) => println!("all: {missed} missed"),
        None => all.print("all"),
    }
    Ok(ExitCode::from(u8::from(missed > 0)))
}

impl Tally {
    fn print(&self, name: &str) {
        let Self {
            pushes,
            blocked,
            warned,
        } = self;
        println!("{name}: {pushes} pushes, {blocked} blocked, {warned} warned");
    }
}
