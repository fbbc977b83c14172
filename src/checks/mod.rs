//! One module a kind of check: facts and policy in, findings out.

pub mod admission;
mod answer;
pub mod budget;
mod context;
pub mod github;
pub mod hook;
pub mod mirror;
mod offenders;
pub mod readback;
pub mod recorded;
mod registry;
mod removal;
mod step;
pub mod supply;
pub mod task;
pub mod tool_failures;
mod workplace;

pub use answer::{Answer, Draft};
pub use context::{Context, Revision, Stop};
pub use registry::{Check, CheckKind, GitKind, Kind, Policy};
pub use step::{Step, Whereabouts};

use crate::git::{self, Change, ObjectId};
use crate::model::request::Request;
use crate::model::vocabulary::Visibility;
use crate::revision::Target;
use crate::support::text;
use offenders::Offenders;
use removal::{Removal, Versions};
use workplace::Workplace;

/// What a check about Git may read.
pub struct GitContext<'a> {
    pub request: &'a Request,
    pub policy: &'a Policy,
    pub check: &'a Check,
    pub target: &'a Target,
    pub forge: Option<&'a dyn crate::forge::Forge>,
}

/// One part of a check. When it cannot read what it needs, the other parts still answer.
type Rule = fn(&GitContext<'_>, &mut Answer) -> git::Result<()>;

impl GitContext<'_> {
    fn apply(&self, rules: &[Rule]) -> Answer {
        let mut answer = Answer::default();
        for rule in rules {
            if let Err(error) = rule(self, &mut answer) {
                answer.add_once(Draft::of_git_error(&error));
            }
        }
        answer
    }

    /// A commit for a reader: `3f2a1c9 "Add demo"`.
    fn describe(&self, commit: ObjectId) -> git::Result<String> {
        let subject = crate::support::secrets::redact(&self.target.repo.subject(commit)?);
        Ok(format!(
            "{} \"{}\"",
            git::short(commit),
            text::shorten(&subject, 72)
        ))
    }

    /// For a rule with few findings. One that can have many keeps its own [`Offenders`].
    fn place(&self, draft: Draft, change: &Change, answer: &Answer) -> git::Result<Draft> {
        Offenders::new(self)?.place(draft, change, answer)
    }

    /// A step whose git commands act on the judged branch, whichever one is checked out here.
    fn on_branch(&self, words: &str, commands: &[&str]) -> Step {
        let commands = (commands.iter()).fold(Step::default(), |step, one| step.git_at_top(*one));
        Workplace::of(self).step(words, commands)
    }

    /// How to keep a file out of history.
    fn removal_step(&self, change: &Change) -> git::Result<Step> {
        Removal::new(self, &Offenders::new(self)?).out_of_history(change, Versions::All)
    }

    /// For each path that the range adds and the tip still holds, the change that added it.
    fn additions_at_tip(&self, is_wanted: impl Fn(&Change) -> bool) -> git::Result<Vec<&Change>> {
        let Some(tree) = self.target.tree()? else {
            return Ok(Vec::new());
        };
        let tip = self.target.repo.store().snapshot(tree);
        let mut seen = std::collections::HashSet::new();
        let mut additions = Vec::new();
        for change in &self.target.changes()?.list {
            if change.previous.is_none()
                && is_wanted(change)
                && seen.insert(&change.path)
                && (self.is_tip(change)
                    || tip
                        .get(&change.path)?
                        .is_some_and(|node| node.kind != git::EntryKind::Folder))
            {
                additions.push(change);
            }
        }
        Ok(additions)
    }

    /// Whether the change only reuses a blob that the destination or the base already holds.
    /// If that cannot be told, the blob counts as new.
    fn is_reused(&self, change: &Change) -> bool {
        change.commit.is_some()
            && self
                .target
                .known_blobs()
                .is_ok_and(|known| known.contains(&change.id))
    }

    /// What the host says beats what the policy declares.
    fn visibility(&self) -> Option<Visibility> {
        self.request
            .visibility
            .or(self.policy.repository.visibility)
    }

    /// Whether a change is part of the tip by its very origin.
    fn is_tip(&self, change: &Change) -> bool {
        change.commit.is_none() || change.commit == self.target.commit()
    }
}

/// A path as one word of a shell command.
fn quoted(path: &[u8]) -> String {
    text::shell_bytes(path)
}
