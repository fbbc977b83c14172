//! Builds a run that a person or an agent starts from the command line, for one worktree, for all
//! worktrees or for a revision.

use std::path::Path;
use std::rc::Rc;

use super::github_actions;
use crate::engine::Run;
use crate::git::{self, Repo};
use crate::model::request::Request;
use crate::revision::Candidate;

/// What the user asked to check.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// The current worktree and its HEAD.
    Worktree,
    AllWorktrees,
    Revision(String),
}

pub fn run(request: Request, subject: &Subject) -> Run {
    let candidates = Repo::discover()
        .map(Rc::new)
        .and_then(|repo| match subject {
            Subject::Worktree => Ok(vec![Candidate::of_worktree(repo)]),
            Subject::Revision(revision) => Ok(vec![Candidate::of_revision(repo, revision)]),
            Subject::AllWorktrees => all_worktrees(repo),
        });
    // Outside a repository, "all worktrees" means those of the repositories that the policy names,
    // so the lack of a target is not an error.
    let is_outside = matches!(candidates, Err(git::Error::NoRepository(_)));
    Run {
        needs_target: match subject {
            Subject::AllWorktrees => !is_outside,
            _ => *subject != Subject::Worktree,
        },
        forge: Some(github_actions::forge()),
        ..Run::new(request, candidates)
    }
}

fn all_worktrees(repo: Rc<Repo>) -> git::Result<Vec<Candidate>> {
    let folders = repo.worktrees()?;
    Ok(if folders.is_empty() {
        vec![Candidate::of_worktree(repo)]
    } else {
        folders
            .iter()
            .map(|folder| in_folder(&repo, folder))
            .collect()
    })
}

fn in_folder(main: &Rc<Repo>, folder: &Path) -> Candidate {
    let mut candidate = match Repo::open(folder) {
        Ok(repo) => Candidate::of_worktree(Rc::new(repo)),
        Err(error) => Candidate::new(main.clone(), "HEAD", Err(error)),
    };
    candidate.label = format!("{} in {}", candidate.label, folder.display());
    candidate
}
