//! What rules about files ask of a file that breaks them. No folder is read twice, however many
//! files do.

use std::cell::OnceCell;

use super::{Answer, Draft, GitContext};
use crate::git::{self, Change, ObjectId, Snapshot};

/// Finding the commit behind a file of a whole tree walks history, so only the first few get one.
const MAX_TRACED_FILES: usize = 20;

pub struct Offenders<'a> {
    context: &'a GitContext<'a>,
    tip: Option<Snapshot<'a>>,
    starts: OnceCell<git::Result<Vec<Snapshot<'a>>>>,
}

impl<'a> Offenders<'a> {
    pub fn new(context: &'a GitContext<'a>) -> git::Result<Self> {
        let store = context.target.repo.store();
        Ok(Self {
            context,
            tip: context.target.tree()?.map(|tree| store.snapshot(tree)),
            starts: OnceCell::new(),
        })
    }

    /// The file that the tip holds at this path.
    pub fn at_tip(&self, path: &[u8]) -> git::Result<Option<ObjectId>> {
        self.tip.as_ref().map_or(Ok(None), |tip| blob_at(tip, path))
    }

    /// Whether the tip holds this very version.
    pub fn is_at_tip(&self, change: &Change) -> git::Result<bool> {
        Ok(self.tip.is_some()
            && (self.context.is_tip(change) || self.at_tip(&change.path)? == Some(change.id)))
    }

    /// The versions of a file in the trees that the range starts from.
    pub fn before_range(&self, path: &[u8]) -> git::Result<Vec<ObjectId>> {
        let target = self.context.target;
        let starts = self.starts.get_or_init(|| {
            let trees = target.starting_trees()?.into_iter();
            Ok(trees
                .map(|tree| target.repo.store().snapshot(tree))
                .collect())
        });
        versions_in(starts.as_ref().map_err(Clone::clone)?, path)
    }

    /// Puts a finding at a changed file, and says which commit brought it.
    pub fn place(&self, draft: Draft, change: &Change, answer: &Answer) -> git::Result<Draft> {
        let context = self.context;
        let mut draft = draft.path(change.path.clone());
        draft.commit = match change.commit {
            None if answer.drafts.len() < MAX_TRACED_FILES => context
                .target
                .commit_that_brought(change)
                .unwrap_or_default(),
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
        let mut detail = format!("{verb} in {}.", context.describe(commit)?);
        if let Some(tip) = self.tip.as_ref().filter(|_| !context.is_tip(change))
            && tip.get(&change.path)?.is_none()
        {
            detail += " It was deleted later, but would still enter history.";
        }
        Ok(draft.detail(detail))
    }
}

/// The distinct versions of a file in these trees.
pub fn versions_in(trees: &[Snapshot<'_>], path: &[u8]) -> git::Result<Vec<ObjectId>> {
    let versions = trees
        .iter()
        .filter_map(|tree| blob_at(tree, path).transpose());
    let mut versions = versions.collect::<git::Result<Vec<_>>>()?;
    versions.sort_unstable();
    versions.dedup();
    Ok(versions)
}

fn blob_at(tree: &Snapshot<'_>, path: &[u8]) -> git::Result<Option<ObjectId>> {
    let node = tree.get(path)?.filter(|node| node.kind.is_blob());
    Ok(node.map(|node| node.id))
}
