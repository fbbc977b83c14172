//! The result of walking the graph from some roots: totals, maxima, and where each blob first
//! appeared.

use super::ids::{NONE, Number};
use super::{Checkout, Graph, PathId, Paths};
use crate::git::{self, BString, Error, IdSet, ObjectId};

/// A number of objects, with their total size uncompressed and on disk.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    pub count: u64,
    pub bytes: u64,
    pub disk_bytes: u64,
}

impl Weight {
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.disk_bytes += other.disk_bytes;
    }
}

/// The greatest value of some measure, and the oldest object that has it.
#[derive(Clone, Debug, Default)]
pub struct Peak {
    pub value: u64,
    pub id: Option<ObjectId>,
    /// For a tree, the commit that added it.
    pub commit: Option<ObjectId>,
    pub path: Option<BString>,
}

#[derive(Clone, Debug, Default)]
pub struct Maxima {
    pub commit_bytes: Peak,
    pub parents: Peak,
    pub history_depth: Peak,
    pub tag_depth: Peak,
    pub tree_entries: Peak,
    pub tree_bytes: Peak,
    pub path_depth: Peak,
    pub path_length: Peak,
    pub checkout_files: Peak,
    pub checkout_bytes: Peak,
    pub checkout_folders: Peak,
    pub checkout_links: Peak,
    pub checkout_submodules: Peak,
}

/// A blob, with the commit and the path at which it first appeared.
#[derive(Clone, Copy)]
pub struct Blob {
    pub(super) object: Number,
    pub(super) commit: Number,
    /// [`Paths::ROOT`] for a blob that only a ref or a tag names.
    pub path: PathId,
}

/// A commit's time, and the blobs that it is the first to contain.
pub struct Addition {
    pub time: i64,
    pub blobs: Weight,
}

/// The objects that some roots reach.
pub struct History<'g> {
    pub(super) graph: &'g Graph,
    /// For each object, zero unless the roots reach it. Otherwise it is the depth of a commit or a
    /// tag, the position of a tree's totals in the walk, or 1 for a blob.
    pub(super) marks: Vec<u32>,
    /// The distinct trees that commits and roots name.
    pub(super) top_trees: Vec<Number>,
    pub commits: Weight,
    pub trees: Weight,
    pub blobs: Weight,
    pub tags: Weight,
    pub tree_entries: u64,
    pub maxima: Maxima,
    /// The sum of what checking out each top tree would create.
    pub checkout: Checkout,
    pub paths: Paths<'g>,
    pub every_blob: Vec<Blob>,
    pub additions: Vec<Addition>,
    /// The objects that a partial clone left out.
    pub not_fetched: IdSet,
    /// A commit at which a shallow clone ends.
    pub cut_off_at: Option<ObjectId>,
}

impl Graph {
    pub(super) fn weight(&self, number: Number) -> Weight {
        let object = &self.objects[number as usize];
        Weight {
            count: 1,
            bytes: object.bytes,
            disk_bytes: object.disk_bytes,
        }
    }
}

impl History<'_> {
    /// Why the figures are only lower bounds, if they are.
    pub fn gaps(&self) -> Vec<Error> {
        let shallow = self.cut_off_at.map(|id| Error::Shallow(git::short(id)));
        let partial = self.not_fetched.iter().min().copied();
        let partial = partial.map(Error::NotFetched);
        shallow.into_iter().chain(partial).collect()
    }

    pub fn holds(&self, blob: Blob) -> bool {
        self.marks[blob.object as usize] != 0
    }

    pub fn id_of(&self, blob: Blob) -> ObjectId {
        self.graph.ids.id(blob.object)
    }

    pub fn weight_of(&self, blob: Blob) -> Weight {
        self.graph.weight(blob.object)
    }

    /// The commit that added a blob.
    pub fn origin_of(&self, blob: Blob) -> Option<ObjectId> {
        (blob.commit != NONE).then(|| self.graph.ids.id(blob.commit))
    }
}
