//! Finds the shim's place on servers that have a `pre-receive` hook of their own, which runs every
//! program in a folder `pre-receive.d`.

use std::path::{Path, PathBuf};

use super::{Event, shim};
use crate::git::Repo;

const FOLDER: &str = "pre-receive.d";
/// GitLab's Gitaly runs its own hooks, which then run those in this folder of the repository.
const GITALY_HOOKS: &str = "custom_hooks";

/// The shim's path in the `pre-receive.d` folder of `hooks`.
pub fn beside(hooks: &Path) -> PathBuf {
    hooks.join(FOLDER).join("closeout")
}

/// The shim's path on a GitLab server.
pub fn under_gitaly(repo: &Repo) -> PathBuf {
    beside(&repo.common_dir().join(GITALY_HOOKS))
}

/// Whether Gitaly stores this repository, going by its path. A `custom_hooks` folder is no proof:
/// Gogs has one too, and a repository keeps it when it is moved.
pub fn is_stored_by_gitaly(repo: &Repo) -> bool {
    let folder = repo.common_dir();
    let mut names = folder.components().map(|name| name.as_os_str());
    names.any(|name| name == "@hashed" || name == "@cluster")
}

/// Whether the hook in this folder runs the programs in `pre-receive.d`. Git itself never does.
pub fn is_run_from(hooks: &Path) -> bool {
    let hook = Event::Receive.hook_in(hooks);
    let script = shim::read_script(&hook);
    let names_folder = |line: &str| {
        let spellings = [FOLDER, "${hookname}.d", "$0.d", "${0}.d", "$0\".d"];
        !line.trim_start().starts_with('#') && spellings.iter().any(|name| line.contains(name))
    };
    shim::is_executable(&hook)
        && !shim::is_shim(&script)
        && hooks.join(FOLDER).is_dir()
        && script.lines().any(names_folder)
}
