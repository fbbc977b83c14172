//! The work of the commands that are not a gate. Each returns what happened, and `cli` prints that
//! and picks the exit status.

pub mod agent;
pub mod audit;
pub mod documents;
mod error;
pub mod evidence;
pub mod failures;
pub mod init;
pub mod install;
pub mod lfs;
pub mod overview;
pub mod receipts;
pub mod record;
pub mod size;
pub mod trust;

pub use error::Error;
