//! Builds the git commands that `overview` suggests: to save work, to fetch, and to delete what has
//! been merged. None of them is a forced push or a forced removal of a worktree.

use std::path::Path;

use super::report::{Branch, Command, OtherRef, Purpose, Repository, Stash, State};
use super::worktrees::ExaminedWorktree;
use crate::git::{self, ObjectId, Repo};
use crate::revision::{AllRemotes, RemoteView};
use crate::secrets;
use crate::support::text::shell_bytes;

/// The most names in one command, which keeps it within a shell's limit on length.
const NAMES_PER_COMMAND: usize = 50;

#[derive(Default)]
pub struct Advice {
    pub commands: Vec<Command>,
    /// How many commands would have named a secret.
    pub left_out: usize,
}

/// The arguments of one call of git.
type Arguments = Vec<Vec<u8>>;

fn arguments<'a>(words: impl IntoIterator<Item = &'a str>) -> Arguments {
    words.into_iter().map(Vec::from).collect()
}

struct Adviser<'a> {
    repo: &'a Repo,
    top: &'a Path,
    remotes: &'a AllRemotes,
    advice: Advice,
}

pub fn of(
    repo: &Repo,
    top: &Path,
    remotes: &AllRemotes,
    report: &Repository,
    checkouts: &[ExaminedWorktree],
) -> Advice {
    let advice = Advice::default();
    let mut adviser = Adviser {
        repo,
        top,
        remotes,
        advice,
    };
    adviser.save(report, checkouts);
    for remote in &remotes.views {
        let is_stale = |branch: &String| remote.tips.branches.contains_key(branch);
        if remote.unfetched.iter().any(is_stale) {
            adviser.add(Purpose::Fetch, &[arguments(["fetch", "--", &remote.name])]);
        }
    }
    for other in &report.refs {
        for remote in &other.unfetched_on {
            // Without the empty refmap, a configured refspec could overwrite the ref that is here.
            let fetch = arguments(["fetch", "--refmap=", "--", remote, &other.name]);
            adviser.add(Purpose::Fetch, &[fetch]);
        }
    }
    adviser.delete(report, checkouts);
    adviser.advice
}

impl Adviser<'_> {
    /// Adds one line, in which each call runs only if the one before it succeeded.
    ///
    /// A line that names a secret is left out. It would be printed with `***` in that place, which a
    /// shell expands to the names of other files.
    fn add(&mut self, purpose: Purpose, calls: &[Arguments]) {
        let top = self.top.as_os_str().as_encoded_bytes();
        let lines = calls.iter().map(|call| {
            let words = Vec::from_iter(call.iter().map(|word| shell_bytes(word)));
            format!("git -C {} {}", shell_bytes(top), words.join(" "))
        });
        let run = Vec::from_iter(lines).join(" && ");
        // Quoting can change a secret so that it is no longer recognised, so the unquoted words are
        // searched too.
        let words = calls.iter().flatten().map(Vec::as_slice);
        if words.chain([top, run.as_bytes()]).any(has_secret) {
            self.advice.left_out += 1;
        } else if self
            .advice
            .commands
            .last()
            .is_none_or(|last| last.run != run)
        {
            self.advice.commands.push(Command { purpose, run });
        }
    }

    fn save(&mut self, report: &Repository, checkouts: &[ExaminedWorktree]) {
        // The objects go first, since a server may refuse a commit whose objects it lacks.
        if let Some(remote) = self.default_remote().map(|remote| remote.name.clone()) {
            for objects in report.lfs_objects.chunks(NAMES_PER_COMMAND) {
                let oids = objects.iter().map(|object| object.oid.as_str());
                let upload = ["lfs", "push", "--object-id", "--", &remote];
                self.add(Purpose::Save, &[arguments(upload.into_iter().chain(oids))]);
            }
        }
        let mut calls = Vec::new();
        let branches = report.branches.iter();
        for branch in branches.filter(|branch| branch.state == State::OnlyHere) {
            calls.extend(self.push_branch(branch));
        }
        for ExaminedWorktree { report, head, .. } in checkouts {
            if let (Some(head), None, None) = (head, &report.branch, report.operation)
                && report.state == Some(State::OnlyHere)
            {
                calls.extend(self.new_branch("saved", *head));
            }
        }
        for other in report
            .refs
            .iter()
            .filter(|one| one.state == State::OnlyHere)
        {
            calls.extend(self.save_ref(other));
        }
        for call in calls {
            self.add(Purpose::Save, &[call]);
        }
        for stash in report
            .stashes
            .iter()
            .filter(|one| one.state == State::OnlyHere)
        {
            let is_published = self.default_remote().is_some();
            let purpose = if is_published && !stash.files_with_secrets.is_empty() {
                Purpose::SaveWithSecret
            } else if is_published && !stash.ignored.is_empty() {
                Purpose::SaveWithIgnored
            } else {
                Purpose::Save
            };
            if let Some(call) = self.save_stash(stash) {
                self.add(purpose, &[call]);
            }
        }
    }

    fn delete(&mut self, report: &Repository, checkouts: &[ExaminedWorktree]) {
        let removable = || checkouts.iter().filter(|one| one.report.safe_to_delete);
        let mut plain = Vec::new();
        for branch in report.branches.iter().filter(|one| one.safe_to_delete) {
            let name = branch.name.as_str();
            let own = removable().filter(|one| one.report.branch.as_deref() == Some(name));
            let (purpose, mut calls) = remove_worktrees(&Vec::from_iter(own));
            // A name with a secret gets its own line, so that the other branches keep theirs.
            if calls.is_empty() && !has_secret(name.as_bytes()) {
                plain.push(name);
            } else {
                calls.push(delete_branches(&[name]));
                self.add(purpose, &calls);
            }
        }
        for detached in removable().filter(|one| one.report.branch.is_none()) {
            let (purpose, calls) = remove_worktrees(&[detached]);
            self.add(purpose, &calls);
        }
        for names in plain.chunks(NAMES_PER_COMMAND) {
            self.add(Purpose::Delete, &[delete_branches(names)]);
        }
    }

    /// Saving must not need force, so a branch that cannot be fast-forwarded takes another name.
    fn push_branch(&self, branch: &Branch) -> Option<Arguments> {
        let (repo, name) = (self.repo, &branch.name);
        if name.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        let remote = destination(repo, self.remotes, name)?;
        let tip = branch.commit.parse().ok()?;
        let advances = |old| repo.history().is_reachable(old, &[tip]).unwrap_or(false);
        let keeps_its_name = !remote.has_branch(name)
            || !remote.unfetched.contains(name) && remote.last_known(name).is_some_and(advances);
        let is_plain = !name.starts_with(['+', '-'])
            && !name.starts_with("refs/")
            && !repo.remotes().renames_on_push(&remote.name)
            && matches!(repo.refs().find_ref(&format!("refs/tags/{name}")), Ok(None));
        let refspec = match (keeps_its_name, is_plain) {
            (true, true) => name.clone(),
            (true, false) => format!("refs/heads/{name}:refs/heads/{name}"),
            (false, _) => format!("refs/heads/{name}:refs/heads/{name}-{}", git::short(tip)),
        };
        Some(self.push(remote, &refspec))
    }

    fn save_ref(&self, other: &OtherRef) -> Option<Arguments> {
        let (name, id) = (&other.name, other.object.parse().ok()?);
        if name.starts_with("refs/worktree/") {
            // Only its own worktree knows this ref by name.
            return self.new_branch("saved", self.repo.store().local_commit(id).ok()??);
        } else if name.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        let remote = self.default_remote()?;
        let mut refspec = format!("{name}:{name}");
        if other.diverged_on.contains(&remote.name) {
            refspec += &format!("-{}", git::short(id));
        }
        Some(self.push(remote, &refspec))
    }

    /// A stash is a commit, so a branch can keep it while the stash and the files stay as they are.
    fn save_stash(&self, stash: &Stash) -> Option<Arguments> {
        let id = stash.commit.parse().ok()?;
        match self.default_remote() {
            Some(remote) => {
                Some(self.push(remote, &format!("{id}:refs/heads/stash-{}", git::short(id))))
            }
            None => self.new_branch("stash", id),
        }
    }

    fn push(&self, remote: &RemoteView, refspec: &str) -> Arguments {
        let mut call = Vec::new();
        // git takes no refspec for a mirror, and `--no-mirror` does not override the setting.
        let mirror = format!("remote.{}.mirror", remote.name);
        if self.repo.remotes().config_is_true(&mirror) {
            call = arguments(["-c", &format!("{mirror}=false")]);
        }
        call.extend(arguments(["push", "--", &remote.name, refspec]));
        call
    }

    fn new_branch(&self, prefix: &str, commit: ObjectId) -> Option<Arguments> {
        let name = format!("{prefix}-{}", git::short(commit));
        let is_free = matches!(
            self.repo.refs().find_ref(&format!("refs/heads/{name}")),
            Ok(None)
        );
        is_free.then(|| arguments(["branch", &name, &commit.to_string()]))
    }

    /// The remote to which git would push a branch that has no settings of its own.
    fn default_remote(&self) -> Option<&RemoteView> {
        // No branch can be named HEAD, so no branch's settings apply.
        destination(self.repo, self.remotes, "HEAD")
    }
}

fn has_secret(word: &[u8]) -> bool {
    !secrets::find(&String::from_utf8_lossy(word)).is_empty()
}

fn delete_branches(names: &[&str]) -> Arguments {
    // After a squash or a rebase, `-d` would refuse.
    arguments(["branch", "-D", "--"].iter().chain(names).copied())
}

fn remove_worktrees(checkouts: &[&ExaminedWorktree]) -> (Purpose, Vec<Arguments>) {
    let purpose = if checkouts.iter().all(|one| one.report.ignored.is_empty()) {
        Purpose::Delete
    } else {
        Purpose::DeleteWithIgnored
    };
    let remove = |one: &&ExaminedWorktree| {
        let mut call = arguments(["worktree", "remove"]);
        call.push(one.folder.as_os_str().as_encoded_bytes().to_vec());
        call
    };
    (purpose, checkouts.iter().map(remove).collect())
}

fn destination<'a>(repo: &Repo, remotes: &'a AllRemotes, branch: &str) -> Option<&'a RemoteView> {
    let names = [
        repo.remotes().chosen_push_remote(branch),
        repo.remotes().tracked_remote(branch),
        Some("origin".to_owned()),
    ];
    let find = |name: String| remotes.views.iter().find(|remote| remote.name == name);
    names
        .into_iter()
        .flatten()
        .find_map(find)
        .or(remotes.home())
}
