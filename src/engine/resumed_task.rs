//! Describes the task that `resume` asks about: its goal, its claims and the state of its branch.

use std::path::Path;

use serde_json::Value;

use super::Run;
use crate::model::receipt::{CheckReport, Facts};
use crate::model::vocabulary::{Named, Outcome, SpecialKind, Verdict};
use crate::policy::reader::MAX_FILE_BYTES;
use crate::support::files;
use crate::tasks::task_state::TaskState;
use crate::tasks::{BranchState, Direction};

/// `found` are the facts that the task's check gave. If an error kept it from giving any, the file
/// is read directly, so that the reader still learns the task's goal.
pub fn facts(run: &Run, file: &Path, found: &Facts) -> Option<Facts> {
    let from_file = || {
        let content = files::read_bounded(file, MAX_FILE_BYTES).ok()?;
        Direction::read(&content).map(TaskState::unchecked)
    };
    let candidate = run.candidates.iter().flatten().next();
    let state = TaskState {
        branch: candidate.and_then(|candidate| BranchState::of(candidate).ok()),
        ..TaskState::from_facts(found).or_else(from_file)?
    };
    match serde_json::to_value(state) {
        Ok(Value::Object(facts)) => Some(facts),
        _ => None,
    }
}

/// Takes the place of the task's check when an error, such as an invalid policy, kept it from
/// running.
pub fn report_of_unchecked_task(facts: Facts) -> CheckReport {
    let kind = SpecialKind::Task.name();
    CheckReport {
        id: kind.to_owned(),
        owner: "repo".to_owned(),
        kind: kind.to_owned(),
        layer: None,
        outcome: Outcome::Unknown,
        status: Verdict::NotApplicable,
        convergence_status: Verdict::NotApplicable,
        duration_ms: 0,
        required: true,
        observation: None,
        facts,
        remarks: Default::default(),
    }
}
