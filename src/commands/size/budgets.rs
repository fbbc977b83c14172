//! Measures how much of each budget one commit uses, in the same way as the gate does at release.

use super::report::BudgetUse;
use crate::checks::kinds::budget::{Limit, Sum};
use crate::git::scan::{Graph, History};
use crate::git::{self, ObjectId, Totals};
use crate::model::limit::LimitKey;
use crate::policy::{Budget, Patterns};

/// `tree` is a scan of the commit's tree only, without its ancestors.
pub(super) fn measure(
    budget: &Budget,
    graph: &Graph,
    commit: ObjectId,
    tree: &History<'_>,
) -> git::Result<Vec<BudgetUse>> {
    let limits = Limit::all(budget, &[Sum::TreeSize, Sum::Files, Sum::History]);
    let limits_history = limits.iter().any(|limit| limit.sum == Sum::History);
    let history = limits_history.then(|| graph.history(&[commit]));
    let history = history.transpose()?.filter(|found| found.gaps().is_empty());
    let tree = Some(tree).filter(|tree| tree.gaps().is_empty());
    // These totals need no list of the files, so they work even for a tree of billions of them.
    let whole = tree
        .map(|tree| tree.checkout.with_links())
        .map(|(files, bytes)| Totals { files, bytes });
    let parts = tree.and_then(|tree| measure_parts(budget, tree));

    let (mut uses, mut limits) = (Vec::new(), limits.iter().peekable());
    for (part, (paths, set)) in budget.parts().enumerate() {
        let mut note = |limit, allowed, used| {
            let written = |paths: &Patterns| paths.written().into_iter().map(Into::into).collect();
            uses.push(BudgetUse {
                limit,
                paths: paths.map(written),
                used,
                allowed,
            });
        };
        let measured = parts.as_ref().map(|parts| parts[part]);
        let (file_limit, totals) = match paths {
            None => (Some(budget.general_file_limit()), whole),
            Some(_) => (set.max_file_size.as_ref(), measured.map(|part| part.totals)),
        };
        if let Some(limit) = file_limit {
            note(
                LimitKey::MaxFileSize,
                limit.value.0,
                measured.map(|part| part.largest),
            );
        }
        while let Some(limit) = limits.next_if(|limit| limit.part == part) {
            let used = match limit.sum {
                Sum::History => history.as_ref().and_then(|history| limit.used_in(history)),
                _ => totals.map(|totals| limit.used_of(totals)),
            };
            note(limit.key(), limit.allowed.value, used);
        }
    }
    Ok(uses)
}

#[derive(Clone, Copy, Default)]
struct PartUse {
    totals: Totals,
    /// The size of the largest file whose `max_file_size` comes from this part of the budget.
    largest: u64,
}

fn measure_parts(budget: &Budget, tree: &History<'_>) -> Option<Vec<PartUse>> {
    let mut parts = vec![PartUse::default(); budget.parts().count()];
    if budget.scopes.is_empty() {
        let sizes = tree.every_blob.iter().map(|b| tree.weight_of(*b).bytes);
        parts[0].largest = sizes.max().unwrap_or(0);
        return Some(parts);
    }
    let covering = |path: &[u8]| Vec::from_iter(budget.parts_at(path));
    tree.each_file(covering, |covering, bytes| {
        for (part, _) in covering {
            parts[*part].totals.add(Totals { files: 1, bytes });
        }
        let governing = covering
            .iter()
            .rfind(|(_, set)| set.max_file_size.is_some());
        let largest = &mut parts[governing.map_or(0, |(part, _)| *part)].largest;
        *largest = bytes.max(*largest);
    })?;
    Some(parts)
}
