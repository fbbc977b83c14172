//! The pre-push and pre-commit hooks: how they get in and out of a repository.

mod event;
pub mod install;
pub mod lfs;
pub mod managers;
pub mod shim;
mod upgrade;

pub use event::Event;
