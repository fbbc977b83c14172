//! The pre-push hook: what git tells it, and how it gets in and out of a repository.

pub mod install;
pub mod lfs;
pub mod managers;
pub mod protocol;
pub mod shim;
mod upgrade;
