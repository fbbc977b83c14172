//! What is said of a file where no commit is to be mended: before the commit, and in an audit.

use super::{GitContext, Step};
use crate::git::{self, Change, ObjectId};
use crate::revision::Form;
use crate::support::text::pathspec;

impl GitContext<'_> {
    /// What a reader calls a commit that exists in memory only.
    pub(super) fn name_of_imagined(&self, commit: ObjectId) -> Option<&'static str> {
        match self.target.form {
            _ if Some(commit) != self.target.commit() => None,
            Form::Staged => Some("the staged changes"),
            Form::Uncommitted => Some("work that is not committed"),
            Form::Tree => Some("the present tree"),
            Form::Commit | Form::History(_) => None,
        }
    }

    /// A command cannot name an imagined tip, so the commit below it stands in.
    pub(super) fn last_real_commit(&self, tip: ObjectId) -> git::Result<ObjectId> {
        let below = self.target.repo.commit(tip)?.parents.first().copied();
        let is_imagined = self.name_of_imagined(tip).is_some();
        Ok(below.filter(|_| is_imagined).unwrap_or(tip))
    }

    /// Whether the change is part of work that no commit holds yet.
    pub(super) fn is_pending(&self, change: &Change) -> bool {
        let target = self.target;
        let commit = || target.commit_that_brought(change).unwrap_or_default();
        matches!(target.form, Form::Staged | Form::Uncommitted) && commit() == target.commit()
    }

    /// The step that keeps a file or a folder out of the next commit. It stays on disk.
    pub(super) fn keep_out(&self, path: &[u8], is_new: bool) -> Step {
        let path = pathspec(path);
        let forget = format!("rm -q -r -f --cached --ignore-unmatch -- {path}");
        match (&self.target.form, is_new) {
            (Form::Staged, true) => Step::say("unstage it: ").git_at_top(forget),
            (Form::Staged, false) => {
                Step::say("unstage it: ").git_at_top(format!("restore --staged -- {path}"))
            }
            (_, true) => Step::say("list it in .gitignore, and see that it is not staged: ")
                .git_at_top(forget),
            (_, false) => "take that change out of the file before you commit".into(),
        }
    }

    /// What stands in for a rewrite of the commit that made the change, if anything does.
    pub(super) fn instead_of_rewrite(&self, change: &Change) -> Option<Step> {
        if self.is_audit() {
            return Some("take it out of the tree in a new commit, if it is still there, and out of history with a rewrite, as by git-filter-repo; or, to leave it there, give it an exception in the policy".into());
        }
        (self.is_pending(change)).then(|| self.keep_out(&change.path, change.previous.is_none()))
    }

    /// Whether what is found has long been there.
    pub(super) fn is_audit(&self) -> bool {
        matches!(self.target.form, Form::History(_) | Form::Tree)
    }
}
