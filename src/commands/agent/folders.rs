//! Finds the user's folders that the agent hook needs.

use std::path::PathBuf;

/// The folder for state that outlives one call of the hook.
pub fn state() -> Option<PathBuf> {
    from_variable("XDG_STATE_HOME")
        .or_else(|| from_variable("LOCALAPPDATA").filter(|_| cfg!(windows)))
        .or_else(|| in_home(".local/state"))
}

/// The folder that an environment variable names. A relative path is ignored.
pub fn from_variable(variable: &str) -> Option<PathBuf> {
    (std::env::var_os(variable).map(PathBuf::from)).filter(|folder| folder.is_absolute())
}

pub fn in_home(name: &str) -> Option<PathBuf> {
    let home = from_variable(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
    Some(home?.join(name))
}

/// Whether an id from a payload can be joined to a folder without leading out of it.
pub fn is_file_name(name: &str) -> bool {
    !name.contains(['/', '\\']) && name != ".."
}
