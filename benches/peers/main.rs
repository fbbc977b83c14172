//! Times closeout beside the tools that people use today, and prints a Markdown table.
//!
//! ```text
//! cargo bench --bench peers -- [--repo PATH] [--only NAME] [--runs N] [--programs DIR]
//! ```
//!
//! The peers must be on `PATH`. Everything runs in scratch clones.

mod agent;
mod audit;
mod evidence;
mod failures;
mod growth;
mod hook;
mod merge;
mod overview;
mod owners;
mod scratch;
mod server;
mod size;
mod timing;

use std::io::{Write, stderr, stdout};
use std::path::{Path, PathBuf};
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
        server::COMPARISONS,
        merge::COMPARISONS,
        growth::COMPARISONS,
        evidence::COMPARISONS,
        owners::COMPARISONS,
        failures::COMPARISONS,
        size::COMPARISONS,
        audit::COMPARISONS,
        agent::COMPARISONS,
        overview::COMPARISONS,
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
    /// Run only these comparisons
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(comparisons().map(|(name, _)| name)))]
    only: Vec<String>,
    /// Timed runs of each tool
    #[arg(long, value_name = "N", default_value_t = 51)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The folder of the programs to measure [default: those built with the benchmark]
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,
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
    let built = Path::new(env!("CARGO_BIN_EXE_closeout")).with_file_name("");
    let programs = options.programs.as_ref().unwrap_or(&built);
    let scratch = Scratch::new(options.repo.as_deref(), programs)?;
    let mut out = stdout();
    writeln!(out, "{}.", scratch.describe()?)?;
    writeln!(
        out,
        "Medians of {} interleaved runs, with quartiles.\n",
        options.runs
    )?;
    writeln!(out, "{}", timing::TABLE_HEAD)?;
    for (name, prepare) in comparisons() {
        if options.only.is_empty() || options.only.iter().any(|only| only == name) {
            writeln!(out, "{}", prepare(&scratch)?.measure(options.runs)?)?;
        }
    }
    Ok(())
}
