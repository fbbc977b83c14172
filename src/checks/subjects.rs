//! Divides what a rule can ask of its [`GitContext`] by subject, as in `context.trees().at_tip(path)`.

use std::ops::Deref;

use super::GitContext;

/// What the target's tip, and the trees that its range starts from, contain.
pub struct TargetTrees<'a>(pub(super) &'a GitContext<'a>);

/// The next steps for a file that breaks a rule, and what the plan is to do about it.
pub struct Fixes<'a>(&'a GitContext<'a>);

impl GitContext<'_> {
    pub fn trees(&self) -> TargetTrees<'_> {
        TargetTrees(self)
    }

    pub fn fixes(&self) -> Fixes<'_> {
        Fixes(self)
    }
}

impl<'a> Deref for TargetTrees<'a> {
    type Target = GitContext<'a>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl<'a> Deref for Fixes<'a> {
    type Target = GitContext<'a>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}
