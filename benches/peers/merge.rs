//! Trial merges that end in a conflict, against `git merge-tree`, in time and in peak memory.

use std::fmt::Write;
use std::fs::File;

use crate::scratch::{CLOSEOUT, Place, Scratch};
use crate::timing::{Comparison, Contender};
use crate::{Prepare, Result};

pub const COMPARISONS: &[(&str, Prepare)] = &[
    ("merge-behind", |scratch| far_behind(scratch, false)),
    ("merge-behind-graph", |scratch| far_behind(scratch, true)),
    ("merge-binary", large_binary),
];

/// In git/git, a merge of gitk's history, which lacks some 80,000 commits of git's.
const GITK_MERGE: &str = "946e693132";
const GENERATED_COMMITS: usize = 80_000;
const BINARY_BYTES: usize = 150 << 20;

fn far_behind(scratch: &Scratch, has_graph: bool) -> Result<Comparison> {
    let name = format!("behind-{has_graph}.git");
    let repo = scratch.place(&name);
    let sides = [1, 2].map(|parent| format!("{GITK_MERGE}^{parent}"));
    let source = if scratch.remote().git(&["cat-file", "-e", &sides[1]]).is_ok() {
        (scratch.place(".")).git(&["clone", "--bare", "remote.git", &name])?;
        repo.git(&["update-ref", "refs/heads/base", &sides[0]])?;
        repo.git(&["update-ref", "refs/heads/topic", &sides[1]])?;
        format!("the parents of {GITK_MERGE}")
    } else {
        scratch.place(".").git(&["init", "--bare", &name])?;
        generate_history(&repo)?;
        "generated".to_owned()
    };
    if has_graph {
        repo.git(&["commit-graph", "write", "--reachable"])?
    } else {
        repo.git(&["config", "core.commitGraph", "false"])?
    };
    let graph = if has_graph { "with a" } else { "with no" };
    let task = format!("a conflict 80,000 commits behind, {source}, {graph} commit-graph");
    compare(&repo, &task)
}

fn generate_history(repo: &Place) -> Result<()> {
    let mut stream = String::new();
    for commit in 0..GENERATED_COMMITS + 2 {
        let branch = if commit == 1 { "topic" } else { "base" };
        let time = 1_500_000_000 + commit * 3600;
        let from = if commit == 1 {
            "from refs/heads/base\n"
        } else {
            ""
        };
        write!(
            stream,
            "commit refs/heads/{branch}\ncommitter Benchmark <b@example.invalid> {time} +0000\n\
             data 7\nChange\n{from}M 644 inline file\ndata <<END\n{commit}\nEND\n"
        )?;
    }
    repo.write("stream", stream)?;
    let mut import = repo.command("git", &["fast-import", "--quiet"]);
    if import
        .stdin(File::open(repo.path.join("stream"))?)
        .status()?
        .success()
    {
        Ok(())
    } else {
        Err("git fast-import failed".into())
    }
}

fn large_binary(scratch: &Scratch) -> Result<Comparison> {
    scratch.place(".").git(&["init", "binary"])?;
    let repo = scratch.place("binary");
    repo.git(&["config", "core.compression", "0"])?;
    let (mut random, mut content) = (fastrand::Rng::with_seed(1), vec![0; BINARY_BYTES]);
    for branch in ["fork", "base", "topic"] {
        let start = (branch != "fork").then_some("fork");
        repo.git(&[&["switch", "--create", branch], start.as_slice()].concat())?;
        random.fill(&mut content[1..]);
        repo.write("model.bin", &content)?;
        repo.commit("Write the model")?;
    }
    compare(&repo, "a conflict in a 150 MiB binary")
}

/// Both run under GNU time, which reports the peak memory of a program and its children. A shell
/// turns the exit status of a conflict into success.
fn compare(repo: &Place, task: &str) -> Result<Comparison> {
    let contender = |line: &str, did_the_work| Contender {
        command: repo.command(
            "sh",
            &["-c", &format!("env time -f %M {line}; test $? = 1")],
        ),
        did_the_work,
    };
    let mut closeout = contender(
        &format!("{CLOSEOUT} gate --target topic --base base"),
        |output| output.contains("merge_conflict") && output.contains("behind_base"),
    );
    let mut peer = contender("git merge-tree --write-tree base topic", |output| {
        output.contains("CONFLICT")
    });
    let (ours, theirs) = (closeout.peak_megabytes()?, peer.peak_megabytes()?);
    Ok(Comparison {
        task: format!("{task} (peak memory {ours:.0} MB)").leak(),
        peer_name: format!("`git merge-tree` (peak memory {theirs:.0} MB)"),
        closeout,
        peer,
    })
}
