//! A run for a task file: only the checks that it names, and then its claims.

use std::path::Path;

use crate::checks::Kind;
use crate::checks::task::Task;
use crate::engine::{Run, Selection};
use crate::evidence::handover::TaskFile;
use crate::policy::reader::MAX_FILE_BYTES;
use crate::support::files;

pub fn run(by_hand: Run, file: &Path) -> Run {
    // A file that cannot be read names nothing, and its own check says why.
    let content = files::read_bounded(file, MAX_FILE_BYTES).ok();
    let task = content.and_then(|content| TaskFile::read(&content).task.ok());
    let last = Kind::Task(Task {
        path: file.to_string_lossy().into_owned(),
        given: Some(file.to_owned()),
    });
    let ids = task.iter().flat_map(TaskFile::evidence).cloned().collect();
    Run {
        selection: Selection::Named { ids, last },
        ..by_hand
    }
}
