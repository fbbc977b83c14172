//! The scan of a whole history, in pack order.
//!
//! Looking objects up one by one decodes the same delta chains again and again. So the scan numbers
//! every stored object, decodes each needed commit, tree and tag from its base, and never decodes a
//! blob. That gives a [`Graph`] of numbers, over which any history is cheap to walk.

mod catalog;
mod checkout;
mod checksums;
mod commits;
mod decode;
mod files;
mod forest;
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

/// How often a scan starts, when packs keep changing under it.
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
            // `git gc` moves objects into a new pack before it deletes their old places.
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
