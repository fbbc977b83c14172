//! Runs one check of evidence: its prerequisites, its kind, and its say over a record.

use std::time::Instant;

use super::elsewhere;
use super::judge::{Judge, Judged};
use crate::checks::{self, Answer, Context, Draft, Step, Whereabouts};
use crate::codes::Code;
use crate::policy::{Check, Kind, Policy};
use crate::receipt::{CheckReport, Observation};
use crate::request::Request;
use crate::vocabulary::Outcome;

pub fn judge<'a>(
    request: &'a Request,
    policy: &'a Policy,
    check: &'a Check,
    reader: &'a Whereabouts,
) -> Judge<'a> {
    let is_required = check.required.contains(&request.stage);
    Judge {
        request,
        policy,
        check,
        is_required,
        reader,
    }
}

pub fn run_check(context: &Context<'_>, reader: &Whereabouts) -> Judged {
    let started = Instant::now();
    let judge = judge(context.request, context.policy, context.check, reader);
    let answer = match (&context.check.kind, not_to_be_run(context)) {
        (_, Some(answer)) => answer,
        (Kind::Admission { .. } | Kind::Budget { .. } | Kind::Hook, _) => {
            return elsewhere::run(context, &judge);
        }
        (Kind::Recorded(keys), _) => checks::recorded::recorded(context, keys),
        (Kind::Attested(keys), _) => checks::recorded::attested(context, keys),
        (Kind::Command(keys), _) => checks::readback::command(context, keys),
        (Kind::File(keys), _) => checks::readback::file(context, keys),
        (Kind::Http(keys), _) => checks::readback::http(context, keys),
        (Kind::GitRef(keys), _) => checks::readback::git_ref(context, keys),
        (Kind::Provider(keys), _) => checks::readback::provider(context, keys),
        (Kind::GithubCheck(keys), _) => checks::github::check_run(context, keys),
        (Kind::GithubRelease(keys), _) => checks::github::release(context, keys),
        (Kind::GithubDeployment(keys), _) => checks::github::deployment(context, keys),
        (Kind::Supply(keys), _) => checks::supply::run(context, keys),
        (Kind::Mirror(keys), _) => checks::mirror::run(context, keys),
        (Kind::Task(keys), _) => checks::task::run(context, keys),
        (Kind::ToolFailures(keys), _) => checks::tool_failures::run(context, keys),
    };
    judge.judge(answer, started.elapsed())
}

/// The answer of a check that is skipped, or whose prerequisite did not pass.
fn not_to_be_run(context: &Context<'_>) -> Option<Answer> {
    let check = context.check;
    let unmet = check
        .needs
        .iter()
        .find_map(|id| match context.earlier.get(id) {
            Some(report) if report.outcome == Outcome::Pass => None,
            Some(report) => Some((
                format!("needs {id}, whose outcome is {}", report.outcome),
                Step::say(format!("settle {id} first")),
            )),
            None => Some((
                format!("needs {id}, which is not selected and so unknown"),
                context.rerun(""),
            )),
        });
    let (outcome, summary, draft) = match (&check.skip, unmet) {
        (Some(reason), _) => (Outcome::Skip, reason.clone(), None),
        (None, Some((why, next))) => {
            let draft = Draft::new(
                Code::PrerequisiteNotPassed,
                format!("{} {why}", check.id),
                next,
            );
            (Outcome::Block, why, Some(draft))
        }
        (None, None) => return None,
    };
    Some(Answer {
        drafts: Vec::from_iter(draft),
        outcome: Some(outcome),
        observation: Some(Observation {
            source: "not run".to_owned(),
            summary: Some(summary),
            ..Observation::default()
        }),
        was_not_invoked: true,
        ..Answer::default()
    })
}

/// Where a live check contradicts a record of the same fact, the live one decides.
pub fn overrule(judge: Judge<'_>, record: &mut Judged, live: &CheckReport) {
    let stored = &record.report;
    if !matches!(
        (stored.outcome, live.outcome),
        (Outcome::Pass, Outcome::Fail) | (Outcome::Fail, Outcome::Pass)
    ) {
        return;
    }
    // Of two live checks that disagree, the failure stands.
    let was_overruled = stored.facts.contains_key("overruled_by");
    if was_overruled && live.outcome == Outcome::Pass {
        return;
    }
    let message = format!(
        "the record of {} says {}, but {} says {} now",
        stored.id, stored.outcome, live.id, live.outcome
    );
    let next = format!("find out what has changed, then record {} again", stored.id);
    let mut answer = Answer::of(
        Draft::new(Code::EvidenceConflict, message, next).evidence("live_check", live.id.as_str()),
    );
    answer.facts.clone_from(&stored.facts);
    answer.fact("overruled_by", live.id.as_str());
    answer.outcome = Some(live.outcome);
    answer.observation.clone_from(&stored.observation);
    *record = judge.judge(answer, std::time::Duration::from_millis(stored.duration_ms));
}
