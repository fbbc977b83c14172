//! Steps that take a file out of a branch. They leave it on disk, and rewrite only commits that
//! no remote is known to have.

use super::offenders::Crowd;
use super::workplace::Workplace;
use super::{GitContext, Step};
use crate::git::status::Status;
use crate::git::{self, Change, IdSet, ObjectId, Repo};
use crate::revision::short_name;
use crate::support::text::{pathspec, shell_word};

const NO_COMMIT: &str = "leave this ref out: it names no commit that could be mended";

/// The commits that only this clone has.
pub struct Unshared {
    pub commits: IdSet,
    /// Their parents that others have.
    pub boundary: Vec<ObjectId>,
    has_merges: bool,
    /// The commits of the target's range, shared or not.
    charged: IdSet,
    /// Where the commands will run.
    uncommitted: Status,
}

/// Which versions of a file must go.
#[derive(Clone, Copy, PartialEq)]
pub enum Versions {
    All,
    OnlyThis,
}

/// What a rewrite does, as arguments and shell text.
struct Rewrite {
    /// The oldest commit to change.
    commit: ObjectId,
    /// For git, if that commit is the tip.
    undo: String,
    /// For the index of each commit.
    filter: String,
    /// The pathspecs to put back on disk afterwards, if any.
    restored: String,
}

impl GitContext<'_> {
    pub(super) fn unshared(&self) -> git::Result<&Unshared> {
        let target = self.target;
        let unshared = self.known.unshared.get_or_init(|| {
            let mut shared = target.commits_at_destination().to_vec();
            shared.extend(target.home.iter().flat_map(|home| home.commits()));
            shared.extend(target.base_commit().filter(|_| !target.is_base_branch()));
            shared.extend(target.commit().filter(|_| target.is_published));
            for tip in target.repo.tips_under("refs/remotes/")? {
                shared.extend(target.repo.store().local_commit(tip)?);
            }
            let range = target.repo.range(target.commit().as_slice(), &shared)?;
            let is_merge = |id: &ObjectId| target.repo.is_merge(*id);
            let charged = &target.range()?.commits;
            Ok(Unshared {
                has_merges: range.commits.iter().chain(charged).any(is_merge),
                charged: charged.iter().copied().collect(),
                commits: range.commits.into_iter().collect(),
                boundary: range.boundary,
                uncommitted: self.uncommitted().unwrap_or_default(),
            })
        });
        unshared.as_ref().map_err(Clone::clone)
    }

    fn uncommitted(&self) -> Option<Status> {
        let of = |repo: &Repo| repo.plain_changes(repo.find_ref("HEAD").ok()??).ok();
        match self.workplace() {
            Workplace::Worktree(folder) => of(&Repo::open(folder).ok()?),
            _ => of(&self.target.repo),
        }
    }

    pub(super) fn untrack(&self, change: &Change) -> Step {
        if self.is_pending(change) {
            return self.keep_out(&change.path, true);
        }
        self.untracking("it", "a file", &format!("-- {}", pathspec(&change.path)))
    }

    pub(super) fn untrack_all(&self, crowd: &Crowd<'_>) -> git::Result<Step> {
        let paths = self.pathspecs(crowd)?.at_tip;
        if crowd.changes.iter().all(|change| self.is_pending(change)) {
            let words = "unstage them, and have git ignore what is to stay out: ";
            return Ok(Step::say(words).git_at_top(format!("reset -q -- {paths}")));
        }
        Ok(self.untracking("them", "files", &format!("-q -r -- {paths}")))
    }

    fn untracking(&self, it: &str, what: &str, arguments: &str) -> Step {
        let commands = Step::default()
            .git_at_top(format!("rm --cached {arguments}"))
            .git_at_top(format!("commit -m 'Stop tracking {what}'"));
        let words = format!("remove {it} in a new commit, which leaves {it} readable in history: ");
        self.workplace().careful_step(&words, commands)
    }

    pub(super) fn out_of_history(&self, change: &Change, versions: Versions) -> git::Result<Step> {
        if let Some(step) = self.instead_of_rewrite(change) {
            return Ok(step);
        }
        let Some(tip) = self.target.commit() else {
            return Ok(NO_COMMIT.into());
        };
        let Some(commit) = change.commit else {
            return Ok(self.untrack(change));
        };
        let parents = &self.target.repo.commit(commit)?.parents;
        let path = pathspec(&change.path);
        let undo = match parents.first().filter(|_| change.previous.is_some()) {
            Some(parent) => format!("reset -q {} -- {path}", git::long_id(*parent)),
            None => format!("rm -q --cached --ignore-unmatch -- {path}"),
        };
        let is_wholly_new =
            change.previous.is_none() && self.before_range(&change.path)?.is_empty();
        let filter = match versions == Versions::All && is_wholly_new {
            true => format!("git {undo}"),
            false => format!(
                "! git ls-files -s -- {path} | grep -q {} || git {undo}",
                git::long_id(change.id)
            ),
        };
        let restored = self.at_tip(&change.path)?.map(|_| path).unwrap_or_default();
        self.rewrite(
            tip,
            Rewrite {
                commit,
                undo,
                filter,
                restored,
            },
        )
    }

    /// Takes every version that the range brings of a crowd's files out of it.
    pub(super) fn all_out_of_history(&self, crowd: &Crowd<'_>) -> git::Result<Step> {
        let Some(tip) = self.target.commit() else {
            return Ok(NO_COMMIT.into());
        };
        let first = crowd.changes[0];
        let is_pending = self.is_pending(first);
        if let Some(step) = self.instead_of_rewrite(first).filter(|_| !is_pending) {
            return Ok(step);
        }
        let Some(commit) = first.commit.filter(|_| !is_pending) else {
            return self.untrack_all(crowd);
        };
        let paths = self.pathspecs(crowd)?;
        let parents = &self.target.repo.commit(commit)?.parents;
        let has_edits = crowd.changes.iter().any(|change| change.previous.is_some());
        let undo = match parents.first().filter(|_| has_edits) {
            Some(parent) => format!("reset -q {} -- {}", git::long_id(*parent), paths.all),
            None => format!("rm -q -r --cached --ignore-unmatch -- {}", paths.all),
        };
        let (filter, restored) = (format!("git {undo}"), paths.at_tip);
        self.rewrite(
            tip,
            Rewrite {
                commit,
                undo,
                filter,
                restored,
            },
        )
    }

    /// Unlike a rebase, this meets no conflict, and checks out nothing over an ignored file.
    fn rewrite(&self, tip: ObjectId, mend: Rewrite) -> git::Result<Step> {
        let Rewrite {
            commit,
            undo,
            filter,
            restored,
        } = mend;
        let (target, unshared) = (self.target, self.unshared()?);
        let tip = self.last_real_commit(tip)?;
        let parents = &target.repo.commit(commit)?.parents;
        let is_unshared = unshared.commits.contains(&commit);
        let is_checked_out = matches!(self.workplace(), Workplace::Here | Workplace::Worktree(_));
        let words = "take it out of that commit: ";
        // An amend would take in whatever is staged.
        let can_amend = is_checked_out && unshared.uncommitted.staged.is_empty();
        if is_unshared && can_amend && commit == tip && self.pushed_tag().is_none() {
            let amend = "commit --amend --no-edit --allow-empty";
            let commands = Step::default().git_at_top(undo).git_at_top(amend);
            return Ok(self.workplace().step(words, commands));
        }
        let first = match unshared.uncommitted.paths().is_empty() {
            true => "",
            false => "first commit or stash your uncommitted changes; then ",
        };
        let words = &format!("{first}{words}");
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
                [only] => format!("{}..{name}", git::long_id(*only)),
                all => format!(
                    "{name} --not {}",
                    Vec::from_iter(all.iter().copied().map(git::long_id)).join(" ")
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
                .git(format!("branch {name} {}", git::long_id(tip)))
                .append(rewrite("", name))
                .then(match target.is_received {
                    true => format!("; then push {name} to {}", short_name(&target.reference)),
                    false => format!("; then use {name} in place of {}", git::short(tip)),
                })
        };
        if !is_unshared
            && let Workplace::NewBranch(name, _) = Workplace::new_branch(&target.repo, tip)
        {
            return Ok(on_copy(
                &format!("{first}take it out of a copy, as others may have that commit: "),
                &name,
            ));
        }
        if let Some(tag) = self.pushed_tag() {
            return Ok(Step::say(words).append(rewrite("--tag-name-filter cat ", &shell_word(tag))));
        }
        let mut commands = rewrite("", &self.branch_as_revision()?);
        if is_checked_out && !restored.is_empty() {
            let restore = format!("restore --source={} -- {restored}", git::long_id(tip));
            commands = commands.git_at_top(restore);
        }
        Ok(match self.workplace() {
            Workplace::NewBranch(name, _) => on_copy(words, name),
            Workplace::Branch(_) => (Step::say(words).append(commands)).then(format!(
                "; {} still has what this takes out",
                git::short(tip)
            )),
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
