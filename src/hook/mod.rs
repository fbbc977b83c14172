//! The pre-push hook: how it gets in and out of a repository.

pub mod install;
pub mod lfs;
pub mod managers;
pub mod shim;
mod upgrade;
