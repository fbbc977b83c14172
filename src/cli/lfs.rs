//! Keeps Git LFS working around the hook: its upload after a pass, and its other hooks.

use std::ffi::OsString;
use std::path::Path;

use super::exit::{Failure, Status};
use super::output;
use crate::git::{self, Repo};
use crate::hook::lfs::{self, Error, HOOK_NAME, LEGACY_NAME, OTHER_HOOKS};
use crate::hook::shim;
use crate::revision::Push;

/// Set by a shim that has an earlier hook to run, which may yet refuse the push.
const DEFER_VARIABLE: &str = "CLOSEOUT_SHIM_UPLOADS";

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Git(error) => error.into(),
            error => Self::new(Status::HealthBlocks, error),
        }
    }
}

/// For a push that has passed. `input` is what git gave the hook.
pub fn upload(
    push: &Push,
    is_first_ref_only: bool,
    remote_and_url: &[OsString],
    input: &[u8],
) -> Result<Status, Failure> {
    if push.updates.is_empty() || !is_wanted() {
        return Ok(Status::Clear);
    }
    let repo = match Repo::discover() {
        Err(git::Error::NoRepository(_)) => return Ok(Status::Clear),
        repo => repo?,
    };
    let signs = repo
        .lfs()
        .lfs_signs(push.updates.iter().filter_map(|update| update.new));
    if !signs.is_in_use() {
        return Ok(Status::Clear);
    }
    let hooks = repo.hooks_dir()?;
    if !lfs::is_upload_due(&signs, is_first_ref_only, &hooks)? {
        return Ok(Status::Clear);
    }
    if std::env::var_os(DEFER_VARIABLE).is_some() {
        return Ok(Status::UploadIsDue);
    }
    if !git::lfs::pre_push(remote_and_url, input).map_err(Error::NotRun)? {
        return Err(Error::Failed.into());
    }
    if is_first_ref_only {
        output::say(
            "Git LFS objects were uploaded for that ref only; for another: git lfs push REMOTE REF",
        );
    }
    if signs.is_set_up() && lfs::is_kept_out(&hooks) {
        add_hooks(&repo, &hooks, &OTHER_HOOKS);
    }
    Ok(Status::Clear)
}

/// Input that someone pipes in by hand is a question, and no push.
fn is_wanted() -> bool {
    let is_run_by_git = std::env::var_os("GIT_EXEC_PATH").is_some();
    // Not every client that runs hooks is git, but every shim passes this.
    let is_run_by_shim = std::env::args_os().any(|word| word == "--");
    let is_skipped = std::env::var("GIT_LFS_SKIP_PUSH").is_ok_and(|value| {
        ["1", "true", "t", "on", "yes"].contains(&value.to_lowercase().as_str())
    });
    (is_run_by_git || is_run_by_shim) && !is_skipped
}

pub fn after_install(repo: &Repo, hooks: &Path) {
    if lfs::is_kept_out(hooks) && git::lfs::is_installed() && repo.lfs().lfs_signs([]).is_set_up() {
        add_hooks(repo, hooks, &OTHER_HOOKS);
    }
}

/// The uploads that the gate made need a hook of their own from now on.
pub fn after_uninstall(repo: &Repo, hook: &Path) {
    let name = [HOOK_NAME, LEGACY_NAME]
        .into_iter()
        .find(|name| hook.ends_with(name));
    let (Some(hooks), Some(name)) = (hook.parent(), name) else {
        return;
    };
    if !repo.lfs().lfs_signs([]).is_set_up() || lfs::calls_lfs(&shim::read_script(hook)) {
        return;
    }
    if hook.symlink_metadata().is_err() && git::lfs::is_installed() {
        add_hooks(repo, hooks, &[&[name][..], &OTHER_HOOKS].concat());
    } else {
        output::say(
            "no hook is known to upload Git LFS objects now; to add one, see: git lfs update --manual",
        );
    }
}

fn add_hooks(repo: &Repo, hooks: &Path, names: &[&str]) {
    match lfs::add_hooks(repo, hooks, names) {
        Ok(added) if added.is_empty() => {}
        Ok(added) => output::say(&format!(
            "added the hooks that Git LFS could not add beside closeout's: {}",
            added.join(", ")
        )),
        Err(error) => output::say(&format!(
            "Git LFS lacks some of its hooks, and they could not be added: {error}\n\
             to add them by hand, see: git lfs update --manual"
        )),
    }
}
