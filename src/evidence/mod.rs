//! What checks of evidence read: records, logs, task files and approvals.

pub mod failures;
pub mod handover;
pub mod records;
pub mod trust;
