//! The installed pre-push hook on a small push, with no policy, against prek and an empty hook.

use std::process::Command;

use super::{CLOSEOUT, hook_over, our_hook};
use crate::Result;
use crate::scratch::{Place, Scratch};
use crate::timing::{Comparison, Contender, transcript};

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
      - id: check-case-conflict
        stages: [pre-push]
";

pub fn one_commit(scratch: &Scratch) -> Result<Comparison> {
    prepare(scratch, "hook, 1 commit", 1)
}

pub fn twenty_commits(scratch: &Scratch) -> Result<Comparison> {
    prepare(scratch, "hook, 20 commits", 20)
}

/// What git and a shell cost any hook.
pub fn empty_hook(scratch: &Scratch) -> Result<Comparison> {
    let ours = prepare_clone(scratch, "closeout-beside-empty")?;
    let theirs = prepare_clone(scratch, "empty")?;
    for clone in [&ours, &theirs] {
        clone.run(CLOSEOUT, &["install"])?;
    }
    // Written over the shim, it stays executable.
    theirs.write(".git/hooks/pre-push", "#!/bin/sh\ntrue\n")?;
    Ok(Comparison {
        task: "hook, 1 commit",
        peer_name: "a hook that only runs `true`".into(),
        closeout: our_hook(checked_hook(&ours, 1)?),
        peer: Contender {
            // `git hook run` fails where there is no hook to run.
            command: hook_over(&theirs, &theirs.git(&["rev-parse", "HEAD~"])?)?,
            did_the_work: str::is_empty,
        },
    })
}

fn prepare(scratch: &Scratch, task: &'static str, commits: usize) -> Result<Comparison> {
    let ours = prepare_clone(scratch, &format!("closeout-{commits}"))?;
    let theirs = prepare_clone(scratch, &format!("prek-{commits}"))?;
    ours.run(CLOSEOUT, &["install"])?;
    theirs.run("prek", &["install", "--hook-type", "pre-push"])?;
    Ok(Comparison {
        task,
        peer_name: format!(
            "{}, three built-in checks",
            theirs.run("prek", &["--version"])?
        ),
        closeout: our_hook(checked_hook(&ours, commits)?),
        peer: Contender {
            command: checked_hook(&theirs, commits)?,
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

/// The hook on harmless commits, once it has shown that it stops a large file.
fn checked_hook(clone: &Place, commits: usize) -> Result<Command> {
    let old = clone.git(&["rev-parse", "HEAD"])?;
    clone.write("benchmark-large", vec![b'x'; 6 << 20])?;
    clone.commit("Add a large file")?;
    let control = hook_over(clone, &old)?.output()?;
    let text = transcript(&control);
    if control.status.success() || !text.contains("benchmark-large") {
        return Err(format!("a hook did not stop a 6 MiB file:\n{text}").into());
    }
    clone.git(&["reset", "--hard", "HEAD~"])?;
    for number in 0..commits {
        clone.write(
            &format!("benchmark-{number}"),
            format!("A line of file {number}\n").repeat(100),
        )?;
        clone.commit("Add a file")?;
    }
    hook_over(clone, &old)
}
