//! Works out where a step's commands must run to act on the target, which may not be what is
//! checked out in the current worktree.

use std::path::PathBuf;

use super::{GitContext, Step};
use crate::git::{self, ObjectId, Repo};
use crate::support::text::shell_word;

/// Where the target is checked out, or what has to be checked out to work on it.
pub enum CheckoutLocation {
    Here,
    /// Another worktree has the branch checked out.
    Worktree(PathBuf),
    /// No worktree has this branch checked out.
    Branch(String),
    /// The target is a commit without a local branch. The string is an unused name for a new
    /// branch.
    NewBranch(String, ObjectId),
}

impl CheckoutLocation {
    pub fn of(context: &GitContext<'_>) -> Self {
        let (target, repo) = (context.target, &context.target.repo);
        let is_checked_out = |commit| {
            let is_detached = repo
                .refs()
                .symbolic_ref("HEAD")
                .is_ok_and(|head| head.is_none());
            is_detached
                && repo
                    .refs()
                    .find_ref("HEAD")
                    .is_ok_and(|head| head == Some(commit))
        };
        match (target.local_branch(), target.commit()) {
            (Some(branch), _) => Self::of_branch(repo, branch),
            (None, Some(commit)) if !is_checked_out(commit) => {
                Self::NewBranch(Self::free_branch_name(repo, commit), commit)
            }
            (None, _) => Self::Here,
        }
    }

    pub fn of_branch(repo: &Repo, branch: &str) -> Self {
        let holds = |repo: &Repo| {
            let head = repo.refs().symbolic_ref("HEAD").ok().flatten();
            head.is_some_and(|head| head.strip_prefix("refs/heads/") == Some(branch))
        };
        if holds(repo) {
            return Self::Here;
        }
        let mut folders = repo.worktrees().unwrap_or_default().into_iter();
        let holder = folders.find(|folder| Repo::open(folder).is_ok_and(|repo| holds(&repo)));
        holder.map_or_else(|| Self::Branch(branch.to_owned()), Self::Worktree)
    }

    pub fn free_branch_name(repo: &Repo, commit: ObjectId) -> String {
        let mut name = format!("fix-{}", git::short(commit));
        while repo
            .refs()
            .find_ref(&format!("refs/heads/{name}"))
            .is_ok_and(|tip| tip.is_some())
        {
            name += "-again";
        }
        name
    }

    /// Builds a step from `words`, any `git switch` that is needed to reach the target, and
    /// `commands`.
    pub fn step(&self, words: &str, commands: Step) -> Step {
        // A file may be ignored on this branch and tracked on the other. By default, git would
        // overwrite it without asking.
        let flags = " --no-overwrite-ignore";
        let step = Step::say(words);
        match self {
            Self::Here => step.append(commands),
            Self::Worktree(folder) => step.append(commands.inside(folder)),
            Self::Branch(branch) => {
                let switch = format!("switch {}{flags}", shell_word(branch));
                step.git(switch).append(commands)
            }
            Self::NewBranch(name, commit) => step
                .git(format!("switch -c {name} {}{flags}", git::long_id(*commit)))
                .append(commands)
                .then(format!(
                    "; then use {name} in place of {}",
                    git::short(*commit)
                )),
        }
    }
}
