//! The one place that turns verdicts and failures into an exit status.

use std::process::ExitCode;

use super::output;
use crate::checks::{Draft, ShellLocation};
use crate::model::receipt::Receipt;
use crate::model::vocabulary::{Named, Verdict};
use crate::support::text::plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Clear = 0,
    ConvergenceBlocks = 1,
    WrongCall = 2,
    HealthBlocks = 3,
    /// A pass, for a shim that has offered to upload Git LFS objects itself.
    UploadIsDue = 75,
}

/// Which verdicts set the exit status.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Enforce {
    Both,
    Health,
    Convergence,
    None,
}

impl Named for Enforce {}

impl Status {
    /// With `strict`, a warning in an enforced verdict exits as blocked convergence does.
    pub fn of(receipt: &Receipt, enforce: Enforce, strict: bool) -> Self {
        let enforced = |own: Enforce, verdict: Verdict| {
            if enforce == Enforce::Both || enforce == own {
                verdict
            } else {
                Verdict::Pass
            }
        };
        let health = enforced(Enforce::Health, receipt.status);
        let convergence = enforced(Enforce::Convergence, receipt.convergence_status);
        match (health, health.max(convergence)) {
            (Verdict::Block, _) => Self::HealthBlocks,
            (_, Verdict::Block) => Self::ConvergenceBlocks,
            (_, Verdict::Warn) if strict => Self::ConvergenceBlocks,
            _ => Self::Clear,
        }
    }
}

/// Why a command gave no result.
pub enum Failure {
    /// Also how clap asks to show help.
    Flags(clap::Error),
    /// What keeps a command from reading its repository or policy.
    Faults(Vec<Draft>),
    Other {
        status: Status,
        message: String,
    },
}

impl Failure {
    pub fn new(status: Status, message: impl ToString) -> Self {
        let message = message.to_string();
        Self::Other { status, message }
    }

    pub fn wrong_call(message: impl ToString) -> Self {
        Self::new(Status::WrongCall, message)
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Self::Flags(error)
    }
}

impl From<crate::engine::ScopeError> for Failure {
    fn from(error: crate::engine::ScopeError) -> Self {
        Self::wrong_call(plain(&error.to_string()))
    }
}

impl From<Vec<Draft>> for Failure {
    fn from(faults: Vec<Draft>) -> Self {
        Self::Faults(faults)
    }
}

impl From<crate::git::Error> for Failure {
    fn from(error: crate::git::Error) -> Self {
        vec![Draft::of_git_error(&error)].into()
    }
}

/// Trees are walked recursively, and the first thread's stack is small on Windows.
fn with_deep_stack<T: Send>(command: impl FnOnce() -> T + Send) -> std::thread::Result<T> {
    if !cfg!(windows) {
        return std::panic::catch_unwind(std::panic::AssertUnwindSafe(command));
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(crate::support::parallel::STACK_BYTES);
        thread
            .spawn_scoped(scope, command)
            .map_or_else(|error| Err(Box::new(error) as _), |thread| thread.join())
    })
}

/// Runs a command. A panic is a block, so that a bug never lets a push through.
pub fn guard(command: impl FnOnce() -> Result<Status, Failure> + Send) -> ExitCode {
    let shell = super::flags::shell_folder();
    let status = match with_deep_stack(command) {
        Ok(Ok(status)) => status,
        Ok(Err(Failure::Flags(error))) if !error.use_stderr() => {
            output::to_stdout(&error.render().ansi().to_string());
            Status::Clear
        }
        Ok(Err(Failure::Flags(error))) => {
            output::say_lines(&error.render().to_string());
            Status::WrongCall
        }
        Ok(Err(Failure::Faults(faults))) => {
            let reader = ShellLocation::new(&shell, None);
            let lines = faults.iter().map(|fault| {
                let next = plain(&fault.next.render(&reader));
                format!("{}: {}\nnext: {next}", fault.code, plain(&fault.message))
            });
            output::say(&lines.collect::<Vec<_>>().join("\n"));
            Status::HealthBlocks
        }
        Ok(Err(Failure::Other { status, message })) => {
            output::say(&message);
            status
        }
        Err(_) => {
            output::say(
                "stopped by an internal error, so nothing has passed; run `git fsck`, and report this if that finds nothing",
            );
            Status::HealthBlocks
        }
    };
    let status = match (output::lost(), status) {
        (None, status) => status,
        (Some(loss), status) => {
            output::say(loss);
            match status {
                Status::Clear | Status::UploadIsDue => Status::WrongCall,
                blocking => blocking,
            }
        }
    };
    ExitCode::from(status as u8)
}
