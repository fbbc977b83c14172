//! Lists what a request is about, before any policy has been read.

use std::rc::Rc;

use super::short_name;
use crate::git::{self, ObjectId, ObjectKind, Repo};
use crate::request::{Push, RefUpdate, Request, Subject};

/// A target, as far as it can be known without its policy.
#[derive(Clone)]
pub struct Candidate {
    pub repo: Rc<Repo>,
    pub reference: String,
    /// What the reader calls it.
    pub label: String,
    /// `Ok(None)` for a deletion.
    pub object: git::Result<Option<(ObjectId, ObjectKind)>>,
    pub is_worktree: bool,
    pub update: Option<RefUpdate>,
}

pub fn list_candidates(repo: &Rc<Repo>, subject: &Subject) -> git::Result<Vec<Candidate>> {
    Ok(match subject {
        Subject::Worktree => vec![Candidate::of_worktree(repo.clone())],
        Subject::Revision(revision) => vec![Candidate::of_revision(repo.clone(), revision)],
        Subject::Event(event) => vec![Candidate::of_event(repo.clone(), event)],
        Subject::AllWorktrees => {
            let folders = repo.worktrees()?;
            let mut all: Vec<_> = folders
                .iter()
                .map(|f| Candidate::in_folder(repo, f))
                .collect();
            if all.is_empty() {
                all.push(Candidate::of_worktree(repo.clone()));
            }
            all
        }
        Subject::Push(push) => {
            let updates = push.updates.iter();
            updates
                .map(|update| Candidate::of_update(repo.clone(), push, update))
                .collect()
        }
    })
}

impl Candidate {
    fn of_revision(repo: Rc<Repo>, revision: &str) -> Self {
        let resolved = repo.resolve(revision);
        let name = resolved.as_ref().ok().and_then(|(_, name)| name.clone());
        let reference = name.unwrap_or_else(|| revision.to_owned());
        Self {
            repo,
            label: short_name(&reference).to_owned(),
            reference,
            object: resolved.map(|(commit, _)| Some((commit, ObjectKind::Commit))),
            is_worktree: false,
            update: None,
        }
    }

    fn of_worktree(repo: Rc<Repo>) -> Self {
        Self {
            is_worktree: repo.worktree().is_some(),
            ..Self::of_revision(repo, "HEAD")
        }
    }

    fn in_folder(main: &Rc<Repo>, folder: &std::path::Path) -> Self {
        let mut candidate = match Repo::open(folder) {
            Ok(repo) => Self::of_worktree(Rc::new(repo)),
            Err(error) => Self {
                repo: main.clone(),
                reference: "HEAD".to_owned(),
                label: "HEAD".to_owned(),
                object: Err(error),
                is_worktree: false,
                update: None,
            },
        };
        candidate.label = format!("{} in {}", candidate.label, folder.display());
        candidate
    }

    fn of_update(repo: Rc<Repo>, push: &Push, update: &RefUpdate) -> Self {
        let separator = if push.remote == push.url { " " } else { "/" };
        let destination = format!(
            "{}{separator}{}",
            push.remote,
            short_name(&update.remote_ref)
        );
        Self {
            reference: update.remote_ref.clone(),
            label: match update.new {
                Some(_) => format!("{} → {destination}", short_name(&update.local_name)),
                None => format!("delete {destination}"),
            },
            object: update.new.map(|id| repo.store().peel(id)).transpose(),
            repo,
            is_worktree: false,
            update: Some(update.clone()),
        }
    }

    /// The full name of the ref here that holds the target.
    pub(super) fn local_ref(&self, request: &Request) -> Option<String> {
        let name = match (&self.update, &request.subject) {
            (_, Subject::Event(event)) => match &event.branch {
                Some(branch) => format!("refs/heads/{branch}"),
                None => event.reference.clone(),
            },
            (Some(update), _) if matches!(&*update.local_name, "HEAD" | "@") => {
                self.repo.symbolic_ref("HEAD").ok()??
            }
            (Some(update), _) => update.local_name.clone(),
            (None, _) => self.reference.clone(),
        };
        name.starts_with("refs/").then_some(name)
    }

    pub fn commit(&self) -> Option<ObjectId> {
        match self.object {
            Ok(Some((id, ObjectKind::Commit))) => Some(id),
            _ => None,
        }
    }
}
