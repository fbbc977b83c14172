//! `overview`: what exists only here, and what is safe to delete.

mod branches;
mod generated;
mod leftovers;
mod search;
mod worktrees;

use serde_json::Value;

use crate::support::{Repo, Run};

/// The overview of this repository alone.
#[track_caller]
fn look(repo: &Repo, flags: &str) -> Value {
    let run = repo.closeout(format!("overview . --format json {flags}"));
    repository(&run, repo.location()).clone()
}

#[track_caller]
fn repository<'a>(run: &'a Run, path_end: &str) -> &'a Value {
    let mut all = run.list("repositories").iter();
    let found = all.find(|one| one["path"].as_str().unwrap().ends_with(path_end));
    found.unwrap_or_else(|| panic!("{path_end} is not listed: {run}"))
}

#[track_caller]
fn entry<'a>(repository: &'a Value, list: &str, key: &str, end: &str) -> &'a Value {
    let mut all = repository[list].as_array().unwrap().iter();
    let found = all.find(|one| one[key].as_str().unwrap().ends_with(end));
    found.unwrap_or_else(|| panic!("{end} is not among the {list}: {repository:#}"))
}

#[track_caller]
fn assert_branch(repository: &Value, name: &str, state: &str, is_safe: bool) {
    let branch = entry(repository, "branches", "name", name);
    let found = (branch["state"].as_str(), branch["safe_to_delete"].as_bool());
    assert_eq!(
        found,
        (Some(state), Some(is_safe)),
        "{name}: {repository:#}"
    );
}

/// Pastes the commands under a heading of the text into a shell. Each must succeed.
#[track_caller]
fn run_printed(repo: &Repo, flags: &str, heading: &str) -> usize {
    let text = repo.closeout(format!("overview . {flags}")).stdout;
    let section = text.lines().skip_while(|line| !line.starts_with(heading));
    let commands: Vec<_> = section.skip(1).take_while(|l| !l.is_empty()).collect();
    for command in &commands {
        repo.sibling("tmp").shell(command).exits(0);
    }
    commands.len()
}

/// A branch with one commit beyond `main`. The checkout stays on `main`.
fn branch_with_work(repo: &Repo, name: &str, file: &str) {
    repo.git(["switch", "-c", name, "main"]);
    repo.commit_file(file, name);
    repo.git("switch main");
}

/// A branch with one commit, which the remote's `main` has been fast-forwarded to.
fn finished_branch(repo: &Repo, name: &str) {
    branch_with_work(repo, name, &format!("work-{}", &repo.id("main")[..7]));
    repo.git(["merge", name]);
    repo.git("push origin main");
}

fn squash_and_publish(repo: &Repo, name: &str) {
    repo.git(["merge", "--squash", name]);
    repo.commit("Squash");
    repo.git("push origin main");
}
