//! One module a kind of check: facts and policy in, findings out.

pub mod admission;
mod answer;
pub mod budget;
mod context;
pub mod github;
pub mod hook;
pub mod mirror;
pub mod readback;
pub mod recorded;
mod step;
pub mod supply;
pub mod task;
pub mod tool_failures;

pub use answer::{Answer, Draft, NO_REPOSITORY_STEP};
pub use context::{Context, Revision, Stop};
pub use step::{Step, Whereabouts};

use crate::git::{self, Change, ObjectId};
use crate::policy::Policy;
use crate::request::Request;
use crate::target::Target;
use crate::text;
use crate::vocabulary::Visibility;

/// Finding the commit behind a file of a whole tree walks history, so only the first few get one.
const MAX_TRACED_FILES: usize = 20;

/// What a check about Git may read.
pub struct GitContext<'a> {
    pub request: &'a Request,
    pub policy: &'a Policy,
    pub target: &'a Target,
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
        let subject = crate::secrets::redact(&self.target.repo.subject(commit)?);
        Ok(format!(
            "{} \"{}\"",
            git::short(commit),
            text::shorten(&subject, 72)
        ))
    }

    /// Puts a finding at a changed file, and says which commit brought it.
    fn place(&self, draft: Draft, change: &Change, answer: &Answer) -> git::Result<Draft> {
        let mut draft = draft.path(change.path.clone());
        draft.commit = match change.commit {
            None if answer.drafts.len() < MAX_TRACED_FILES => {
                self.target.commit_that_brought(change).unwrap_or_default()
            }
            commit => commit,
        };
        let Some(commit) = draft.commit else {
            return Ok(draft);
        };
        let verb = if change.previous.is_some() {
            "Changed"
        } else {
            "Added"
        };
        let mut detail = format!("{verb} in {}.", self.describe(commit)?);
        if let (Some(_), Some(tip)) = (change.commit, self.target.tree()?) {
            detail += match self.target.repo.store().lookup(tip, &change.path)? {
                None => " It was deleted later, but would still enter history.",
                Some(_) => "",
            };
        }
        Ok(draft.detail(detail))
    }

    /// A step whose git commands act on the judged branch, whichever one is checked out here.
    fn on_branch(&self, words: &str, commands: &[&str]) -> Step {
        let repo = &self.target.repo;
        let holds = |repo: &git::Repo, branch: &str| {
            let head = repo.symbolic_ref("HEAD").ok().flatten();
            head.is_some_and(|head| head.strip_prefix("refs/heads/") == Some(branch))
        };
        let mut step = Step::say(words);
        let mut worktree = None;
        if let Some(branch) = self.target.local_branch().filter(|b| !holds(repo, b)) {
            let mut folders = repo.worktrees().unwrap_or_default().into_iter();
            worktree = folders.find(|f| git::Repo::open(f).is_ok_and(|repo| holds(&repo, branch)));
            if worktree.is_none() {
                step = step.git(format!("switch {}", text::shell_word(branch)));
            }
        }
        commands.iter().fold(step, |step, command| match &worktree {
            Some(folder) => step.git_in(folder, *command),
            None => step.git_at_top(*command),
        })
    }

    /// How to keep a file out of history.
    fn removal_step(&self, change: &Change) -> git::Result<String> {
        let Some(commit) = change.commit else {
            return Ok(format!(
                "remove it: git rm --cached -- {}",
                quoted(&change.path)
            ));
        };
        let repo = &self.target.repo;
        let is_merge = |id: &ObjectId| {
            repo.commit(*id)
                .is_ok_and(|commit| commit.parents.len() > 1)
        };
        let keep_merges = if self
            .target
            .range()?
            .commits
            .iter()
            .chain([&commit])
            .any(is_merge)
        {
            " --rebase-merges"
        } else {
            ""
        };
        let start = match repo.commit(commit)?.parents.is_empty() {
            true => "--root".to_owned(),
            false => format!("{}^", git::short(commit)),
        };
        Ok(format!(
            "take it out of that commit: git rebase -i{keep_merges} {start}"
        ))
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

    /// What GitHub says beats what the policy declares.
    fn visibility(&self) -> Option<Visibility> {
        let reported = self.request.event().and_then(|event| event.visibility);
        reported.or(self.policy.repository.visibility)
    }

    /// Whether a change is part of the tip by its very origin.
    fn is_tip(&self, change: &Change) -> bool {
        change.commit.is_none() || change.commit == self.target.commit()
    }
}

/// A path as one word of a shell command.
fn quoted(path: &[u8]) -> String {
    text::shell_word(&String::from_utf8_lossy(path)).into_owned()
}
