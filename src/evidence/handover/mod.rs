//! What one person leaves for the next: a task file.

mod masking;
mod task_file;
pub mod task_state;

pub use task_file::{Direction, Entry, Reading, TaskFile};
