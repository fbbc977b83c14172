//! The pre-push hook and `doctor`: beside another hook, beside git, and beside themselves.

mod prek;
mod scale;

use std::process::Command;

use crate::scratch::{CLOSEOUT, Place};
use crate::timing::Contender;
use crate::{Prepare, Result};

pub const COMPARISONS: &[(&str, Prepare)] = &[
    ("hook", prek::one_commit),
    ("hook-empty", prek::empty_hook),
    ("hook-20", prek::twenty_commits),
    ("hook-files", scale::ten_times_the_files),
    ("hook-budget", scale::tree_budgets),
    ("hook-4000", scale::long_range),
    ("doctor", scale::doctor),
];

/// The command that runs the installed hook as a push of the current branch over `old` would.
pub fn hook_over(clone: &Place, old: &str) -> Result<Command> {
    let branch = clone.git(&["symbolic-ref", "HEAD"])?;
    let url = clone.git(&["remote", "get-url", "origin"])?;
    let new = clone.git(&["rev-parse", "HEAD"])?;
    clone.write(
        ".git/push-input",
        format!("{branch} {new} {branch} {old}\n"),
    )?;
    let mut command = clone.command("git", &["hook", "run", "--to-stdin=.git/push-input"]);
    command.args(["pre-push", "--", "origin", &url]);
    Ok(command)
}

/// closeout's hook. A run counts only if it found commits to check.
pub fn our_hook(command: Command) -> Contender {
    Contender {
        command,
        did_the_work: |output| output.contains(" commit") && !output.contains(" 0 commits"),
    }
}
