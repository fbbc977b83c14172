//! Dirty is what `git status` says.

mod filters;
// Its random changes include links and file modes.
#[cfg(unix)]
mod generated;
mod settings;

use crate::support::{Repo, Run};

const RECORDED: &str = "[checks.unit]\nkind = 'recorded'\nrun = ['true']";

/// Gives a file a new time, and the content that it has.
fn touch(repo: &Repo, path: &str) {
    repo.write(path, std::fs::read(repo.path(path)).unwrap());
}

/// The gate must count and name the paths that git does.
#[track_caller]
fn agrees_with_git(repo: &Repo, context: &str) -> Run {
    let run = repo.gate("--check admission");
    let theirs = repo.try_git(
        "--no-optional-locks -c status.showUntrackedFiles=normal status --porcelain -z --no-renames",
    );
    let lines = theirs.exits(0).stdout.split_terminator('\0');
    let mut paths: Vec<_> = lines.map(|line| line[3..].trim_end_matches('/')).collect();
    paths.sort_unstable();
    paths.dedup();
    let findings = run.findings("dirty_worktree");
    let detail = findings.first().and_then(|found| found["detail"].as_str());
    let named = detail.and_then(|detail| detail.lines().next());
    let named: Vec<_> = named
        .iter()
        .flat_map(|line| line.split(", ").take(5))
        .collect();
    let is_settled = run
        .list("findings")
        .iter()
        .all(|finding| finding["unverified"] != true && finding["health"] != "block");
    assert!(
        is_settled
            && run.fact("admission", "dirty_paths") == paths.len()
            && paths.starts_with(&named),
        "{context}\ngit: {:?}\nours: {}",
        theirs.stdout,
        run.receipt()["findings"]
    );
    run
}

/// What `record` takes the worktree to hold.
fn recorded_content(repo: &Repo) -> String {
    let run = repo.gate("--check unit");
    let content = run.check("unit")["facts"]["content"].as_str();
    content.unwrap_or_else(|| panic!("{run}")).to_owned()
}

#[test]
fn staged_changes_of_every_kind_are_counted_as_git_counts_them() {
    let repo = Repo::published();
    repo.commit_file("a/b/c", "c");
    repo.commit_file("d", "d");
    repo.commit_file("e", "e");
    for script in [
        // An old tree gives its files a mode that git no longer writes.
        "t=$(git cat-file tree HEAD^{tree} | perl -0777pe 's/100644/100664/g' \
         | git hash-object -w -t tree --literally --stdin) \
         && git update-ref HEAD $(git commit-tree -p HEAD -m old $t)",
        "git rm -qr a && echo a >a && git add a",
        "git rm -q d && mkdir d && echo f >d/f && git add d",
        "chmod +x e && git add e",
        "echo n >n && git add -N n",
    ] {
        repo.shell(script).exits(0);
        agrees_with_git(&repo, script);
    }
}
