//! What one person leaves for the next: a task file, and the owners' documents.

pub mod documents;
mod masking;
pub mod standing;
mod task_file;

pub use task_file::{Direction, Entry, Reading, TaskFile};
