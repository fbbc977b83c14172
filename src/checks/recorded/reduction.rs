//! Whether a record ran fewer tests than the same check did on the base's content.

use super::lookup::{Decision, Lookup};
use crate::checks::{Context, Draft};
use crate::evidence::records::Record;
use crate::git::{self, Repo};
use crate::model::codes::Code;
use crate::support::text;

pub fn find(
    context: &Context<'_>,
    repo: &Repo,
    lookup: &Lookup<'_>,
    found: &Decision,
    record: &Record,
) -> Option<Draft> {
    let now = record.tests?;
    let is_other = |entry: &_| !record.is_described_by(entry);
    let base = context.revision().ok()?.base;
    let base = base.filter(|_| lookup.shelves.entries.iter().any(is_other))?;
    // Tests that the base has gained since the fork were not removed by this change.
    let fork = repo.merge_base(found.commit, base).ok()??;
    let before = lookup.record_of(fork)?.tests?;
    let [ran, ran_before] = [now, before].map(|tests| tests.passed.saturating_add(tests.failed));
    if ran >= ran_before && now.skipped <= before.skipped {
        return None;
    }
    let message = format!(
        "{} ran {} and skipped {}; on the base at {} it ran {ran_before} and skipped {}",
        context.check.id,
        text::count(ran, "test"),
        now.skipped,
        git::short(fork),
        before.skipped
    );
    let next = "restore the tests, or say in the change why they went";
    let draft = Draft::new(Code::TestsReduced, message, next)
        .evidence("tests_run", ran)
        .evidence("tests_skipped", now.skipped)
        .evidence("base_tests_run", ran_before)
        .evidence("base_tests_skipped", before.skipped);
    Some(match record.skipped_tests() {
        Some(names) if now.skipped > before.skipped => draft.detail(format!("Skipped: {names}.")),
        _ => draft,
    })
}
