//! The program that pre-push hooks name. It runs `closeout hook pre-push` from its own folder.
//!
//! It does not use the library, so that only one large program is linked and shipped.

use std::convert::Infallible;
use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

/// A shell's exit status for a command that is not there. It stops the push.
const NOT_RUN: u8 = 127;

fn main() -> ExitCode {
    let problem = match closeout_path() {
        Ok(closeout) => {
            let Err(error) = deliver_to_job(Command::new(&closeout).args(arguments()));
            format!("{} cannot be run: {error}", closeout.display())
        }
        Err(error) => format!("closeout-pre-push cannot find its own folder: {error}"),
    };
    // The exit status stops the push even if the message cannot be written.
    let _ = writeln!(
        io::stderr(),
        "closeout: push stopped: {problem}\n\
         Install closeout again, with both of its programs in one folder.\n\
         To push once without any hook: git push --no-verify"
    );
    ExitCode::from(NOT_RUN)
}

/// If this program was started through a symlink, `closeout` is beside the link's target.
fn closeout_path() -> io::Result<PathBuf> {
    let mut launcher = env::current_exe()?;
    if launcher.is_symlink() {
        launcher = launcher.canonicalize()?;
    }
    Ok(launcher.with_file_name(format!("closeout{}", env::consts::EXE_SUFFIX)))
}

fn arguments() -> Vec<OsString> {
    let given: Vec<_> = env::args_os().skip(1).collect();
    // Only the top level of `closeout` has a version flag.
    if matches!(&given[..], [flag] if flag == "--version" || flag == "-V") {
        return given;
    }
    [vec!["hook".into(), "pre-push".into()], given].concat()
}

/// Replaces this process with `command`, and returns only if that fails.
#[cfg(unix)]
fn deliver_to_job(command: &mut Command) -> io::Result<Infallible> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// Windows cannot replace a process, so this one waits for `command` and exits with its status.
#[cfg(not(unix))]
fn deliver_to_job(command: &mut Command) -> io::Result<Infallible> {
    let status = command.status()?;
    std::process::exit(status.code().unwrap_or(NOT_RUN.into()))
}
