//! Closeout's hooks: how they get in and out of a repository.

mod drop_in;
mod event;
pub mod install;
pub mod lfs;
pub mod managers;
pub mod npm;
pub mod shim;
mod upgrade;

pub use event::Event;
