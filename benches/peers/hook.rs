//! The installed pre-push hook on a one-commit push, with no policy, against prek.

use std::process::Command;

use crate::Result;
use crate::scratch::{Place, Scratch};
use crate::timing::{Comparison, Contender, transcript};

const CLOSEOUT: &str = env!("CARGO_BIN_EXE_closeout");

/// Without these arguments the first two checks look at nothing before a push.
const PREK_CONFIG: &str = "\
repos:
  - repo: builtin
    hooks:
      - id: check-added-large-files
        args: [--enforce-all, --maxkb=5120]
        stages: [pre-push]
      - id: check-merge-conflict
        args: [--assume-in-merge]
        stages: [pre-push]
      - id: detect-private-key
        stages: [pre-push]
";

pub const COMPARISONS: &[(&str, crate::Prepare)] = &[("hook", prepare)];

fn prepare(scratch: &Scratch) -> Result<Comparison> {
    let ours = prepare_clone(scratch, "hook-closeout")?;
    let theirs = prepare_clone(scratch, "hook-prek")?;
    ours.run(CLOSEOUT, &["install"])?;
    theirs.run("prek", &["install", "--hook-type", "pre-push"])?;
    Ok(Comparison {
        task: "pre-push hook, one commit",
        peer_name: format!(
            "{}, three built-in checks",
            theirs.run("prek", &["--version"])?
        ),
        closeout: Contender {
            command: checked_hook(&ours)?,
            did_the_work: |output| output.contains("closeout") && output.contains("1 commit"),
        },
        peer: Contender {
            command: checked_hook(&theirs)?,
            did_the_work: |output| output.matches("Passed").count() == 3,
        },
    })
}

/// A clone on a new branch, with prek's settings in place of any that the project has.
fn prepare_clone(scratch: &Scratch, name: &str) -> Result<Place> {
    let clone = scratch.clone_as(name)?;
    clone.git(&["switch", "--create", name])?;
    clone.git(&["rm", "--ignore-unmatch", ".closeout.toml", "prek.toml"])?;
    clone.write(".pre-commit-config.yaml", PREK_CONFIG)?;
    clone.commit("Set up the benchmark")?;
    clone.git(&["push", "origin", name])?;
    Ok(clone)
}

/// The hook on a harmless commit, once it has shown that it stops a large file.
fn checked_hook(clone: &Place) -> Result<Command> {
    let control = hook_on_new_file(clone, "benchmark-large", &vec![b'x'; 6 << 20])?.output()?;
    let text = transcript(&control);
    if control.status.success() || !text.contains("benchmark-large") {
        return Err(format!("a hook did not stop a 6 MiB file:\n{text}").into());
    }
    clone.git(&["reset", "--hard", "HEAD~"])?;
    hook_on_new_file(
        clone,
        "benchmark-small",
        "A line of text\n".repeat(100).as_bytes(),
    )
}

/// Commits a file, and returns the command that runs the hook as a push of it would.
fn hook_on_new_file(clone: &Place, name: &str, content: &[u8]) -> Result<Command> {
    let branch = clone.git(&["symbolic-ref", "HEAD"])?;
    let url = clone.git(&["remote", "get-url", "origin"])?;
    let old = clone.git(&["rev-parse", "HEAD"])?;
    clone.write(name, content)?;
    let new = clone.commit("Add a file")?;
    clone.write(
        ".git/push-input",
        format!("{branch} {new} {branch} {old}\n"),
    )?;
    let mut command = clone.command("git", &["hook", "run", "--to-stdin=.git/push-input"]);
    command.args(["pre-push", "--", "origin", &url]);
    Ok(command)
}
