//! The rule that a path which `.gitattributes` gives to Git LFS holds a pointer.

use std::collections::HashSet;

use super::{files_to_judge, scans_whole_tree};
use crate::checks::workplace::{Workplace, revision};
use crate::checks::{Answer, Draft, GitContext, Offenders, Removal, Step};
use crate::git::{self, Attributes, BString, Change, IdSet, LfsPointer, ObjectId};
use crate::model::codes::Code;
use crate::model::vocabulary::Effect;
use crate::support::text::{self, pathspec, shell_word};

/// Sets up the filter and leaves the hooks alone.
const INSTALL: &str = "lfs install --skip-repo";

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let store = context.target.repo.store();
    let offenders = Offenders::new(context)?;
    let removal = Removal::new(context, &offenders);
    let mut rules = Rules {
        context,
        filters: Attributes::named("filter", store),
        earlier: None,
    };
    let mut reported = HashSet::new();
    let changes = &files_to_judge(context)?.list;
    for change in changes {
        if !rules.cover(change)? {
            continue;
        }
        let pointer = LfsPointer::read(store, change.id);
        if matches!(pointer, Ok(Some(_))) || reported.contains(&change.path) {
            continue;
        }
        // A moved file brings no content, so it matters only where it stays under a rule new to it.
        let is_moved = context.is_reused(change);
        if is_moved
            && (!offenders.is_at_tip(change)? || rules.earlier()?.blobs.contains(&change.id))
        {
            continue;
        }
        pointer?;
        reported.insert(&change.path);
        let size = text::bytes(store.size(change.id)?);
        let draft = match is_moved {
            true => newly_covered(change, &size, &removal),
            false => Draft::new(
                Code::LfsPointerMissing,
                format!(
                    "{} belongs to Git LFS, but its {size} of content was committed",
                    change.path
                ),
                conversion(context, change, &removal)?,
            ),
        };
        answer.add(offenders.place(draft, change, answer)?);
    }
    if scans_whole_tree(context) || !rules.may_have_changed(changes)? {
        return Ok(());
    }
    let changed: HashSet<_> = changes
        .iter()
        .map(|change| (&change.path, change.id))
        .collect();
    let is_moved = |file: &Change| changed.contains(&(&file.path, file.id));
    for file in &context.target.whole_tree()?.list {
        if !rules.cover(file)? || reported.contains(&file.path) {
            continue;
        }
        let earlier = rules.earlier()?;
        let was_covered = earlier.files.contains(&(file.path.clone(), file.id))
            || is_moved(file) && earlier.blobs.contains(&file.id);
        if !was_covered && LfsPointer::read(store, file.id)?.is_none() {
            let size = text::bytes(store.size(file.id)?);
            answer.add(newly_covered(file, &size, &removal).path(file.path.clone()));
        }
    }
    Ok(())
}

struct Rules<'a> {
    context: &'a GitContext<'a>,
    filters: Attributes<'a>,
    earlier: Option<Covered>,
}

/// What was under a rule before the range.
#[derive(Default)]
struct Covered {
    files: HashSet<(BString, ObjectId)>,
    blobs: IdSet,
}

impl Rules<'_> {
    fn cover(&mut self, file: &Change) -> git::Result<bool> {
        // Git LFS stores an empty file as it is.
        Ok(file.kind.is_regular_file()
            && !file.id.is_empty_blob()
            && self
                .filters
                .value(file)?
                .is_some_and(|filter| filter == "lfs"))
    }

    /// This reads whole trees: ask only to confirm an offender.
    fn earlier(&mut self) -> git::Result<&Covered> {
        if self.earlier.is_none() {
            let target = self.context.target;
            let mut trees = target.starting_trees()?;
            if let Some(base) = target.base_commit().filter(|_| !target.is_base_branch()) {
                trees.push(target.repo.tree_of(base)?);
            }
            let mut covered = Covered::default();
            for tree in trees.into_iter().collect::<IdSet>() {
                for file in target.repo.store().changes(tree, &[])?.list {
                    if self.cover(&file)? {
                        covered.blobs.insert(file.id);
                        covered.files.insert((file.path, file.id));
                    }
                }
            }
            self.earlier = Some(covered);
        }
        Ok(self.earlier.get_or_insert_default())
    }

    /// Whether the range writes or deletes a `.gitattributes` where filters are in use.
    fn may_have_changed(&mut self, changes: &[Change]) -> git::Result<bool> {
        let target = self.context.target;
        let mut deleted = Vec::new();
        if let Some(tip) = target.tree()? {
            for start in target.starting_trees()? {
                let files = target.repo.store().changes(start, &[tip])?.list.into_iter();
                deleted
                    .extend(files.filter(|file| file.previous.is_none() && file.is_attributes()));
            }
        }
        for file in changes
            .iter()
            .filter(|file| file.is_attributes())
            .chain(&deleted)
        {
            if self.filters.may_be_set_near(file)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn newly_covered(file: &Change, size: &str, removal: &Removal<'_>) -> Draft {
    let message = format!(
        "{} now falls under a Git LFS rule, but is stored as {size} of content",
        file.path
    );
    Draft::new(
        Code::LfsPointerMissing,
        message,
        in_new_commit(file, removal),
    )
    .detail("Clones that use Git LFS will show it as changed.")
    .at_most(Effect::Warn)
}

fn in_new_commit(file: &Change, removal: &Removal<'_>) -> Step {
    let path = pathspec(&file.path);
    let commands = Step::default()
        .git(INSTALL)
        .git_at_top(format!("add --renormalize -- {path}"))
        .git_at_top(format!("commit -m 'Move a file to Git LFS' -- {path}"));
    removal
        .workplace()
        .careful_step("convert it in a new commit: ", commands)
}

fn conversion(
    context: &GitContext<'_>,
    change: &Change,
    removal: &Removal<'_>,
) -> git::Result<Step> {
    let target = context.target;
    let (Some(commit), Some(tip)) = (change.commit, target.commit()) else {
        return Ok(in_new_commit(change, removal));
    };
    let unshared = removal.unshared()?;
    let copy = || Workplace::new_branch(&target.repo, tip);
    if !unshared.commits.contains(&commit) {
        // A migration moves every local ref to a commit that it rewrites, so a copy cannot shield one.
        let Some(fork) = target.fork_point()?.filter(|_| !target.is_base_branch()) else {
            return Ok(in_new_commit(change, removal));
        };
        let commands = Step::default()
            .git("stash")
            .git(INSTALL)
            .git_at_top(format!("reset --soft {}", revision(fork)))
            .git_at_top("add --renormalize .")
            .git_at_top("commit --allow-empty -m 'Redo the work with Git LFS'");
        let words = "others may have that commit, so stash your changes and redo the work as one commit on a copy: ";
        return Ok(copy().careful_step(words, commands));
    }
    // A migration does not move a detached HEAD.
    let detached = target.local_branch().is_none().then(copy);
    let workplace = detached.as_ref().unwrap_or_else(|| removal.workplace());
    let branch = match workplace {
        Workplace::NewBranch(name, _) => name,
        _ => target.local_branch().unwrap_or_default(),
    };
    let mut migrate = format!(
        "lfs migrate import --fixup --yes --include-ref={}",
        shell_word(&format!("refs/heads/{branch}"))
    );
    for shared in &unshared.boundary {
        migrate += &format!(" --exclude-ref={}", revision(*shared));
    }
    // With the filter on, the file itself looks changed, so the migration needs --yes. That
    // discards uncommitted work, which is why it is stashed first.
    let commands = Step::default()
        .git("stash")
        .git(INSTALL)
        .git_at_top(migrate)
        .git_at_top("lfs checkout");
    Ok(workplace.careful_step(
        "stash your changes and convert the unpushed commits: ",
        commands,
    ))
}
