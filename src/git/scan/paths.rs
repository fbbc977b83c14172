//! Gives each path a number, and stores it as its folder's number and its last name.

use std::collections::HashMap;

use super::Graph;
use crate::git::BString;

/// A path's position in [`Paths`]. A folder's is lower than those of everything in it.
pub type PathId = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Segment {
    folder: PathId,
    name: u32,
    is_folder: bool,
}

/// The table of paths. A file and a folder of the same name are two paths.
pub struct Paths<'g> {
    graph: &'g Graph,
    steps: Vec<Segment>,
    known: HashMap<Segment, PathId, foldhash::fast::RandomState>,
    /// For each name, the path in which it was last seen. Most names occur in one folder only, so
    /// this saves a hash lookup.
    latest: Vec<PathId>,
}

impl<'g> Paths<'g> {
    pub const ROOT: PathId = 0;

    pub(super) fn new(graph: &'g Graph) -> Self {
        let root = Segment {
            folder: PathId::MAX,
            name: 0,
            is_folder: true,
        };
        Self {
            graph,
            steps: vec![root],
            known: HashMap::default(),
            latest: vec![Self::ROOT; graph.names.len()],
        }
    }

    pub(super) fn find(&self, folder: PathId, name: u32, is_folder: bool) -> Option<PathId> {
        let step = Segment {
            folder,
            name,
            is_folder,
        };
        self.known.get(&step).copied()
    }

    pub(super) fn join(&mut self, folder: PathId, name: u32, is_folder: bool) -> PathId {
        let step = Segment {
            folder,
            name,
            is_folder,
        };
        let latest = &mut self.latest[name as usize];
        if self.steps[*latest as usize] != step {
            *latest = *self.known.entry(step).or_insert_with(|| {
                self.steps.push(step);
                self.steps.len() as PathId - 1
            });
        }
        *latest
    }

    pub fn count(&self) -> usize {
        self.steps.len()
    }

    pub fn is_folder(&self, path: PathId) -> bool {
        self.steps[path as usize].is_folder
    }

    pub fn folder_of(&self, path: PathId) -> Option<PathId> {
        (path != Self::ROOT).then(|| self.steps[path as usize].folder)
    }

    pub fn name(&self, path: PathId) -> &'g [u8] {
        match path {
            Self::ROOT => b"",
            _ => &self.graph.names[self.steps[path as usize].name as usize],
        }
    }

    pub fn spell(&self, path: PathId) -> BString {
        let upward = std::iter::successors(Some(path), |path| self.folder_of(*path));
        let mut names: Vec<_> = upward.map(|path| self.name(path)).collect();
        names.pop();
        names.reverse();
        names.join(&b'/').into()
    }
}
