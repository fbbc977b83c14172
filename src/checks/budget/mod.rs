//! The `budget` check: does this target keep the repository within its size budget?

mod exceptions;
mod files;
mod history;
mod totals;

use super::{Answer, GitContext};
use crate::git::{self, Changes};
use crate::vocabulary::Stage;

pub fn run(context: &GitContext<'_>) -> Answer {
    context.apply(&[
        files::check_listing,
        files::check_sizes,
        files::check_lfs,
        files::check_forbidden,
        totals::check_tree,
        totals::check_growth,
        exceptions::check,
        history::check,
    ])
}

fn scans_whole_tree(context: &GitContext<'_>) -> bool {
    context.target.stage == Stage::Release || context.target.has_no_range()
}

/// The files that the rules for single files judge.
fn files_to_judge<'a>(context: &GitContext<'a>) -> git::Result<&'a Changes> {
    match scans_whole_tree(context) {
        true => context.target.whole_tree(),
        false => context.target.changes(),
    }
}
