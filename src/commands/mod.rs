//! What is not a gate.

pub mod agent;
pub mod audit;
pub mod documents;
pub mod failures;
pub mod init;
pub mod overview;
pub mod size;
