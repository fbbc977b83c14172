//! Notices a goal that was rewritten with nobody having asked for that.

use std::collections::HashSet;

use super::Tracked;
use crate::checks::{Answer, Context, Draft};
use crate::evidence::handover::Direction;
use crate::git;
use crate::model::codes::Code;
use crate::model::vocabulary::Effect;
use crate::support::text;

const MAX_DIFF_CHARS: usize = 8000;

pub fn compare(
    context: &Context<'_>,
    name: &str,
    tracked: Option<&Tracked>,
    now: &Direction,
    answer: &mut Answer,
) {
    let base = context.target.ok().and_then(|revision| revision.base);
    let earlier = tracked.zip(base).and_then(|(tracked, base)| {
        let warn = |error| answer.add(Draft::of_git_error(&error).at_most(Effect::Warn));
        let content = tracked.in_commit(base).map_err(warn).ok()??.ok()?;
        Some((base, Direction::read(&content)?))
    });
    answer.fact(
        "goal_compared_with",
        earlier.as_ref().map(|(base, _)| base.to_string()),
    );
    let Some((base, then)) = earlier else {
        return;
    };
    let known: HashSet<_> = then.corrections.iter().map(|text| words(text)).collect();
    let has_new_correction = now
        .corrections
        .iter()
        .any(|text| !known.contains(&words(text)));
    if has_new_correction || words(&then.goal) == words(&now.goal) {
        return;
    }
    let diff = text::hunks(&format!("{}\n", then.goal), &format!("{}\n", now.goal));
    let message = format!(
        "the goal in {name} differs from the base's, at {}, with no new correction",
        git::short(base)
    );
    let next = "restore the goal, or add the correction that changed it";
    let draft = Draft::new(Code::GoalChanged, message, next).path(name);
    answer.add(draft.detail(text::shorten(diff.trim_end(), MAX_DIFF_CHARS)));
}

/// Wrapping a text anew does not change it.
fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}
