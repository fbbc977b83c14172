//! What each path and folder weighs over all history. A blob counts once, at its first path.

use std::cmp::Reverse;

use super::first_by;
use super::report::{HeavyPath, Location};
use crate::git::scan::{History, PathId, Paths, Weight};

/// A treemap has no room for parts smaller than one in this many, or deeper than this.
const SMALLEST_SHARE: u64 = 2500;
const MAX_LEVELS: usize = 12;

pub(super) struct Weights<'h> {
    paths: &'h Paths<'h>,
    /// A folder's weight includes all that is below it.
    weights: Vec<Weight>,
    in_tree: Vec<bool>,
}

/// A file or a folder of a treemap.
pub(super) struct Region {
    pub name: String,
    pub is_folder: bool,
    pub in_tree: bool,
    pub weight: Weight,
    /// The part of the weight by which the map is drawn.
    pub size: u64,
    /// Those large enough to draw, the largest first.
    pub parts: Vec<Region>,
}

impl<'h> Weights<'h> {
    pub fn of(history: &'h History<'h>, present: &History<'_>) -> Self {
        let paths = &history.paths;
        let mut weights = vec![Weight::default(); paths.count()];
        for blob in &history.every_blob {
            weights[blob.path as usize].add(history.weight_of(*blob));
        }
        for path in (0..paths.count()).rev() {
            if let Some(folder) = paths.folder_of(path as PathId) {
                let weight = weights[path];
                weights[folder as usize].add(weight);
            }
        }
        Self {
            paths,
            weights,
            in_tree: history.paths_held_by(present),
        }
    }

    fn all(&self) -> impl Iterator<Item = (PathId, &Weight)> {
        (0..).zip(&self.weights).skip(1)
    }

    pub fn heaviest(&self, folders: bool, top: usize) -> Vec<HeavyPath> {
        let candidates = self
            .all()
            .filter(|(path, weight)| self.paths.is_folder(*path) == folders && weight.count > 0);
        let rank = |(path, weight): &(PathId, &Weight)| (Reverse(weight.bytes), *path);
        let heaviest = first_by(candidates.collect(), top, rank).into_iter();
        let describe = |(path, weight): (PathId, &Weight)| HeavyPath {
            location: Location::of(Some(&self.paths.spell(path))),
            blobs: weight.count,
            bytes: weight.bytes,
            disk_bytes: weight.disk_bytes,
            in_tree: self.in_tree[path as usize],
        };
        heaviest.map(describe).collect()
    }

    pub fn map(&self, size: fn(&Weight) -> u64) -> Region {
        let least = (size(&self.weights[Paths::ROOT as usize]) / SMALLEST_SHARE).max(1);
        let visible = self.all().filter(|(_, weight)| size(weight) >= least);
        let mut visible: Vec<_> = visible
            .map(|(path, weight)| (self.paths.folder_of(path), Reverse(size(weight)), path))
            .collect();
        visible.sort_unstable();
        self.region(Paths::ROOT, &visible, size, 0)
    }

    fn region(
        &self,
        path: PathId,
        visible: &[(Option<PathId>, Reverse<u64>, PathId)],
        size: fn(&Weight) -> u64,
        level: usize,
    ) -> Region {
        let start = visible.partition_point(|(folder, ..)| *folder < Some(path));
        let parts = visible[start..]
            .iter()
            .take_while(|(folder, ..)| *folder == Some(path) && level < MAX_LEVELS)
            .map(|(.., part)| self.region(*part, visible, size, level + 1));
        let weight = self.weights[path as usize];
        Region {
            name: String::from_utf8_lossy(self.paths.name(path)).into_owned(),
            is_folder: self.paths.is_folder(path),
            in_tree: self.in_tree[path as usize],
            weight,
            size: size(&weight),
            parts: parts.collect(),
        }
    }
}
