//! Steps that take a file out of a branch. They leave it on disk, and rewrite only commits that
//! no remote is known to have.

use super::workplace::{Workplace, revision};
use super::{GitContext, Step};
use crate::git::{self, Change, IdSet, ObjectId};
use crate::support::text::{pathspec, shell_word};

/// The commits that only this clone has.
pub struct Unshared {
    pub commits: IdSet,
    /// Their parents that others have.
    pub boundary: Vec<ObjectId>,
    has_merges: bool,
    /// The commits of the target's range, shared or not.
    charged: IdSet,
}

/// Which versions of a file must go.
#[derive(Clone, Copy, PartialEq)]
pub enum Versions {
    All,
    OnlyThis,
}

impl GitContext<'_> {
    pub(super) fn unshared(&self) -> git::Result<&Unshared> {
        let target = self.target;
        let unshared = self.known.unshared.get_or_init(|| {
            let mut shared = target.commits_at_destination().to_vec();
            shared.extend(target.home.iter().flat_map(|home| home.commits()));
            shared.extend(target.base_commit().filter(|_| !target.is_base_branch()));
            shared.extend(target.commit().filter(|_| target.is_published));
            for (_, tip) in target.repo.refs_under("refs/remotes/")? {
                shared.extend(target.repo.store().local_commit(tip)?);
            }
            let range = target.repo.range(target.commit().as_slice(), &shared)?;
            let is_merge =
                |id: &ObjectId| target.repo.commit(*id).is_ok_and(|c| c.parents.len() > 1);
            let charged = &target.range()?.commits;
            Ok(Unshared {
                has_merges: range.commits.iter().chain(charged).any(is_merge),
                charged: charged.iter().copied().collect(),
                commits: range.commits.into_iter().collect(),
                boundary: range.boundary,
            })
        });
        unshared.as_ref().map_err(Clone::clone)
    }

    pub(super) fn untrack(&self, change: &Change) -> Step {
        if self.is_pending(change) {
            return self.keep_out(&change.path, true);
        }
        let commands = Step::default()
            .git_at_top(format!("rm --cached -- {}", pathspec(&change.path)))
            .git_at_top("commit -m 'Stop tracking a file'");
        let words = "remove it in a new commit, which leaves it readable in history: ";
        self.workplace().careful_step(words, commands)
    }

    pub(super) fn out_of_history(&self, change: &Change, versions: Versions) -> git::Result<Step> {
        if let Some(step) = self.instead_of_rewrite(change) {
            return Ok(step);
        }
        let target = self.target;
        let Some(tip) = target.commit() else {
            return Ok("leave this ref out: it names no commit that could be mended".into());
        };
        let Some(commit) = change.commit else {
            return Ok(self.untrack(change));
        };
        let parents = &target.repo.commit(commit)?.parents;
        let (path, unshared) = (pathspec(&change.path), self.unshared()?);
        let undo = match parents.first().filter(|_| change.previous.is_some()) {
            Some(parent) => format!("reset -q {} -- {path}", revision(*parent)),
            None => format!("rm -q --cached --ignore-unmatch -- {path}"),
        };
        let is_unshared = unshared.commits.contains(&commit);
        let is_checked_out = matches!(self.workplace(), Workplace::Here | Workplace::Worktree(_));
        let words = "take it out of that commit: ";
        if is_unshared && is_checked_out && commit == tip && self.pushed_tag().is_none() {
            let amend = "commit --amend --no-edit --allow-empty";
            let commands = Step::default().git_at_top(undo).git_at_top(amend);
            return Ok(self.workplace().step(words, commands));
        }

        // Unlike a rebase, this meets no conflict, and checks out nothing over an ignored file.
        let is_wholly_new =
            change.previous.is_none() && self.before_range(&change.path)?.is_empty();
        let filter = match versions == Versions::All && is_wholly_new {
            true => format!("git {undo}"),
            false => format!(
                "! git ls-files -s -- {path} | grep -q {} || git {undo}",
                revision(change.id)
            ),
        };
        let mut kept = parents.clone();
        if unshared.has_merges && (is_unshared || unshared.charged.contains(&commit)) {
            // What was merged in is someone else's.
            let boundary = if is_unshared {
                &unshared.boundary
            } else {
                &target.range()?.boundary
            };
            kept.extend(boundary.iter().filter(|id| !parents.contains(id)));
        }
        let rewrite = |flags: &str, name: &str| {
            let revisions = match &kept[..] {
                [] => name.to_owned(),
                [only] => format!("{}..{name}", revision(*only)),
                all => format!(
                    "{name} --not {}",
                    Vec::from_iter(all.iter().copied().map(revision)).join(" ")
                ),
            };
            let filter = shell_word(&filter);
            Step::default()
                .variable("FILTER_BRANCH_SQUELCH_WARNING=1")
                .git_at_top(format!(
                    "filter-branch -f {flags}--index-filter {filter} -- {revisions}"
                ))
        };
        let on_copy = |words: &str, name: &str| {
            Step::say(words)
                .git(format!("branch {name} {}", revision(tip)))
                .append(rewrite("", name))
                .then(format!("; then use {name} in place of {}", git::short(tip)))
        };
        if !is_unshared
            && let Workplace::NewBranch(name, _) = Workplace::new_branch(&target.repo, tip)
        {
            return Ok(on_copy(
                "others may have that commit, so take it out of a copy: ",
                &name,
            ));
        }
        if let Some(tag) = self.pushed_tag() {
            return Ok(Step::say(words).append(rewrite("--tag-name-filter cat ", &shell_word(tag))));
        }
        let mut commands = rewrite("", &self.branch_as_revision()?);
        if is_checked_out && self.at_tip(&change.path)?.is_some() {
            let restore = format!("restore --source={} -- {path}", revision(tip));
            commands = commands.git_at_top(restore);
        }
        Ok(match self.workplace() {
            Workplace::NewBranch(name, _) => on_copy(words, name),
            Workplace::Branch(_) => Step::say(words).append(commands),
            workplace => workplace.step(words, commands),
        })
    }

    /// The full name of the local tag that is being pushed.
    fn pushed_tag(&self) -> Option<&str> {
        let name = &self.target.update.as_ref()?.local_name;
        name.starts_with("refs/tags/").then_some(name)
    }

    fn branch_as_revision(&self) -> git::Result<String> {
        let target = self.target;
        let Some(branch) = target.local_branch() else {
            return Ok("HEAD".to_owned());
        };
        // git takes a tag before a branch of the same name.
        Ok(
            match target.repo.find_ref(&format!("refs/tags/{branch}"))? {
                Some(_) => shell_word(&format!("refs/heads/{branch}")).into_owned(),
                None => shell_word(branch).into_owned(),
            },
        )
    }
}
