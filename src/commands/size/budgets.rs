//! How much of each budget one commit uses, measured as the gate does at release.

use super::report::BudgetUse;
use crate::git::scan::{Graph, History};
use crate::git::{self, ObjectId};
use crate::policy::{Budget, Patterns};

/// `tree` is the history of the commit's tree alone.
pub(super) fn measure(
    budget: &Budget,
    graph: &Graph,
    commit: ObjectId,
    tree: &History<'_>,
) -> git::Result<Vec<BudgetUse>> {
    let limits_history = budget
        .parts()
        .any(|(_, set)| set.max_history_size.is_some());
    let history = limits_history.then(|| graph.history(&[commit]));
    let history = history.transpose()?.filter(|found| found.gaps().is_empty());
    let tree = Some(tree).filter(|tree| tree.gaps().is_empty());

    let mut uses = Vec::new();
    for (paths, set) in budget.parts() {
        let mut note = |limit, allowed, used| {
            let written = |paths: &Patterns| paths.written().into_iter().map(Into::into).collect();
            uses.push(BudgetUse {
                limit,
                paths: paths.map(written),
                used,
                allowed,
            });
        };
        let file_limit = match paths {
            None => Some(budget.general_file_limit()),
            Some(_) => set.max_file_size.as_ref(),
        };
        if let Some(limit) = file_limit {
            let governs = |path: &[u8]| std::ptr::eq(budget.file_limit(path), limit);
            let largest = tree.and_then(|tree| match budget.scopes.is_empty() {
                true => Some(largest_blob(tree)),
                false => tally(tree, governs).map(|tally| tally.largest),
            });
            note("max_file_size", limit.value.0, largest);
        }
        if set.max_tree_size.is_some() || set.max_files.is_some() {
            let sums = tree.and_then(|tree| match paths {
                None => Some(whole(tree)),
                Some(paths) => tally(tree, |path| paths.matches(path)),
            });
            if let Some(limit) = &set.max_tree_size {
                note("max_tree_size", limit.value.0, sums.map(|sums| sums.bytes));
            }
            if let Some(limit) = &set.max_files {
                note("max_files", limit.value, sums.map(|sums| sums.files));
            }
        }
        if let Some(limit) = &set.max_history_size {
            let used = history.as_ref().and_then(|history| match paths {
                None => Some(history.blobs.bytes),
                Some(paths) => history.bytes_at(|path| paths.matches(path)),
            });
            note("max_history_size", limit.value.0, used);
        }
    }
    Ok(uses)
}

#[derive(Clone, Copy, Default)]
struct Tally {
    files: u64,
    bytes: u64,
    largest: u64,
}

fn largest_blob(tree: &History<'_>) -> u64 {
    let sizes = tree.every_blob.iter().map(|b| tree.weight_of(*b).bytes);
    sizes.max().unwrap_or(0)
}

/// Needs no listing, so it holds for a tree of billions of files too.
fn whole(tree: &History<'_>) -> Tally {
    let (files, bytes) = tree.checkout.with_links();
    Tally {
        files,
        bytes,
        largest: largest_blob(tree),
    }
}

fn tally(tree: &History<'_>, covers: impl Fn(&[u8]) -> bool) -> Option<Tally> {
    let mut tally = Tally::default();
    tree.each_file(covers, |is_covered, bytes| {
        if *is_covered {
            tally.files += 1;
            tally.bytes = tally.bytes.saturating_add(bytes);
            tally.largest = tally.largest.max(bytes);
        }
    })?;
    Some(tally)
}
