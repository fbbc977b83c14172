//! How the hook and `doctor` fare with many files or many commits.

use super::{CLOSEOUT, hook_over, our_hook};
use crate::Result;
use crate::scratch::{Place, Scratch};
use crate::timing::{Comparison, Contender};

const MANY_FILES: usize = 100_000;
const LONG_RANGE: usize = 4000;

/// A clone with the hook in, this policy pushed, and one commit that adds a file.
fn one_commit_ahead(
    scratch: &Scratch,
    name: &str,
    files: usize,
    policy: Option<&str>,
) -> Result<(Place, Contender)> {
    let clone = scratch.clone_of_generated(name, files)?;
    if let Some(policy) = policy {
        clone.write(".closeout.toml", policy)?;
        clone.commit("Add a policy")?;
        clone.git(&["update-ref", "refs/remotes/origin/main", "HEAD"])?;
    }
    clone.run(CLOSEOUT, &["install"])?;
    let old = clone.git(&["rev-parse", "HEAD"])?;
    clone.write("area0/module0/new.txt", "A line of text\n".repeat(100))?;
    clone.commit("Add a file")?;
    let hook = our_hook(hook_over(&clone, &old)?);
    Ok((clone, hook))
}

pub fn ten_times_the_files(scratch: &Scratch) -> Result<Comparison> {
    Ok(Comparison {
        task: "hook, 1 commit, 100,000 generated files",
        peer_name: "itself on 10,000 files".into(),
        closeout: one_commit_ahead(scratch, "many-files", MANY_FILES, None)?.1,
        peer: one_commit_ahead(scratch, "fewer-files", MANY_FILES / 10, None)?.1,
    })
}

/// The commit grows the tree, so the hook has to total all of it.
pub fn tree_budgets(scratch: &Scratch) -> Result<Comparison> {
    let policy = "[budget]\nmax_tree_size = '1 GiB'\nmax_files = 200000\n";
    let (clone, closeout) = one_commit_ahead(scratch, "budgeted", MANY_FILES, Some(policy))?;
    Ok(Comparison {
        task: "hook, 1 commit, tree budgets, 100,000 generated files",
        peer_name: "`git ls-tree -r -l HEAD`".into(),
        closeout,
        peer: Contender {
            command: clone.command("git", &["ls-tree", "-r", "-l", "HEAD"]),
            did_the_work: |output| output.lines().count() > MANY_FILES,
        },
    })
}

pub fn long_range(scratch: &Scratch) -> Result<Comparison> {
    let clone = scratch.clone_as("long-range")?;
    clone.run(CLOSEOUT, &["install"])?;
    let first_parents = clone.git(&["rev-list", "--first-parent", "HEAD"])?;
    let first_parents: Vec<_> = first_parents.lines().skip(1).collect();
    let is_too_near = |old: &&str| {
        let count = clone.git(&["rev-list", "--count", &format!("{old}..HEAD")]);
        count.is_ok_and(|count| count.parse().is_ok_and(|count: usize| count < LONG_RANGE))
    };
    let far_enough = first_parents.get(first_parents.partition_point(is_too_near));
    let old = far_enough
        .or(first_parents.last())
        .ok_or("the repository has one commit")?;
    // Any other branch of the remote would hide these commits.
    let url = clone.git(&["remote", "get-url", "origin"])?;
    clone.git(&["remote", "remove", "origin"])?;
    clone.git(&["remote", "add", "origin", &url])?;
    let pipeline = format!(
        "git rev-list --objects --no-object-names {old}..HEAD | git cat-file --batch-check"
    );
    Ok(Comparison {
        task: "hook, 4,000 commits, or all if there are fewer",
        peer_name: "`git rev-list --objects` into `git cat-file --batch-check`".into(),
        closeout: our_hook(hook_over(&clone, old)?),
        peer: Contender {
            command: clone.command("sh", &["-c", &pipeline]),
            did_the_work: |output| output.contains(" blob "),
        },
    })
}

pub fn doctor(scratch: &Scratch) -> Result<Comparison> {
    let clone = scratch.clone_of_generated("doctor", MANY_FILES)?;
    // Files as new as the index are read in full by both tools, until it is written again.
    std::thread::sleep(std::time::Duration::from_secs(2));
    clone.git(&["update-index", "--refresh", "--force-write-index"])?;
    Ok(Comparison {
        task: "`doctor`, 100,000 generated files",
        peer_name: "`git status`".into(),
        closeout: Contender {
            command: clone.command(CLOSEOUT, &["doctor", "--format", "json"]),
            did_the_work: |output| output.contains("\"dirty_paths\": 0"),
        },
        peer: Contender {
            command: clone.command("git", &["status"]),
            did_the_work: |output| output.contains("working tree clean"),
        },
    })
}
