//! Uses the reflogs to find out how HEAD and the branches got to where they are.

use crate::git::subjects::Refs;
use crate::git::{ObjectId, Result};

impl Refs<'_> {
    /// Whether HEAD's last move was a commit made here, as opposed to a pull or a switch.
    pub fn head_was_committed_here(&self) -> Result<bool> {
        let last = self.run_git(&[
            "log",
            "--walk-reflogs",
            "-1",
            "--no-show-signature",
            "--format=%gs",
            "HEAD",
            "--",
        ])?;
        Ok(last.starts_with("commit"))
    }

    /// Whether the reflog shows that `branch` once contained `commit`.
    pub fn once_contained(&self, branch: &str, commit: ObjectId) -> Result<bool> {
        let name = format!("refs/heads/{branch}");
        let listed = self.run_git(&["rev-list", "--walk-reflogs", &name, "--"])?;
        let tips = listed.lines().filter_map(|id| id.parse().ok());
        self.history()
            .is_reachable(commit, &tips.collect::<Vec<_>>())
    }

    /// Whether the reflog shows that this clone has pushed to a remote's branch.
    pub fn has_pushed_to(&self, remote: &str, branch: &str) -> Result<bool> {
        let name = self.remotes().tracking_ref(remote, branch);
        if self.find_ref(&name)?.is_none() {
            return Ok(false);
        }
        let filter = "--grep-reflog=^update by push";
        let listed = self.run_git(&["rev-list", "--walk-reflogs", filter, &name, "--"])?;
        Ok(!listed.is_empty())
    }
}
