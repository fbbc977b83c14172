//! Finds the size that an oversized file had before the work began, even if it has been moved
//! since.

use std::collections::{HashMap, HashSet};

use crate::checks::GitContext;
use crate::checks::pass::Changed;
use crate::git::{self, BString, Change, IdSet, ObjectId, RenameSources};

pub struct Lineage<'a> {
    context: &'a GitContext<'a>,
    trees: Vec<ObjectId>,
    /// The trees in which a moved file's source is looked for.
    left_behind: Vec<ObjectId>,
    changes: Changed<'a>,
    sources: Option<(Vec<ObjectId>, RenameSources)>,
    /// The sources that are already matched to a moved file. Each source can match one file at the
    /// tip, and one file per commit among the files that are no longer at the tip.
    inherited: HashSet<(usize, Option<ObjectId>)>,
    source_of_path: HashMap<BString, ObjectId>,
}

impl<'a> Lineage<'a> {
    pub fn new(context: &'a GitContext<'a>, changes: Changed<'a>) -> git::Result<Self> {
        let (target, repo) = (context.target, &context.target.repo);
        // Measure from the base, so that a file cannot keep growing by a little less than double in
        // each push.
        let (trees, left_behind) = match (target.base_commit(), target.fork_point()?) {
            (Some(base), Some(fork)) => {
                let (base, fork) = (repo.history().tree_of(base)?, repo.history().tree_of(fork)?);
                (vec![base, fork], vec![fork])
            }
            _ => (target.starting_trees()?, target.starting_trees()?),
        };
        Ok(Self {
            context,
            trees,
            left_behind,
            changes,
            sources: None,
            inherited: HashSet::new(),
            source_of_path: HashMap::new(),
        })
    }

    pub fn size_before(&mut self, change: &Change) -> git::Result<Option<u64>> {
        let mut versions = self
            .context
            .trees()
            .versions_in(&self.trees, &change.path)?;
        // The file may have been moved to this path, unchanged, earlier in the range.
        let first = self.changes.at(&change.path).next();
        let moved =
            first.filter(|first| first.previous.is_none() && self.context.trees().is_reused(first));
        versions.extend(moved.map(|first| first.id));
        if versions.is_empty() {
            versions.extend(self.source_of(change)?);
        }
        let store = self.context.target.repo.store();
        let sizes = versions.into_iter().map(|id| store.size(id));
        Ok(sizes.collect::<git::Result<Vec<_>>>()?.into_iter().max())
    }

    /// Finds the file in the base that was moved and edited to become this one.
    fn source_of(&mut self, change: &Change) -> git::Result<Option<ObjectId>> {
        if let Some(source) = self.source_of_path.get(&change.path) {
            return Ok(Some(*source));
        }
        let store = self.context.target.repo.store();
        if self.sources.is_none() {
            let blobs = self.oversized_and_gone()?;
            self.sources = Some((blobs.clone(), RenameSources::new(store, blobs)));
        }
        let Some((blobs, sources)) = self.sources.as_ref().filter(|(blobs, _)| !blobs.is_empty())
        else {
            return Ok(None);
        };
        let heir = match self.context.trees().at_tip(&change.path)? {
            Some(_) => None,
            None => change.commit,
        };
        let is_free = |source| !self.inherited.contains(&(source, heir));
        let Some(source) = sources.find(store, change.id, is_free)? else {
            return Ok(None);
        };
        self.inherited.insert((source, heir));
        self.source_of_path
            .insert(change.path.clone(), blobs[source]);
        Ok(Some(blobs[source]))
    }

    fn oversized_and_gone(&self) -> git::Result<Vec<ObjectId>> {
        let store = self.context.target.repo.store();
        let Some(tip) = self.context.target.tree()? else {
            return Ok(Vec::new());
        };
        let only_in = |tree, others: &[ObjectId]| {
            let mut files = store.changes(tree, others)?.list;
            files.retain(|file| file.previous.is_none() && file.kind.is_regular_file());
            git::Result::Ok(files)
        };
        let mut gone = Vec::new();
        for tree in &self.left_behind {
            gone.extend(only_in(*tree, &[tip])?);
        }
        let budget = &self.context.policy.budget;
        // A file that cannot be read is not used as a source, so a file that was moved from it is
        // checked as a new file.
        gone.retain(|file| {
            let limit = budget.file_limit(&file.path).value.0;
            store.size(file.id).is_ok_and(|size| size > limit)
        });
        if !gone.is_empty() {
            // A file that was moved unchanged is accounted for, and cannot be the source of
            // another.
            let added = only_in(tip, &self.left_behind)?;
            let added: IdSet = added.iter().map(|file| file.id).collect();
            let mut paths = HashSet::new();
            gone.retain(|file| !added.contains(&file.id) && paths.insert(file.path.clone()));
        }
        Ok(gone.iter().map(|file| file.id).collect())
    }
}
