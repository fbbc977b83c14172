//! The runs of a hand-over: a task file's plan, and the receipt for a list of documents.

use std::collections::HashSet;
use std::path::Path;

use super::{Plan, ScopeError};
use crate::files;
use crate::handover::TaskFile;
use crate::policy::kinds::task::Task;
use crate::policy::reader::MAX_FILE_BYTES;
use crate::policy::{Check, Kind, Policy};
use crate::request::Request;

/// The checks in the request's scope that the file names, and one that judges the file.
pub fn plan(policy: &Policy, request: &Request, file: &Path) -> Result<Plan, ScopeError> {
    let unrestricted = Request {
        task_file: None,
        ..request.clone()
    };
    let mut plan = Plan::new(policy, &unrestricted)?;
    // A file that cannot be read names nothing, and its own check says why.
    let content = files::read_bounded(file, MAX_FILE_BYTES).ok();
    let task = content.and_then(|content| TaskFile::read(&content).task.ok());
    let named: HashSet<_> = task.iter().flat_map(TaskFile::evidence).collect();

    let is_task = |check: &Check| matches!(check.kind, Kind::Task(_));
    let is_left_out = |check: &mut Check| is_task(check) || !named.contains(&check.id);
    for check in plan.checks.extract_if(.., is_left_out) {
        if check.kind.is_about_git() || check.required.contains(&request.stage) {
            plan.required_not_selected.push(check.id);
        }
    }
    let mut id = "task".to_owned();
    while policy.check(&id).is_some() {
        id.push_str("_file");
    }
    let path = file.to_string_lossy().into_owned();
    plan.checks.push(Check {
        required: vec![request.stage],
        ..Check::of_kind(&id, Kind::Task(Task { path }))
    });
    Ok(plan)
}
