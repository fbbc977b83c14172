//! Takes a snapshot of a check's inputs in a worktree, and compares two such snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::digest::{Anchor, DigestTrees};
use super::inputs::{self, Input};
use super::selection::Selection;
use crate::git::objects::encode::tree_of_files;
use crate::git::subjects::WorkingTree;
use crate::git::{BString, EntryKind, ObjectId, ObjectKind, Repo, Result};

/// The inputs of a worktree at one moment.
pub struct Content {
    pub digest: ObjectId,
    /// The clean filters that were started, by name.
    pub filters_run: BTreeSet<String>,
    files: BTreeMap<BString, Input>,
    trees: DigestTrees,
}

/// How the inputs differ between two moments.
#[derive(Default)]
pub struct Drift {
    pub created: Vec<BString>,
    /// Files that were modified or removed.
    pub changed: Vec<BString>,
    /// Files that were written again with the same content.
    pub rewritten: Vec<BString>,
}

impl Content {
    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    pub fn untracked(&self) -> Vec<BString> {
        self.paths_where(|input| input.is_untracked)
    }

    /// Submodules with changes of their own, and changed files that git would pass to a filter.
    pub fn uncommittable(&self) -> Vec<BString> {
        self.paths_where(|input| input.is_uncommittable)
    }

    fn paths_where(&self, wanted: fn(&Input) -> bool) -> Vec<BString> {
        let files = self.files.iter().filter(|(_, input)| wanted(input));
        files.map(|(path, _)| path.clone()).collect()
    }

    /// The patterns that match nothing, or `None` if the whole selection matches nothing.
    pub fn idle_patterns(&self, selection: &Selection) -> Option<Vec<String>> {
        let paths = self
            .files
            .iter()
            .map(|(path, input)| (&path[..], input.node.kind == EntryKind::Submodule));
        let (idle, is_any_used) = selection.idle_patterns(paths);
        is_any_used.then_some(idle)
    }

    pub fn anchor(&self, repo: &Repo, selection: &Selection, commit: ObjectId) -> Result<Anchor> {
        repo.store().anchor(
            repo.history().tree_of(commit)?,
            self.digest,
            selection,
            &self.trees,
        )
    }

    pub fn drift_to(&self, later: &Self) -> Drift {
        let mut drift = Drift::default();
        for (path, before) in &self.files {
            match later.files.get(path) {
                Some(after) if after.node == before.node && after.written == before.written => {}
                Some(after) if after.node == before.node => drift.rewritten.push(path.clone()),
                _ => drift.changed.push(path.clone()),
            }
        }
        let created = later
            .files
            .keys()
            .filter(|path| !self.files.contains_key(*path));
        drift.created = created.cloned().collect();
        drift
    }
}

impl WorkingTree<'_> {
    /// The inputs as they are on disk now.
    pub fn content(&self, selection: &Selection) -> Result<Content> {
        self.scan_inputs(selection, true)
    }

    pub(super) fn scan_inputs(
        &self,
        selection: &Selection,
        with_untracked: bool,
    ) -> Result<Content> {
        let (files, filters_run) = inputs::list(self, selection, with_untracked)?;
        let mut trees = DigestTrees::default();
        let nodes: Vec<_> = files
            .iter()
            .map(|(path, input)| (&path[..], input.node))
            .collect();
        let digest = tree_of_files(&nodes, &mut |data| {
            let id = self.store().id_of(ObjectKind::Tree, &data)?;
            trees.insert(id, Arc::new(data));
            Ok(id)
        })?;
        Ok(Content {
            digest,
            filters_run,
            files,
            trees,
        })
    }
}
