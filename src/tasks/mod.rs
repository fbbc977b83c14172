//! What one person leaves for the next: a task file.

mod branch;
mod brief;
mod masking;
mod task_file;
pub mod task_state;

pub use branch::BranchState;
pub use task_file::{Direction, Entry, ParsedTask, TaskFile};
