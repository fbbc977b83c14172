//! Adds up the sizes of blobs by file and by folder, for the rankings and the treemap.

use std::cmp::Reverse;

use super::report::{HeavyPath, Location};
use super::{Ranking, first_by};
use crate::git::scan::{Blob, History, PathId, Paths, Weight};

/// A treemap omits what is smaller than 1/`SMALLEST_SHARE` of the total, or deeper than
/// `MAX_LEVELS`.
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
    /// The size that decides the region's area: either uncompressed or on disk.
    pub size: u64,
    /// The files and folders inside it that are large enough to draw, the largest first.
    pub parts: Vec<Region>,
}

impl<'h> Weights<'h> {
    /// Each of the blobs counts once, at its first path.
    pub fn of_blobs(
        history: &'h History<'h>,
        blobs: impl Iterator<Item = Blob>,
        present: &History<'_>,
    ) -> Self {
        let files = blobs.map(|blob| (blob.path, history.weight_of(blob)));
        Self::new(&history.paths, files, history.paths_present_in(present))
    }

    pub fn new(
        paths: &'h Paths<'h>,
        files: impl Iterator<Item = (PathId, Weight)>,
        in_tree: Vec<bool>,
    ) -> Self {
        let mut weights = vec![Weight::default(); paths.count()];
        for (path, weight) in files {
            weights[path as usize].add(weight);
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
            in_tree,
        }
    }

    pub fn total(&self) -> Weight {
        self.weights[Paths::ROOT as usize]
    }

    fn all(&self) -> impl Iterator<Item = (PathId, &Weight)> {
        (0..).zip(&self.weights).skip(1)
    }

    pub fn heaviest(&self, folders: bool, ranking: Ranking) -> Vec<HeavyPath> {
        self.heaviest_among(|path| self.paths.is_folder(path) == folders, ranking)
    }

    pub fn heaviest_among(
        &self,
        counts: impl Fn(PathId) -> bool,
        ranking: Ranking,
    ) -> Vec<HeavyPath> {
        let candidates = self
            .all()
            .filter(|(path, weight)| weight.count > 0 && counts(*path));
        let rank = |(path, weight): &(PathId, &Weight)| (Reverse(ranking.size(weight)), *path);
        let heaviest = first_by(candidates.collect(), ranking.top, rank).into_iter();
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
