//! A clone that borrows a project's objects, and whose remote has only what one push starts from.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fmt, fs};

use serde::Deserialize;
use tempfile::TempDir;

use crate::Result;

const BRANCH: &str = "refs/heads/main";
const TRACKED: &str = "refs/remotes/origin/main";
/// Nothing connects to it: the hook reads only what is here.
const URL: &str = "../origin.git";

pub struct Scratch {
    pub name: String,
    folder: TempDir,
    program: PathBuf,
    head: String,
}

pub struct Commit {
    pub id: String,
    pub parent: Option<String>,
}

#[derive(Deserialize)]
struct Receipt {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
pub struct Finding {
    pub code: String,
    pub path: Option<String>,
    line: Option<usize>,
    health: String,
    convergence: String,
    message: String,
}

impl Finding {
    pub fn has_effect(&self, effect: &str) -> bool {
        self.health == effect || self.convergence == effect
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let path = self.path.as_deref().unwrap_or_default();
        write!(
            f,
            "{}\t{}\t{path}{line}\t{}",
            self.convergence, self.code, self.message
        )
    }
}

impl Scratch {
    pub fn of(project: &Path, program: &Path) -> Result<Self> {
        let mut scratch = Self {
            name: project.display().to_string(),
            folder: tempfile::tempdir()?,
            program: program.canonicalize()?,
            head: String::new(),
        };
        let project = project.canonicalize()?.display().to_string();
        let ask = |question| {
            scratch.git(
                &[
                    "-C",
                    &project,
                    "rev-parse",
                    "--path-format=absolute",
                    question,
                ],
                b"",
            )
        };
        let (objects, head) = (ask("--git-common-dir")? + "/objects", ask("HEAD")?);
        scratch.head = head;
        scratch.git(
            &["init", "--quiet", "--template=", "--initial-branch=main"],
            b"",
        )?;
        scratch.git(&["remote", "add", "origin", URL], b"")?;
        scratch.git(&["symbolic-ref", "refs/remotes/origin/HEAD", TRACKED], b"")?;
        fs::write(scratch.in_git_dir("objects/info/alternates"), objects)?;
        Ok(scratch)
    }

    /// Newest first.
    pub fn commits(&self) -> Result<Vec<Commit>> {
        let listed = self.git(
            &["rev-list", "--first-parent", "--parents", &self.head],
            b"",
        )?;
        let commits = listed.lines().filter_map(|line| {
            let mut ids = line.split(' ').map(str::to_owned);
            let (id, parent) = (ids.next()?, ids.next());
            Some(Commit { id, parent })
        });
        Ok(commits.collect())
    }

    /// What the hook finds when `commit` is pushed to a branch that is at `parent`.
    pub fn push(&self, commit: &str, parent: Option<&str>) -> Result<Vec<Finding>> {
        fs::write(self.in_git_dir(BRANCH), commit)?;
        match parent {
            Some(parent) => fs::write(self.in_git_dir(TRACKED), parent)?,
            None => drop(fs::remove_file(self.in_git_dir(TRACKED))),
        }
        let old = parent.map_or("0".repeat(commit.len()), str::to_owned);
        let input = format!("{BRANCH} {commit} {BRANCH} {old}\n");
        let arguments = ["--format", "json", "origin", URL];
        let output = self.run(&self.program, &arguments, input.as_bytes())?;
        let receipt = serde_json::from_slice::<Receipt>(&output.stdout);
        let no_receipt = |_| format!("{commit}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(receipt.map_err(no_receipt)?.findings)
    }

    pub fn git(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        let output = self.run(Path::new("git"), arguments, input)?;
        if output.status.success() {
            Ok(String::from_utf8(output.stdout)?.trim().to_owned())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    }

    fn in_git_dir(&self, path: &str) -> PathBuf {
        self.folder.path().join(".git").join(path)
    }

    fn run(&self, program: &Path, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Replay");
            command.env(format!("GIT_{role}_EMAIL"), "replay@example.invalid");
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn()?;
        child.stdin.take().ok_or("no pipe")?.write_all(input)?;
        Ok(child.wait_with_output()?)
    }
}
