//! Lists what git may need to read for one merge: the folders and files that differ between its
//! commits.

use std::collections::HashSet;

use super::too_many_paths;
use crate::git::objects::attributes;
use crate::git::objects::diff::Sides;
use crate::git::objects::limits::check_depth;
use crate::git::objects::tree::Node;
use crate::git::{BString, EntryKind, IdSet, MAX_REPEATED_PATHS, ObjectId, Result, Store};

#[derive(Default)]
pub(super) struct Inputs {
    pub trees: IdSet,
    /// Each path at which the trees differ, with the file that each tree has there. A folder counts
    /// as no file.
    pub files: Vec<(BString, Sides)>,
    /// The first tree's `.gitattributes` files above those paths, by folder.
    pub attributes: Vec<(BString, ObjectId)>,
    compared: HashSet<Vec<Option<ObjectId>>>,
    repeated_paths: usize,
}

impl Inputs {
    pub fn gather(store: &Store, trees: &[ObjectId]) -> Result<Self> {
        let mut inputs = Self::default();
        let roots: Vec<_> = trees.iter().copied().map(Some).collect();
        let mut pending = vec![(BString::default(), roots, 0)];
        while let Some((prefix, folders, depth)) = pending.pop() {
            check_depth(trees[1], depth)?;
            let rows = store.differing_names(&folders)?;
            if let Some(first) = folders[0]
                && let Some(file) = store.lookup(first, attributes::FILE_NAME)?
                && file.kind.is_regular_file()
            {
                inputs.attributes.push((prefix.clone(), file.id));
            }
            inputs.trees.extend(folders.iter().flatten());
            if !inputs.compared.insert(folders) {
                inputs.repeated_paths += rows.len();
            }
            if inputs.repeated_paths > MAX_REPEATED_PATHS {
                return Err(too_many_paths(trees[1]));
            }
            for (name, row) in rows {
                let path = [&prefix[..], &name[..]].concat();
                let is_folder = |node: &Node| node.kind == EntryKind::Folder;
                if row.iter().flatten().any(is_folder) {
                    let inner = row.iter().map(|node| Some(node.filter(is_folder)?.id));
                    pending.push((
                        [&path[..], b"/"].concat().into(),
                        inner.collect(),
                        depth + 1,
                    ));
                }
                if !row.iter().flatten().all(is_folder) {
                    let files = row.iter().map(|node| node.filter(|node| !is_folder(node)));
                    inputs.files.push((path.into(), files.collect()));
                }
            }
        }
        Ok(inputs)
    }

    pub fn blobs(&self) -> impl Iterator<Item = ObjectId> {
        self.files.iter().flat_map(|(_, row)| blobs_of(row))
    }
}

pub(super) fn blobs_of(row: &[Option<Node>]) -> impl Iterator<Item = ObjectId> {
    let nodes = row.iter().flatten();
    nodes.filter(|node| node.kind.is_blob()).map(|node| node.id)
}

fn is_uniform(row: &[Option<Node>]) -> bool {
    row.iter().all(|node| *node == row[0])
}

/// Whether the path has three or more versions, counting its absence as one. git must then merge
/// its content.
pub(super) fn has_three_versions(row: &[Option<Node>]) -> bool {
    let others: Sides = row.iter().copied().filter(|node| *node != row[0]).collect();
    !is_uniform(&others)
}
