//! How HEAD came to be where it is.

use super::{Repo, Result};

impl Repo {
    /// Whether its last move was a commit made here, as opposed to a pull or a switch.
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
}
