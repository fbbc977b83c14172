//! The commands that the owner could run. None forces anything.

use std::path::Path;

use super::report::{Branch, Command, Purpose, Repository, State};
use super::worktrees::ExaminedWorktree;
use crate::git::{self, Repo};
use crate::revision::{AllRemotes, RemoteView};
use crate::support::text::{shell_bytes, shell_path};

/// Keeps a command within what a shell takes.
const BRANCHES_A_COMMAND: usize = 50;

pub fn commands(
    repo: &Repo,
    top: &Path,
    remotes: &AllRemotes,
    report: &Repository,
    checkouts: &[ExaminedWorktree],
) -> Vec<Command> {
    let git = format!("git -C {}", shell_path(top));
    let mut commands = Vec::new();
    let mut add = |purpose, run| commands.push(Command { purpose, run });
    for branch in report
        .branches
        .iter()
        .filter(|b| b.state == State::OnlyHere)
    {
        if let Some(push) = push(repo, remotes, branch) {
            add(Purpose::Save, format!("{git} {push}"));
        }
    }
    for ExaminedWorktree { report, head, .. } in checkouts {
        if let (Some(head), None, None) = (head, &report.branch, report.operation)
            && report.state == Some(State::OnlyHere)
        {
            let name = format!("saved-{}", git::short(*head));
            if matches!(repo.find_ref(&format!("refs/heads/{name}")), Ok(None)) {
                add(Purpose::Save, format!("{git} branch {name} {head}"));
            }
        }
    }
    for remote in &remotes.views {
        let is_stale = |branch: &String| remote.tips.branches.contains_key(branch);
        if remote.unfetched.iter().any(is_stale) {
            let name = word(&remote.name);
            add(Purpose::Fetch, format!("{git} fetch -- {name}"));
        }
    }

    let removal = |checkouts: &[&ExaminedWorktree]| {
        let remove =
            |one: &&ExaminedWorktree| format!("{git} worktree remove {}", shell_path(&one.folder));
        let purpose = match checkouts.iter().all(|one| one.report.ignored.is_empty()) {
            true => Purpose::Delete,
            false => Purpose::DeleteWithIgnored,
        };
        (purpose, Vec::from_iter(checkouts.iter().map(remove)))
    };
    let removable = || checkouts.iter().filter(|one| one.report.safe_to_delete);
    // After a squash or a rebase, `-d` would refuse.
    let delete = |names: &[String]| format!("{git} branch -D -- {}", names.join(" "));
    let mut plain = Vec::new();
    for branch in report.branches.iter().filter(|one| one.safe_to_delete) {
        let own = removable().filter(|one| one.report.branch.as_ref() == Some(&branch.name));
        match removal(&Vec::from_iter(own)) {
            (_, steps) if steps.is_empty() => plain.push(word(&branch.name)),
            (purpose, mut steps) => {
                steps.push(delete(&[word(&branch.name)]));
                add(purpose, steps.join(" && "));
            }
        }
    }
    for detached in removable().filter(|one| one.report.branch.is_none()) {
        let (purpose, steps) = removal(&[detached]);
        add(purpose, steps.concat());
    }
    for names in plain.chunks(BRANCHES_A_COMMAND) {
        add(Purpose::Delete, delete(names));
    }
    commands
}

/// Saving must not land work on a protected branch, nor need force, so it may take another name.
fn push(repo: &Repo, remotes: &AllRemotes, branch: &Branch) -> Option<String> {
    let name = &branch.name;
    if name.contains(char::REPLACEMENT_CHARACTER) {
        return None;
    }
    let remote = destination(repo, remotes, name)?;
    let tip = branch.commit.parse().ok()?;
    let is_free = |there: &String| !remote.has_branch(there);
    let advances = |old| repo.is_reachable(old, &[tip]).unwrap_or(false);
    let keeps_its_name = is_free(name)
        || !branch.protected
            && !remote.unfetched.contains(name)
            && remote.last_known(name).is_some_and(advances);
    let is_plain = !name.starts_with(['+', '-'])
        && !name.starts_with("refs/")
        && !repo.renames_on_push(&remote.name)
        && matches!(repo.find_ref(&format!("refs/tags/{name}")), Ok(None));
    let refspec = match (keeps_its_name, is_plain) {
        (true, true) => name.clone(),
        (true, false) => format!("refs/heads/{name}:refs/heads/{name}"),
        (false, _) => format!("refs/heads/{name}:refs/heads/{name}-{}", git::short(tip)),
    };
    Some(format!("push -- {} {}", word(&remote.name), word(&refspec)))
}

fn destination<'a>(repo: &Repo, remotes: &'a AllRemotes, branch: &str) -> Option<&'a RemoteView> {
    let names = [
        repo.chosen_push_remote(branch),
        repo.tracked_remote(branch),
        Some("origin".to_owned()),
    ];
    let find = |name: String| remotes.views.iter().find(|remote| remote.name == name);
    names
        .into_iter()
        .flatten()
        .find_map(find)
        .or(remotes.home())
}

fn word(text: &str) -> String {
    shell_bytes(text.as_bytes())
}
