//! Works out which commits of a ref have to be replaced, and the parents of the one commit that
//! takes their place.

use super::rewrite::FixedRef;
use crate::git::{self, IdMap, IdSet, ObjectId, Repo};
use crate::revision::Target;

pub struct Join {
    /// The commits that brought an offending file, and their descendants. Parents come first.
    pub commits: Vec<ObjectId>,
    pub parents: Vec<Parent>,
}

#[derive(Clone, PartialEq)]
pub struct Parent {
    /// The commit as it is before the plan runs.
    pub old: ObjectId,
    /// If the plan has replaced that commit by now, a shell word for its replacement.
    pub replacement: Option<String>,
}

impl Parent {
    pub fn revision(&self) -> String {
        (self.replacement.clone()).unwrap_or_else(|| git::long_id(self.old))
    }
}

impl Join {
    /// `earlier` are the refs that the plan has fixed so far. A ref that is stacked on one of them
    /// stays stacked on it. `None` when no commit has to be replaced.
    pub fn of(
        target: &Target,
        tip: ObjectId,
        tainted: &IdSet,
        earlier: &[&FixedRef<'_>],
    ) -> git::Result<Option<Self>> {
        let repo = &target.repo;
        let mut replaced = IdMap::default();
        for fixed in earlier {
            let parent = Parent {
                old: fixed.old_tip,
                replacement: fixed.revision.clone(),
            };
            let commits = fixed.join.iter().flat_map(|join| &join.commits);
            replaced.extend(commits.map(|id| (*id, parent.clone())));
        }
        let mut roots = tainted.clone();
        roots.extend(replaced.keys());
        let mut commits = descendants(repo, &candidates(target, tainted)?, &roots)?;
        // An agent's uncommitted work is checked as one more commit, which no command can name.
        commits.retain(|id| !replaced.contains_key(id) && !repo.store().is_in_memory(*id));
        if commits.is_empty() {
            return Ok(None);
        }
        let members = IdSet::from_iter(commits.iter().copied());
        let outside = |id: ObjectId| {
            replaced.get(&id).cloned().unwrap_or(Parent {
                old: id,
                replacement: None,
            })
        };
        let mut first = Some(tip);
        while let Some(id) = first.filter(|id| members.contains(id)) {
            first = repo.history().commit(id)?.parents.first().copied();
        }
        let mut parents = Vec::from_iter(first.map(outside));
        let keeps_first = parents.len();
        for id in commits.iter().rev() {
            for parent in &repo.history().commit(*id)?.parents {
                let parent = (!members.contains(parent)).then(|| outside(*parent));
                parents.extend(parent.filter(|parent| !parents.contains(parent)));
            }
        }
        // The first parent stays even if another contains it, so that a merge is still a merge.
        let mut behind = Vec::new();
        for parent in &parents {
            behind.extend(&repo.history().commit(parent.old)?.parents);
        }
        let ids = Vec::from_iter(parents.iter().map(|parent| parent.old));
        let newest = repo.history().reachable_only_from(&ids, &behind)?;
        let merged = parents.split_off(keeps_first).into_iter();
        parents.extend(merged.filter(|parent| newest.contains(&parent.old)));
        Ok(Some(Self { commits, parents }))
    }

    /// The oldest commit, if amending it gives the joined commit the right parents.
    pub fn commit_to_amend(&self, repo: &Repo) -> git::Result<Option<ObjectId>> {
        let oldest = self.commits[0];
        let kept = |parent: &Parent| parent.replacement.is_none().then_some(parent.old);
        let parents: Option<Vec<_>> = self.parents.iter().map(kept).collect();
        Ok((parents.as_ref() == Some(&repo.history().commit(oldest)?.parents)).then_some(oldest))
    }
}

/// The commits among which the tainted ones lie, parents first.
fn candidates(target: &Target, tainted: &IdSet) -> git::Result<Vec<ObjectId>> {
    let range = target.range()?.commits.to_vec();
    if range.iter().filter(|id| tainted.contains(*id)).count() == tainted.len() {
        return Ok(range);
    }
    // A push that leaves a private repository is searched beyond its own range.
    Ok(target.sent()?.commits.to_vec())
}

/// Those of `commits` that are one of `roots` or descend from one. Parents must come first.
pub fn descendants(repo: &Repo, commits: &[ObjectId], roots: &IdSet) -> git::Result<Vec<ObjectId>> {
    let (mut found, mut in_order) = (roots.clone(), Vec::new());
    for id in commits {
        let parents = &repo.history().commit(*id)?.parents;
        if found.contains(id) || parents.iter().any(|parent| found.contains(parent)) {
            found.insert(*id);
            in_order.push(*id);
        }
    }
    Ok(in_order)
}
