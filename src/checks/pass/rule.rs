//! What a rule about paths or contents is. One file and one row of a check's `CHANGE_RULES` add one.

use std::any::{Any, TypeId};

use super::{File, Hits};
use crate::checks::{Answer, Draft, GitContext};
use crate::git::{self, ObjectId, Store};
use crate::revision::Target;

/// One value serves a whole run, so it can keep what one ref's report found out for the next.
pub trait ChangeRule: Default + 'static {
    /// What `inspect` tells `report`. It is kept to the end of the run, so it holds no content.
    type Hit: Send + Sync + 'static;

    fn scope(_: &GitContext<'_>) -> ChangeScope {
        ChangeScope::Range
    }

    /// Sees each change once, on any thread, for all the refs that hold it. Where their policies
    /// differ, it answers for the strictest.
    fn inspect(file: &File<'_>) -> git::Result<Option<Self::Hit>>;

    /// Sees each commit once. Those that it picks are among [`Hits::commits`].
    fn picks_commit(_: &Store, _: ObjectId) -> git::Result<bool> {
        Ok(false)
    }

    /// Runs for each ref, also for one with no hits.
    fn report(
        &mut self,
        context: &GitContext<'_>,
        hits: Hits<'_, Self::Hit>,
        answer: &mut Answer,
    ) -> git::Result<()>;
}

/// What a rule looks at.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ChangeScope {
    Nothing,
    /// Every change of every commit that is charged to the target; with no range, its tree.
    Range,
    /// Every change of every commit that a push sends.
    Sent,
    /// Every file of the target's tree.
    Tree,
}

impl ChangeScope {
    pub(super) fn of(self, target: &Target) -> Self {
        match self {
            Self::Range if target.has_no_range() => Self::Tree,
            Self::Sent if target.commit().is_none() => Self::Tree,
            scope => scope,
        }
    }
}

pub(super) type AnyHit = Box<dyn Any + Send + Sync>;
pub(super) type Inspect = fn(&File<'_>) -> git::Result<Option<AnyHit>>;

pub struct Row {
    pub(super) id: fn() -> TypeId,
    pub(super) inspect: Inspect,
    pub(super) picks_commit: fn(&Store, ObjectId) -> git::Result<bool>,
    pub(super) new: fn() -> Box<dyn AnyRule>,
}

pub const fn row<R: ChangeRule>() -> Row {
    Row {
        id: TypeId::of::<R>,
        inspect: |file| Ok(R::inspect(file)?.map(|hit| Box::new(hit) as AnyHit)),
        picks_commit: R::picks_commit,
        new: || Box::new(R::default()),
    }
}

/// A rule, whatever the type of its hits.
pub(super) trait AnyRule {
    fn scope(&self, context: &GitContext<'_>) -> ChangeScope;

    fn report(
        &mut self,
        number: usize,
        context: &GitContext<'_>,
        answer: &mut Answer,
    ) -> git::Result<()>;
}

impl<R: ChangeRule> AnyRule for R {
    fn scope(&self, context: &GitContext<'_>) -> ChangeScope {
        R::scope(context)
    }

    fn report(
        &mut self,
        number: usize,
        context: &GitContext<'_>,
        answer: &mut Answer,
    ) -> git::Result<()> {
        match R::scope(context) {
            ChangeScope::Nothing => Ok(()),
            scope => {
                let changes = context.changes(scope)?;
                if let Some(id) = changes.not_fetched() {
                    answer.add_once(Draft::of_git_error(&git::Error::NotFetched(id)));
                }
                ChangeRule::report(self, context, changes.hits(number), answer)
            }
        }
    }
}
