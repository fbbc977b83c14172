//! A target, as far as it can be known without its policy.

use std::rc::Rc;

use super::{RefUpdate, short_name};
use crate::git::{self, ObjectId, ObjectKind, Repo};

#[derive(Clone)]
pub struct Candidate {
    pub repo: Rc<Repo>,
    /// The full name of the ref, or the revision as given. For a push, its name at the destination.
    pub reference: String,
    /// The full name of the ref here that holds it, if one does.
    pub local_ref: Option<String>,
    /// What the reader calls it.
    pub label: String,
    /// `Ok(None)` for a deletion.
    pub object: git::Result<Option<(ObjectId, ObjectKind)>>,
    pub is_worktree: bool,
    pub update: Option<RefUpdate>,
    pub proposal: Option<Proposal>,
    pub form: Form,
}

/// What a target's commit stands for.
#[derive(Clone, PartialEq)]
pub enum Form {
    /// Itself.
    Commit,
    /// The index, as an in-memory commit. Only that commit is judged.
    Staged,
    /// The worktree, as an in-memory commit that is judged with the rest of its branch.
    Uncommitted,
    /// A commit's files, as an in-memory first commit.
    Tree,
    /// All that it and these other commits reach.
    History(Rc<[ObjectId]>),
}

impl Form {
    /// Whether only files are judged, with no regard to a base or a remote.
    pub fn stands_alone(&self) -> bool {
        !matches!(self, Self::Commit | Self::Uncommitted)
    }
}

/// A request to merge the target, which brings its own base.
#[derive(Clone)]
pub struct Proposal {
    pub base_branch: String,
    pub base: ObjectId,
    /// The merge that its host has made.
    pub merge_commit: Option<ObjectId>,
}

impl Candidate {
    pub fn new(
        repo: Rc<Repo>,
        reference: &str,
        object: git::Result<Option<(ObjectId, ObjectKind)>>,
    ) -> Self {
        Self {
            repo,
            reference: reference.to_owned(),
            local_ref: reference.starts_with("refs/").then(|| reference.to_owned()),
            label: short_name(reference).to_owned(),
            object,
            is_worktree: false,
            update: None,
            proposal: None,
            form: Form::Commit,
        }
    }

    pub fn of_revision(repo: Rc<Repo>, revision: &str) -> Self {
        let resolved = repo.refs().resolve(revision);
        let name = resolved.as_ref().ok().and_then(|(_, name)| name.clone());
        let object = resolved.map(|(commit, _)| Some((commit, ObjectKind::Commit)));
        Self::new(repo, name.as_deref().unwrap_or(revision), object)
    }

    pub fn of_update(repo: &Rc<Repo>, update: &RefUpdate) -> Self {
        let object = update.new.map(|id| repo.store().peel(id)).transpose();
        Self {
            update: Some(update.clone()),
            ..Self::new(repo.clone(), &update.remote_ref, object)
        }
    }

    pub fn of_worktree(repo: Rc<Repo>) -> Self {
        Self {
            is_worktree: repo.worktree().is_some(),
            ..Self::of_revision(repo, "HEAD")
        }
    }

    /// What `git commit` would commit now.
    pub fn of_index(repo: Rc<Repo>) -> Self {
        let commit = repo.working_tree().commit_of_index();
        let mut candidate = Self::on_head(repo, commit, Form::Staged);
        candidate.label = format!("staged changes on {}", candidate.label);
        candidate
    }

    /// HEAD and all that the worktree holds beyond it, except ignored files.
    pub fn of_uncommitted(repo: Rc<Repo>) -> Self {
        match repo.working_tree().commit_of_worktree().transpose() {
            Some(commit) => Self::on_head(repo, commit, Form::Uncommitted),
            None => Self::of_revision(repo, "HEAD"),
        }
    }

    fn on_head(repo: Rc<Repo>, commit: git::Result<ObjectId>, form: Form) -> Self {
        let branch = repo.refs().symbolic_ref("HEAD").ok().flatten();
        let object = commit.map(|id| Some((id, ObjectKind::Commit)));
        Self {
            form,
            ..Self::new(repo, branch.as_deref().unwrap_or("HEAD"), object)
        }
    }

    pub fn commit(&self) -> Option<ObjectId> {
        match self.object {
            Ok(Some((id, ObjectKind::Commit))) => Some(id),
            _ => None,
        }
    }
}
