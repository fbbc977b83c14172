//! Finds everything that would be lost if a worktree's folder were deleted, which is more than
//! `git status` shows.

use std::fs::Metadata;
use std::time::Duration;

use gix::index::State;
use gix::index::entry::{Flags, Mode};

use super::Status;
use super::view::View;
use crate::git::error::Reading;
use crate::git::subjects::WorkingTree;
use crate::git::worktree::scan;
use crate::git::{BStr, BString, ByteSlice, ObjectId, Result};
use crate::support::files;

impl WorkingTree<'_> {
    /// The status, with the edits that `assume-unchanged` and `skip-worktree` hide.
    /// `head` is `None` before the first commit.
    pub fn unsaved(&self, head: Option<ObjectId>, timeout: Duration) -> Result<Status> {
        let view = View::of(self)?;
        let mut status = self.status_in(&view, head, timeout, true)?;
        let hidden = self.hidden_in(view.index()).map(|(path, id, _)| (path, id));
        let hidden: Vec<_> = hidden.collect();
        self.compare_touched(&view, &hidden, timeout, &mut status)?;
        Ok(status)
    }

    /// Returns a fingerprint that changes whenever a file marked `assume-unchanged` or
    /// `skip-worktree` is saved.
    pub fn stamp_of_hidden_files(&self) -> Result<String> {
        let index = self.gix.index_or_empty().reading("the index")?;
        let stamp = |(path, _, about): (_, _, Option<Metadata>)| {
            let size_and_time = about.map(|about| (about.len(), about.modified().ok()));
            format!("{path:?} {size_and_time:?}\n")
        };
        Ok(self.hidden_in(&index).map(stamp).collect())
    }

    fn hidden_in<'i>(
        &self,
        index: &'i State,
    ) -> impl Iterator<Item = (&'i BStr, ObjectId, Option<Metadata>)> {
        let hidden = index.entries().iter().filter(|entry| {
            (entry.flags).intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID)
                && !matches!(entry.mode, Mode::DIR | Mode::COMMIT)
        });
        hidden.filter_map(|entry| {
            let path = entry.path(index);
            let about = self.root().join(path.to_path_lossy()).symlink_metadata();
            // A missing file has no edits to lose, but an unreadable file might.
            let is_absent = about.as_ref().is_err_and(files::is_absent);
            (!is_absent).then(|| (path, entry.id, about.ok()))
        })
    }

    /// Lists the ignored files. A folder that an ignore rule matches is listed without its
    /// contents.
    pub fn ignored(&self) -> Result<Vec<BString>> {
        let view = View::of(self)?;
        scan::ignored(&view.gix, &view.index_to_walk())
    }

    /// Whether a submodule has files in this worktree, or a repository inside this worktree's git
    /// directory.
    pub fn keeps_submodules(&self) -> Result<bool> {
        let index = self.gix.index_or_empty().reading("the index")?;
        let mut links = index.entries().iter().filter(|e| e.mode == Mode::COMMIT);
        Ok(self.git_dir().join("modules").exists()
            || links.any(|link| {
                let folder = self.root().join(link.path(&index).to_path_lossy());
                let listed = folder.read_dir();
                listed.map_or(folder.exists(), |mut inside| inside.next().is_some())
            }))
    }
}
