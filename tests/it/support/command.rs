//! Builds and runs one process.

use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use super::Run;

/// Arguments: a string is split at spaces, and an array is taken as it is.
pub trait Args {
    fn into_list(self) -> Vec<OsString>;
}

impl Args for &str {
    fn into_list(self) -> Vec<OsString> {
        self.split_whitespace().map(Into::into).collect()
    }
}

impl Args for String {
    fn into_list(self) -> Vec<OsString> {
        self.as_str().into_list()
    }
}

impl<T: AsRef<OsStr>, const N: usize> Args for [T; N] {
    fn into_list(self) -> Vec<OsString> {
        self.iter().map(Into::into).collect()
    }
}

#[must_use]
pub struct Cmd(Command);

impl Cmd {
    pub(super) fn new(command: Command) -> Self {
        Self(command)
    }

    pub fn args(mut self, args: impl Args) -> Self {
        self.0.args(args.into_list());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.0.env_remove(name);
        self
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        // A file, unlike a pipe, cannot fill up while the process is not reading.
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        self.0.stdin(file);
        self
    }

    /// Sends stdout and stderr to pipes whose reader has gone.
    pub fn closed_pipes(mut self) -> Self {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        self.0.stdout(closed()).stderr(closed());
        self
    }

    /// Runs to the end. A signal or a panic fails the test, whatever else it expects.
    #[track_caller]
    pub fn run(mut self) -> Run {
        let words = std::iter::once(self.0.get_program()).chain(self.0.get_args());
        let words: Vec<_> = words.map(OsStr::to_string_lossy).collect();
        let command = words.join(" ");
        let output = match self.0.output() {
            Ok(output) => output,
            Err(error) => panic!("`{command}` did not start: {error}"),
        };
        let Some(status) = output.status.code() else {
            panic!("`{command}` ended with {}", output.status);
        };
        let run = Run {
            command,
            status,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            receipt: serde_json::from_slice(&output.stdout).ok(),
        };
        run.never_says("panicked");
        run
    }
}
