//! Where a step's commands must run to act on what was judged, whatever is checked out here.

use std::path::PathBuf;

use super::{GitContext, Step};
use crate::git::{self, ObjectId, Repo};
use crate::support::text::shell_word;

pub enum Workplace {
    Here,
    /// Another worktree has the branch checked out.
    Worktree(PathBuf),
    /// No worktree has this branch checked out.
    Branch(String),
    /// A commit that no branch names, and a free name for one.
    NewBranch(String, ObjectId),
}

impl Workplace {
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

    /// `words`, and what leads to `commands` being run on the judged commit.
    pub fn step(&self, words: &str, commands: Step) -> Step {
        // A file may be ignored here and tracked there, and git would overwrite it unasked.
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
