//! Times closeout beside the tools that people use today, and prints a Markdown table.
//!
//! ```text
//! cargo bench --bench peers -- [--repo PATH] [--only NAME] [--runs N]
//! ```
//!
//! The peers must be on `PATH`. Everything runs in scratch clones.

mod evidence;
mod failures;
mod hook;
mod owners;
mod scratch;
mod size;
mod timing;

use std::io::{Write, stderr, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::builder::PossibleValuesParser;

use scratch::Scratch;
use timing::Comparison;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Prepare = fn(&Scratch) -> Result<Comparison>;

fn comparisons() -> impl Iterator<Item = &'static (&'static str, Prepare)> {
    [
        hook::COMPARISONS,
        evidence::COMPARISONS,
        owners::COMPARISONS,
        failures::COMPARISONS,
        size::COMPARISONS,
    ]
    .into_iter()
    .flatten()
}

#[derive(Parser)]
#[command(about = "Time closeout beside its peers")]
struct Options {
    /// The repository to clone and measure [default: a generated one]
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
    /// Run one comparison
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(comparisons().map(|(name, _)| name)))]
    only: Option<String>,
    /// Timed runs of each tool
    #[arg(long, value_name = "N", default_value_t = 51)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

fn main() -> ExitCode {
    // `cargo bench` passes this flag. `cargo test --all-targets` starts the program without it.
    let (flag, arguments): (Vec<_>, Vec<_>) = std::env::args_os().partition(|a| a == "--bench");
    if flag.is_empty() {
        return ExitCode::SUCCESS;
    }
    match run(&Options::parse_from(arguments)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let scratch = Scratch::new(options.repo.as_deref())?;
    let mut out = stdout();
    writeln!(out, "{}.", scratch.describe()?)?;
    writeln!(
        out,
        "Medians of {} interleaved runs, with quartiles.\n",
        options.runs
    )?;
    writeln!(out, "{}", timing::TABLE_HEAD)?;
    for (name, prepare) in comparisons() {
        if options.only.as_ref().is_none_or(|only| only == name) {
            writeln!(out, "{}", prepare(&scratch)?.measure(options.runs)?)?;
        }
    }
    Ok(())
}
