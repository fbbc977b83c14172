//! Reads a whole history in pack order, for `size`.
//!
//! Looking objects up one by one decodes the same delta chains again and again. So the scan numbers
//! every stored object, decodes each needed commit, tree and tag once from its delta base, and
//! never decodes a blob. The result is a [`Graph`] of object numbers, in which any history is cheap
//! to walk.

mod catalog;
mod checkout;
mod checksums;
mod commits;
mod decode;
mod delta_chains;
mod files;
mod graph;
mod history;
mod ids;
mod pack;
mod paths;
mod promised;
mod reach;
mod shard;
mod walk;
mod worker;

pub use checkout::Checkout;
pub use graph::Graph;
pub use history::{Blob, History, Peak, Weight};
pub use paths::{PathId, Paths};

use std::path::PathBuf;

use super::error::Reading;
use super::{ObjectId, Repo, Result};
use crate::support::progress::Progress;
use catalog::Inventory;

/// The most times that a scan is started, if the packs keep changing while it runs.
const ATTEMPTS: usize = 8;

impl Repo {
    /// The repository's own folder of objects, and its alternates.
    fn object_folders(&self) -> Result<Vec<PathBuf>> {
        let store = self.gix.objects.store_ref();
        let mut folders = vec![store.path().to_owned()];
        folders.extend(store.alternate_db_paths().reading("the alternates")?);
        Ok(folders)
    }

    /// Lists every object in the store, and reads all that `roots` reach.
    pub fn scan(&self, roots: &[ObjectId], progress: &Progress) -> Result<Graph> {
        let activity = progress.begin("listing objects");
        let folders = self.object_folders()?;
        let shallow = self.gix.shallow_commits();
        let shallow = shallow.reading("the list of shallow commits")?;

        let mut indexes = catalog::list_indexes(&folders)?;
        let mut attempt = 1;
        loop {
            let graph = Inventory::open(&folders, &indexes, self.store().hash())
                .and_then(|listing| decode::graph(listing, roots, &activity));
            // `git gc` writes a new pack before it deletes the old files. So if the list of packs
            // is unchanged, the scan has missed nothing.
            let now = catalog::list_indexes(&folders)?;
            if now == indexes || attempt == ATTEMPTS {
                return graph.map(|graph| Graph {
                    shallow: shallow.iter().flat_map(|ids| ids.iter().copied()).collect(),
                    is_partial: self.store().is_partial(),
                    ..graph
                });
            }
            (indexes, attempt) = (now, attempt + 1);
        }
    }
}
