//! Finds what the checks of this run say about one entry of a task file.

use crate::checks::{Answer, Context, Draft};
use crate::evidence::handover::Entry;
use crate::evidence::handover::task_state::{Claim, ClaimStatus, Evidence, Work};
use crate::model::codes::Code;
use crate::model::receipt::CheckReport;
use crate::model::vocabulary::Outcome;
use crate::policy::{Kinds, Source};
use crate::support::text;

/// Why a named check has no answer in this run.
#[derive(Clone, Copy)]
enum Gap {
    NoSuchCheck,
    AnotherTask,
    Frozen,
    NotSelected,
    OneItemOnly,
}

impl Gap {
    fn note(self) -> &'static str {
        match self {
            Self::NoSuchCheck => "the policy has no such check",
            Self::AnotherTask => "a task file is no evidence",
            Self::Frozen => "not run, since its owner is frozen",
            Self::NotSelected => "not selected in this run",
            Self::OneItemOnly => "run for one item only",
        }
    }
}

fn report_of<'a>(context: &Context<'a>, id: &str) -> Result<&'a CheckReport, Gap> {
    let check = context.policy.check(id).ok_or(Gap::NoSuchCheck)?;
    let is_one_item = check.kind.needs().takes_item && context.request.item.is_some();
    match (check.source(), context.earlier.get(id)) {
        (Source::OtherChecks, _) => Err(Gap::AnotherTask),
        (_, Some(report)) if is_one_item && report.outcome == Outcome::Pass => {
            Err(Gap::OneItemOnly)
        }
        (_, Some(report)) => Ok(report),
        (_, None) if context.policy.is_frozen(&check.owner) => Err(Gap::Frozen),
        (_, None) => Err(Gap::NotSelected),
    }
}

pub fn work(context: &Context<'_>, entry: &Entry) -> Work {
    let evidence = entry.evidence.iter().map(|id| {
        let report = report_of(context, id);
        let seen = |report: &CheckReport| match &report.observation {
            Some(observation) => observation.observed_at,
            None => Some(context.request.now),
        };
        Evidence {
            check: id.clone(),
            outcome: report.map_or(Outcome::Unknown, |report| report.outcome),
            observed_at: report.ok().and_then(seen),
            note: report.err().map(|gap| gap.note().to_owned()),
        }
    });
    Work {
        result: entry.result.clone(),
        date: entry.date,
        line: entry.line,
        evidence: evidence.collect(),
    }
}

/// Adds a finding unless the claim is confirmed.
pub fn judge(context: &Context<'_>, file: &str, entry: &Entry, answer: &mut Answer) -> Claim {
    let work = work(context, entry);
    let status = work.status();
    let (code, what, next) = match status {
        ClaimStatus::Confirmed => return Claim { status, work },
        ClaimStatus::Contradicted => (
            Code::ClaimContradicted,
            "its evidence fails",
            "mend the work, or move the entry to [[remaining]]".to_owned(),
        ),
        ClaimStatus::Unverified => (
            Code::ClaimUnverified,
            "nothing confirms that now",
            settle(context, &work),
        ),
    };
    let (line, result) = (entry.line, text::shorten(&entry.result, 100));
    let message = format!("{file}:{line}: \"{result}\" is claimed, but {what}");
    let mut draft = Draft::new(code, message, next).path(file).line(line);
    for evidence in work
        .evidence
        .iter()
        .filter(|one| one.outcome != Outcome::Pass)
    {
        draft = draft.detail(text::plain(&evidence.to_string()));
    }
    answer.add(draft);
    Claim { status, work }
}

/// The way to an answer from the first check that has none.
fn settle(context: &Context<'_>, work: &Work) -> String {
    let Some(Evidence { check: id, .. }) = work
        .evidence
        .iter()
        .find(|one| one.outcome != Outcome::Pass)
    else {
        return "name the checks that show it, as in evidence = [\"unit\"]".to_owned();
    };
    match report_of(context, id) {
        Ok(report) => {
            let own = report
                .observation
                .as_ref()
                .and_then(|seen| seen.settle.clone());
            own.unwrap_or_else(|| format!("get {id} to pass, or name other evidence"))
        }
        Err(Gap::NoSuchCheck) => {
            let ids: Vec<_> = context
                .policy
                .checks
                .iter()
                .map(|check| &check.id)
                .collect();
            format!(
                "declare it in the policy, or correct its id: {}",
                text::suggest(id, &ids)
            )
        }
        Err(Gap::AnotherTask) => "name the checks that the other file rests on".to_owned(),
        Err(Gap::OneItemOnly) => "run again without --item".to_owned(),
        Err(Gap::NotSelected) if context.request.scope.is_required_only => {
            format!("add \"push\" to `required` of {id}, so that the hook runs it")
        }
        Err(Gap::Frozen | Gap::NotSelected) => {
            format!("run again with {id} in --check, or its owner in --owner")
        }
    }
}
