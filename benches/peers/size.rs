//! `closeout size` against git-sizer, `git repo structure`, and itself on a tenth of the objects.

use std::fmt::Write;
use std::fs::File;

use serde_json::Value;

use crate::Result;
use crate::scratch::{CLOSEOUT, Place, Scratch};
use crate::timing::{Comparison, Contender};

const OURS: [&str; 3] = ["size", "--format", "json"];
const THEIRS: [&str; 2] = ["--json", "--no-progress"];
const GIT_STRUCTURE: [&str; 4] = ["repo", "structure", "--format=nul", "--no-progress"];
/// A key in the output of `git repo structure`.
const LARGEST_TREE: &str = "objects.trees.max_entries";

/// git-sizer's figures, and where they stand in closeout's report.
const SAME_FIGURES: [(&str, &str); 21] = [
    ("unique_commit_count", "/objects/commit/count"),
    ("unique_commit_size", "/objects/commit/bytes"),
    ("unique_tree_count", "/objects/tree/count"),
    ("unique_tree_size", "/objects/tree/bytes"),
    ("unique_tree_entries", "/tree_entries"),
    ("unique_blob_count", "/objects/blob/count"),
    ("unique_blob_size", "/objects/blob/bytes"),
    ("unique_tag_count", "/objects/tag/count"),
    ("max_commit_size", "/maxima/commit_bytes/value"),
    ("max_history_depth", "/maxima/history_depth/value"),
    ("max_parent_count", "/maxima/parents/value"),
    ("max_tree_entries", "/maxima/tree_entries/value"),
    ("max_blob_size", "/maxima/blob_bytes/value"),
    ("max_tag_depth", "/maxima/tag_depth/value"),
    ("max_path_depth", "/maxima/path_depth/value"),
    ("max_path_length", "/maxima/path_length/value"),
    ("max_expanded_tree_count", "/maxima/checkout_folders/value"),
    ("max_expanded_blob_count", "/maxima/checkout_files/value"),
    ("max_expanded_blob_size", "/maxima/checkout_bytes/value"),
    ("max_expanded_link_count", "/maxima/checkout_links/value"),
    (
        "max_expanded_submodule_count",
        "/maxima/checkout_submodules/value",
    ),
];

pub const COMPARISONS: &[(&str, crate::Prepare)] = &[
    ("size", against_git_sizer),
    ("size-git", against_git),
    ("size-tenfold", tenfold),
];

/// The two are timed only if they agree on every figure.
fn against_git_sizer(scratch: &Scratch) -> Result<Comparison> {
    let repo = scratch.remote();
    let ours: Value = serde_json::from_str(&repo.run(CLOSEOUT, &OURS)?)?;
    let theirs: Value = serde_json::from_str(&repo.run("git-sizer", &THEIRS)?)?;
    for (name, pointer) in SAME_FIGURES {
        let (ours, theirs) = (ours.pointer(pointer), &theirs[name]);
        if ours != Some(theirs) {
            return Err(format!("{name} is {theirs} for git-sizer, and {ours:?} here").into());
        }
    }
    Ok(Comparison {
        task: "size, all refs",
        peer_name: "git-sizer".to_owned(),
        closeout: closeout_in(&repo),
        peer: Contender {
            command: repo.command("git-sizer", &THEIRS),
            did_the_work: |output| output.contains("unique_blob_size"),
        },
    })
}

/// The two are timed only if they count the same objects.
fn against_git(scratch: &Scratch) -> Result<Comparison> {
    let repo = scratch.remote();
    // The first versions of the command measured less, which would not be the same work.
    let theirs = match repo.git(&GIT_STRUCTURE) {
        Ok(report) if report.contains(LARGEST_TREE) => report,
        other => {
            let version = repo.git(&["--version"])?;
            let cause = other.err().map(|error| format!("\n{error}"));
            return Err(format!(
                "size-git needs the `git repo structure` of git 2.56, and PATH has {version}; \
                 put a newer git first on PATH, or leave this row out with --only{}",
                cause.unwrap_or_default()
            )
            .into());
        }
    };
    let ours: Value = serde_json::from_str(&repo.run(CLOSEOUT, &OURS)?)?;
    for kind in ["commit", "tree", "blob", "tag"] {
        let count = &ours["objects"][kind]["count"];
        if !theirs.contains(&format!("objects.{kind}s.count\n{count}\0")) {
            return Err(format!("git does not count {count} {kind}s:\n{theirs}").into());
        }
    }
    Ok(Comparison {
        task: "size, all refs",
        peer_name: "git repo structure".to_owned(),
        closeout: closeout_in(&repo),
        peer: Contender {
            command: repo.command("git", &GIT_STRUCTURE),
            did_the_work: |output| output.contains(LARGEST_TREE),
        },
    })
}

fn tenfold(scratch: &Scratch) -> Result<Comparison> {
    Ok(Comparison {
        task: "size, 50,000 generated commits",
        peer_name: "itself, 5,000 commits".to_owned(),
        closeout: closeout_in(&history_of(scratch, 50_000)?),
        peer: closeout_in(&history_of(scratch, 5_000)?),
    })
}

fn closeout_in(repo: &Place) -> Contender {
    Contender {
        command: repo.command(CLOSEOUT, &OURS),
        did_the_work: |output| output.contains("\"complete\": true"),
    }
}

/// Each commit changes two of 1,000 files, which makes about seven objects.
fn history_of(scratch: &Scratch, commits: usize) -> Result<Place> {
    let name = format!("history-{commits}.git");
    scratch.place(".").git(&["init", "--bare", &name])?;
    let repo = scratch.place(&name);
    let mut random = fastrand::Rng::with_seed(1);
    let mut stream = String::new();
    for commit in 0..commits {
        let time = 1_500_000_000 + commit * 3600;
        write!(
            stream,
            "commit refs/heads/main\ncommitter Benchmark <b@example.invalid> {time} +0000\n\
             data 7\nChange\n"
        )?;
        for _ in 0..2 {
            let (module, file) = (random.usize(..25), random.usize(..40));
            let text = format!("A line of file {file} in module {module}\n").repeat(20);
            write!(
                stream,
                "M 644 inline src/module{module}/file{file}.txt\ndata <<END\n{text}{commit}\nEND\n"
            )?;
        }
    }
    repo.write("stream", stream)?;
    let mut import = repo.command("git", &["fast-import", "--quiet"]);
    let stream = File::open(repo.path.join("stream"))?;
    if !import.stdin(stream).status()?.success() {
        return Err("git fast-import failed".into());
    }
    repo.git(&["repack", "-adf"])?;
    Ok(repo)
}
