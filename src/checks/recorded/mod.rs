//! The `recorded` and `attested` checks: what the newest record says of the target's content.

mod lookup;

use super::workplace::{Workplace, revision};
use super::{Answer, Check, CheckKind, Context, Draft, Kind, Policy, Step, Stop};
use crate::checks::context::missing;
use crate::evidence::records::{Conclusion, Declared, Record};
use crate::git::Repo;
use crate::git::status::FILTERS_FACT;
use crate::model::codes::Code;
use crate::model::receipt::Observation;
use crate::policy::reader::Table;
use crate::policy::suspect::Syntax;
use crate::policy::values::{Arguments, Period};
use crate::policy::{Needs, Patterns, Source};
use crate::support::secrets::redact;
use crate::support::text::{self, shell_word};
use lookup::{Found, Lookup, Validity};

/// A command whose newest record on this content must have passed.
#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct Recorded {
    pub run: Arguments,
    /// The files that the result depends on. The default is everything not ignored.
    pub inputs: Option<Patterns>,
    pub max_age: Option<Period>,
    /// The JUnit report that the command writes. With `*`, several.
    pub junit: Option<String>,
}

impl CheckKind for Recorded {
    fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Files, &["junit"]);
        let (inputs, max_age, junit) = (
            table.get("inputs"),
            table.get("max_age"),
            table.get("junit"),
        );
        let run = table.require("run", "[\"cargo\", \"test\"]")?;
        Some(Self {
            run,
            inputs,
            max_age,
            junit,
        })
    }

    fn needs(&self) -> Needs<'_> {
        Needs::of(Source::Stored)
    }

    fn run(&self, context: &Context<'_>) -> Answer {
        run(context, &self.declared(&context.check.id), "record")
    }
}

impl Recorded {
    fn declared<'a>(&'a self, id: &'a str) -> Declared<'a> {
        Declared {
            id,
            run: Some(&self.run.0),
            junit: self.junit.as_deref(),
            inputs: self.inputs.as_ref(),
            max_age: self.max_age.map(|age| age.0),
        }
    }
}

/// Something that a person saw on this content.
#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct Attested {
    /// The files that it depends on. The default is everything not ignored.
    pub inputs: Option<Patterns>,
    pub max_age: Option<Period>,
}

impl CheckKind for Attested {
    fn read(table: &Table<'_>) -> Option<Self> {
        Some(Self {
            inputs: table.get("inputs"),
            max_age: table.get("max_age"),
        })
    }

    fn needs(&self) -> Needs<'_> {
        Needs::of(Source::Stored)
    }

    fn run(&self, context: &Context<'_>) -> Answer {
        run(context, &self.declared(&context.check.id), "attestation")
    }
}

impl Attested {
    fn declared<'a>(&'a self, id: &'a str) -> Declared<'a> {
        Declared {
            id,
            run: None,
            junit: None,
            inputs: self.inputs.as_ref(),
            max_age: self.max_age.map(|age| age.0),
        }
    }
}

/// What a record of this check is bound to, if it keeps records.
pub fn declared(check: &Check) -> Option<Declared<'_>> {
    match &check.kind {
        Kind::Recorded(keys) => Some(keys.declared(&check.id)),
        Kind::Attested(keys) => Some(keys.declared(&check.id)),
        _ => None,
    }
}

/// The reports that the policy's commands write, which are no check's inputs.
pub fn reports_of(policy: &Policy) -> Vec<&str> {
    let checks = policy.checks.iter();
    checks.filter_map(|check| declared(check)?.junit).collect()
}

fn run(context: &Context<'_>, check: &Declared<'_>, noun: &str) -> Answer {
    let mut answer = Answer::default();
    let mut seen = Observation {
        source: noun.to_owned(),
        ..Observation::default()
    };
    if let Err(draft) = look_up(context, check, &mut answer, &mut seen) {
        answer.add(*draft);
    }
    answer.observation = Some(seen);
    answer
}

fn look_up(
    context: &Context<'_>,
    check: &Declared<'_>,
    answer: &mut Answer,
    seen: &mut Observation,
) -> Stop<()> {
    let (repo, id, noun) = (context.repo()?, &context.check.id, seen.source.clone());
    let tag = if check.needs_tag() {
        context.tag()?
    } else {
        None
    };
    let settle = || settling_command(context, &repo, check, tag.as_deref());
    let found = Lookup::new(context, &repo, check, tag.as_deref())?.decide()?;
    answer.fact("content", found.content.to_string());
    if !found.filters_run.is_empty() {
        answer.fact(FILTERS_FACT, Vec::from_iter(found.filters_run.clone()));
    }
    let (record, why) = match &found.validity {
        Validity::NoInputs => {
            let message =
                format!("the inputs of {id} match no file, so no {noun} can be about them");
            return Err(missing(message, "correct `inputs` in the policy"));
        }
        Validity::Missing => {
            seen.summary = Some("none yet".to_owned());
            seen.settle = Some(settle().render(context.reader));
            return Err(missing(format!("{id} has no {noun}"), settle()));
        }
        Validity::Damaged { file, why } => {
            let draft = Draft::new(
                Code::ProviderInvalidOutput,
                format!("the newest {noun} of {id} is damaged: {why}"),
                settle(),
            );
            return Err(draft.detail(format!("It is {}.", file.display())).into());
        }
        Validity::Current(record) => (record, None),
        Validity::Outdated(record, why) => (record, Some(why)),
    };

    let age = context
        .request
        .now
        .duration_since(record.recorded_at)
        .as_secs();
    let history = format!("{}, {}", record.headline(), text::ago(age));
    seen.commit = record.commit().map(|commit| commit.to_string());
    seen.observed_at = Some(record.recorded_at);
    seen.age_seconds = Some(if (-lookup::CLOCK_SKEW_SECONDS..0).contains(&age) {
        0
    } else {
        age
    });
    add_facts(answer, record);
    if let Some(why) = why {
        let summary = match record.result {
            Conclusion::Inconclusive => format!("last run {history}"),
            _ => format!("last {history}"),
        };
        let mut draft = Draft::new(
            Code::EvidenceStale,
            format!("{id} {why}; {summary}"),
            settle(),
        );
        if !record.untracked.is_empty() && found.content != record.content.as_str() {
            let files = record.untracked.join(", ");
            draft = draft.detail(format!(
                "Its inputs included untracked files: {}.",
                text::shorten(&files, 500)
            ));
        }
        (seen.summary, seen.settle) = (Some(summary), Some(settle().render(context.reader)));
        return Err(draft.into());
    }

    name_the_side(context, &found, record, answer, seen);
    seen.summary = Some(match &record.statement {
        Some(statement) => format!("{history}: {}", text::shorten(statement, 200)),
        None => history,
    });
    let reason = text::shorten(
        record.reason.as_deref().unwrap_or("no reason was kept"),
        2000,
    );
    match record.result {
        Conclusion::Passed | Conclusion::Attested => Ok(()),
        Conclusion::Failed => {
            let message = format!("{id} failed on this content: {reason}");
            Err(Draft::new(
                Code::EvidenceFailed,
                message,
                Step::say("mend it, then: ").append(settle()),
            )
            .into())
        }
        Conclusion::Inconclusive => {
            seen.settle = Some(settle().render(context.reader));
            let message = format!("the newest run of {id} proves nothing: {reason}");
            Err(missing(message, settle()))
        }
    }
}

fn add_facts(answer: &mut Answer, record: &Record) {
    let tests = record.tests;
    let masked = |text: &Option<String>| text.as_deref().map(redact).into();
    let facts: [(&str, serde_json::Value); 8] = [
        ("recorded_content", record.content.as_str().into()),
        ("exit_status", record.exit_status.into()),
        ("run_ms", record.duration_ms.into()),
        ("tests_passed", tests.map(|tests| tests.passed).into()),
        ("tests_failed", tests.map(|tests| tests.failed).into()),
        ("tests_skipped", tests.map(|tests| tests.skipped).into()),
        ("attested_by", masked(&record.attested_by)),
        ("statement", masked(&record.statement)),
    ];
    for (name, value) in facts.into_iter().filter(|(_, value)| !value.is_null()) {
        answer.fact(name, value);
    }
}

/// On a pull request, says whether the record is of the head or of the test merge.
fn name_the_side(
    context: &Context<'_>,
    found: &Found,
    record: &Record,
    answer: &mut Answer,
    seen: &mut Observation,
) {
    let Some(merge) = context.target.ok().and_then(|target| target.merge_commit) else {
        return;
    };
    // Where both hold the same inputs, it is of the one that was checked out.
    let (fact, words) = match found.commit == merge || record.commit() == Some(merge) {
        true => ("merge_commit", "merge commit"),
        false => ("head", "head"),
    };
    answer.fact("record_of", fact);
    seen.source += &format!(" of the {words}");
}

fn settling_command(
    context: &Context<'_>,
    repo: &Repo,
    check: &Declared<'_>,
    tag: Option<&str>,
) -> Step {
    let is_checked_out = |commit| repo.find_ref("HEAD").is_ok_and(|head| head == Some(commit));
    let elsewhere = context.revision().ok().map(|target| target.commit);
    let elsewhere = elsewhere.filter(|id| context.request.steps_apply_here && !is_checked_out(*id));
    let branch = elsewhere.and_then(|_| context.local_branch());
    let workplace = branch.map(|branch| Workplace::of_branch(repo, &branch));

    let paths = context.path_flags(matches!(workplace, Some(Workplace::Worktree(_))));
    let mut command = format!("record {}{paths}", context.check.id);
    command.extend(tag.map(|tag| format!(" --target {}", shell_word(tag))));
    if check.run.is_none() {
        command += " --attest \"what was seen\"";
    }
    let record = Step::default().closeout(command);
    match (workplace, elsewhere) {
        (Some(workplace), _) => workplace.step("", record),
        (None, Some(commit)) => Step::default()
            .git(format!("switch --detach {}", revision(commit)))
            .append(record),
        (None, None) => record,
    }
}
