//! The `budget` check: does this target keep the repository within its size budget?

mod exceptions;
mod forbidden;
mod history;
mod lfs;
mod lineage;
mod listing;
mod merged;
mod moves;
mod sizes;
mod totals;

use serde_json::json;

use super::pass::{self, Row, Scope, row};
use super::{Answer, GitContext, GitKind};
use crate::model::vocabulary::Stage;
use crate::policy::Patterns;
use crate::policy::reader::Table;

pub(super) const CHANGE_RULES: &[Row] = &[
    row::<sizes::Sizes>(),
    row::<moves::Moves>(),
    row::<lfs::Lfs>(),
    row::<forbidden::Forbidden>(),
];

/// The size budget of this repository, or of the one at `path`.
#[derive(Clone, Debug, Default, schemars::JsonSchema)]
#[schemars(inline)]
pub struct Budget {
    path: Option<String>,
}

impl GitKind for Budget {
    fn read(table: &Table<'_>) -> Option<Self> {
        Some(Self {
            path: table.get("path"),
        })
    }

    fn other_repository(&self) -> Option<&str> {
        self.path.as_deref()
    }

    fn run(&self, context: &GitContext<'_>) -> Answer {
        context.apply(&[
            listing::check,
            pass::report,
            totals::check_tree,
            merged::check,
            totals::check_growth,
            exceptions::check,
            history::check,
        ])
    }
}

/// Notes the use of a limit, for reports that draw it.
fn note_use(answer: &mut Answer, key: &str, paths: Option<&Patterns>, used: u64, allowed: u64) {
    let budgets = answer.facts.entry("budgets").or_insert_with(|| json!([]));
    if let Some(list) = budgets.as_array_mut() {
        let paths = paths.map(Patterns::written);
        list.push(json!({"limit": key, "paths": paths, "used": used, "allowed": allowed}));
    }
}

fn scans_whole_tree(context: &GitContext<'_>) -> bool {
    context.target.stage == Stage::Release || context.target.has_no_range()
}

/// The files that the rules for single files judge.
fn scope(context: &GitContext<'_>) -> Scope {
    match scans_whole_tree(context) {
        true => Scope::Tree,
        false => Scope::Range,
    }
}
