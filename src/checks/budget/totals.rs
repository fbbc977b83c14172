//! The rules for sums: the size of the tree, its number of files, and the growth of a range.

use super::scans_whole_tree;
use crate::checks::{Answer, Draft, GitContext};
use crate::git::{self, Change, IdSet, ObjectId, Totals};
use crate::model::codes::Code;
use crate::model::vocabulary::{Effect, Stage};
use crate::policy::{Located, Patterns, Size};
use crate::support::text;

/// One limit on a sum, for the whole tree or for a scope.
struct Limit<'a> {
    code: Code,
    key: &'static str,
    paths: Option<&'a Patterns>,
    allowed: Located<u64>,
}

impl<'a> Limit<'a> {
    fn of_bytes(
        code: Code,
        key: &'static str,
        paths: Option<&'a Patterns>,
        size: &Located<Size>,
    ) -> Self {
        let allowed = Located {
            value: size.value.0,
            line: size.line,
        };
        Self {
            code,
            key,
            paths,
            allowed,
        }
    }

    fn counts_bytes(&self) -> bool {
        self.code != Code::TooManyFiles
    }

    fn covers(&self, change: &Change) -> bool {
        change.kind.is_blob() && self.paths.is_none_or(|paths| paths.matches(&change.path))
    }

    fn weigh<'c>(
        &self,
        context: &GitContext<'_>,
        files: impl IntoIterator<Item = &'c Change>,
    ) -> git::Result<u64> {
        let ids: Vec<_> = files
            .into_iter()
            .filter(|c| self.covers(c))
            .map(|c| c.id)
            .collect();
        if !self.counts_bytes() {
            return Ok(ids.len() as u64);
        }
        let mut sizes = context.target.repo.store().sizes(&ids).into_iter();
        sizes.try_fold(0_u64, |sum, size| Ok(sum.saturating_add(size?)))
    }

    fn note_use(&self, used: u64, answer: &mut Answer) {
        super::note_use(answer, self.key, self.paths, used, self.allowed.value);
    }

    fn exceeded<'c>(
        &self,
        context: &GitContext<'_>,
        used: u64,
        files: impl FnOnce() -> git::Result<Vec<&'c Change>>,
    ) -> git::Result<Draft> {
        let allowed = self.allowed.value;
        let (shown, limit) = match self.counts_bytes() {
            true => text::bytes_over(used, allowed),
            false => (text::count(used, "file"), allowed.to_string()),
        };
        let part = self
            .paths
            .map(|paths| format!(" under {}", paths.written().join(", ")));
        let (subject, next) = match self.code {
            Code::GrowthTooLarge => (
                "the range adds",
                "drop or squash the commits that add the most",
            ),
            _ => ("the tree holds", "remove what is no longer needed"),
        };
        let source = context.policy.place_of(&self.allowed);
        let message = format!(
            "{subject} {shown}{}; the limit is {limit} ({source})",
            part.unwrap_or_default()
        );
        let next = format!("{next}, or raise {} in a change of its own", self.key);
        let mut draft = Draft::new(self.code, message, next)
            .evidence("value", used)
            .evidence("limit", allowed);

        // An exception with paths takes those files out of the sum.
        let exceptions = context.policy.exceptions.iter().enumerate();
        let exceptions: Vec<_> = exceptions
            .filter(|(_, e)| {
                e.code == self.code && e.paths.is_some() && !e.has_expired(context.request.now)
            })
            .collect();
        if !exceptions.is_empty() {
            let excuse = |file: &Change| {
                exceptions
                    .iter()
                    .find(|(_, e)| e.is_for(self.code, Some(&file.path)))
            };
            let excused: Vec<_> = files()?
                .into_iter()
                .filter(|file| excuse(file).is_some())
                .collect();
            if used.saturating_sub(self.weigh(context, excused.iter().copied())?) <= allowed {
                draft.excused_by = excused
                    .iter()
                    .find_map(|file| excuse(file))
                    .map(|(index, _)| *index);
            }
        }
        Ok(draft)
    }
}

pub fn check_tree(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let Some(tree) = context.target.tree()? else {
        return Ok(());
    };
    let mut limits = Vec::new();
    for (paths, set) in context.policy.budget.parts() {
        let size = set.max_tree_size.as_ref();
        limits.extend(
            size.map(|size| Limit::of_bytes(Code::TreeTooLarge, "max_tree_size", paths, size)),
        );
        limits.extend(set.max_files.clone().map(|allowed| Limit {
            code: Code::TooManyFiles,
            key: "max_files",
            paths,
            allowed,
        }));
    }
    let mut whole = WholeTree {
        tree,
        measured: None,
    };
    for limit in &limits {
        match check_one_total(context, limit, &mut whole, answer) {
            Err(error @ git::Error::NotFetched(_)) if context.target.stage == Stage::Push => {
                let draft = Draft::of_git_error(&error).at_most(Effect::Warn);
                answer.add(draft.detail(format!("So {} could not be checked.", limit.key)));
            }
            Err(error) => answer.add_once(Draft::of_git_error(&error)),
            Ok(()) => {}
        }
    }
    Ok(())
}

/// The totals of the tip, measured at most once for both of its limits.
struct WholeTree {
    tree: ObjectId,
    measured: Option<Totals>,
}

impl WholeTree {
    fn used(
        &mut self,
        context: &GitContext<'_>,
        limit: &Limit<'_>,
        answer: &mut Answer,
    ) -> git::Result<u64> {
        let store = context.target.repo.store();
        let totals = match self.measured {
            Some(totals) => totals,
            None => *self
                .measured
                .insert(store.totals(self.tree, limit.counts_bytes())?),
        };
        answer.fact("files", totals.files);
        if limit.counts_bytes() {
            answer.fact("tree_bytes", totals.bytes);
        }
        Ok(if limit.counts_bytes() {
            totals.bytes
        } else {
            totals.files
        })
    }
}

fn check_one_total(
    context: &GitContext<'_>,
    limit: &Limit<'_>,
    whole: &mut WholeTree,
    answer: &mut Answer,
) -> git::Result<()> {
    let is_brief = !context.request.measures_all;
    if is_brief && !grows(context, limit, whole.tree)? {
        return Ok(());
    }
    let files = || Ok(context.target.whole_tree()?.list.iter().collect());
    let used = match limit.paths {
        None => whole.used(context, limit, answer)?,
        Some(_) => limit.weigh(context, files()?)?,
    };
    limit.note_use(used, answer);
    if used > limit.allowed.value {
        let draft = limit.exceeded(context, used, files)?;
        answer.add(match is_brief || grows(context, limit, whole.tree)? {
            true => draft,
            false => exceeded_by_merge(context, limit)?.unwrap_or_else(|| {
                let draft = draft.at_most(Effect::Note);
                draft.detail("This change does not add to it.")
            }),
        });
    } else if let Some(draft) = exceeded_by_merge(context, limit)? {
        answer.add(draft);
    }
    Ok(())
}

/// The finding for a merge that is over the limit, and weighs more than the base alone.
fn exceeded_by_merge(context: &GitContext<'_>, limit: &Limit<'_>) -> git::Result<Option<Draft>> {
    let Some(merged) = context.target.merged()? else {
        return Ok(None);
    };
    if !outweighs(context, limit, merged.tree, merged.base_tree)? {
        return Ok(None);
    }
    let store = context.target.repo.store();
    let files = || store.changes(merged.tree, &[]).map(|changes| changes.list);
    let used = match (limit.paths, limit.counts_bytes()) {
        (Some(_), _) => limit.weigh(context, &files()?)?,
        (None, true) => store.totals(merged.tree, true)?.bytes,
        (None, false) => store.totals(merged.tree, false)?.files,
    };
    if used <= limit.allowed.value {
        return Ok(None);
    }
    let files = files()?;
    let mut draft = limit.exceeded(context, used, || Ok(files.iter().collect()))?;
    draft.message = format!("once merged into {}, {}", merged.base_label, draft.message);
    Ok(Some(draft))
}

fn outweighs(
    context: &GitContext<'_>,
    limit: &Limit<'_>,
    tree: ObjectId,
    other: ObjectId,
) -> git::Result<bool> {
    let store = context.target.repo.store();
    let (gained, lost) = (
        store.changes(tree, &[other])?,
        store.changes(other, &[tree])?,
    );
    Ok(gained.is_abridged
        || limit.weigh(context, &gained.list)? > limit.weigh(context, &lost.list)?)
}

/// Whether the tip weighs more than where it left the base, and than the ref that it replaces.
fn grows(context: &GitContext<'_>, limit: &Limit<'_>, tip: ObjectId) -> git::Result<bool> {
    let target = context.target;
    if scans_whole_tree(context) {
        return Ok(true);
    }
    if target.range()?.commits.is_empty() {
        return Ok(false);
    }
    let mut earlier = Vec::from_iter(
        target
            .previous_tip()?
            .into_iter()
            .chain(target.fork_point()?),
    );
    if earlier.is_empty() {
        earlier.clone_from(&target.range()?.boundary);
    }
    earlier.dedup();
    for commit in earlier {
        if !outweighs(context, limit, tip, target.repo.tree_of(commit)?)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn check_growth(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let limits = context.policy.budget.parts().filter_map(|(paths, set)| {
        Some(Limit::of_bytes(
            Code::GrowthTooLarge,
            "max_growth",
            paths,
            set.max_growth.as_ref()?,
        ))
    });
    for limit in limits.filter(|_| target.base.is_some() && !scans_whole_tree(context)) {
        let mut seen = IdSet::default();
        let changes = context.changes(super::scope(context))?.iter();
        let mut new: Vec<_> = changes
            .filter(|c| limit.covers(c) && seen.insert(c.id))
            .collect();
        // Telling new blobs from moved ones reads whole trees.
        let surely_fits = limit
            .weigh(context, new.iter().copied())
            .is_ok_and(|most| most <= limit.allowed.value);
        if surely_fits && !context.request.measures_all
            || target.is_unrelated() && target.range()?.boundary.is_empty()
        {
            continue;
        }
        let known = target.known_blobs()?;
        new.retain(|change| !known.contains(&change.id));
        let used = limit.weigh(context, new.iter().copied())?;
        if limit.paths.is_none() {
            answer.fact("new_blobs", new.len());
            answer.fact("growth_bytes", used);
        }
        limit.note_use(used, answer);
        if used > limit.allowed.value {
            let draft = limit.exceeded(context, used, || Ok(new.clone()))?;
            answer.add(with_largest(context, draft, &new)?);
        }
    }
    Ok(())
}

fn with_largest(context: &GitContext<'_>, draft: Draft, new: &[&Change]) -> git::Result<Draft> {
    let store = context.target.repo.store();
    let sized = new
        .iter()
        .filter_map(|change| Some((store.size(change.id).ok()?, change)));
    let Some((
        size,
        change @ Change {
            commit: Some(commit),
            ..
        },
    )) = sized.max_by_key(|(size, _)| *size)
    else {
        return Ok(draft);
    };
    let (path, origin) = (
        text::plain(&change.path.to_string()),
        context.describe(*commit)?,
    );
    Ok(draft.commit(*commit).detail(format!(
        "The largest is {path}, {}, in {origin}.",
        text::bytes(size)
    )))
}
