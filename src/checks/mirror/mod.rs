//! The `mirror` check: does each backup follow the one before it, deletions included?

mod compare;
pub mod disk;

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Answer, Context, Draft, Stop};
use crate::checks::CheckKind;
use crate::model::codes::Code;
use crate::model::vocabulary::Outcome;
use crate::policy::Patterns;
use crate::policy::reader::Table;
use crate::policy::suspect::Syntax;
use crate::policy::values::OneOrMore;
use crate::support::secrets::redact;
use crate::support::text;
use compare::{COPY, Comparison, ORIGINAL, Sample};
use disk::Unreadable;

const MAX_FOLDERS: usize = 100;

/// A folder and its backups, each of which must hold what the one before it does.
#[derive(Clone, Debug, schemars::JsonSchema)]
pub struct Mirror {
    pub source: String,
    /// The first follows `source`, the second follows the first, and so on.
    #[schemars(with = "OneOrMore")]
    pub copies: Vec<String>,
    /// What is left out on both sides.
    #[schemars(with = "Option<Patterns>")]
    pub exclude: Patterns,
}

impl CheckKind for Mirror {
    fn read(table: &Table<'_>) -> Option<Self> {
        table.doubt(Syntax::Text, &["source", "copies"]);
        let source = table.require("source", "\"~/photos\"");
        let copies = folders(table, "copies", "[\"/mnt/backup/photos\"]");
        let exclude = table.get("exclude").unwrap_or_default();
        Some(Self {
            source: source?,
            copies: copies?,
            exclude,
        })
    }

    fn run(&self, context: &Context<'_>) -> Answer {
        context.observe(&self.source, |answer| {
            let (mut copies, mut summaries) = (Vec::new(), Vec::new());
            let originals = [&self.source].into_iter().chain(&self.copies);
            for (original, copy) in originals.zip(&self.copies) {
                let names = [original.as_str(), copy.as_str()];
                let (outcome, found) = match compare_pair(context, self, names) {
                    Ok(found) => (report(&found, names, answer), Some(found)),
                    Err(draft) => {
                        let outcome = match draft.code {
                            Code::MirrorDrift => Outcome::Fail,
                            _ => Outcome::Unknown,
                        };
                        answer.add_once(*draft);
                        (outcome, None)
                    }
                };
                answer.outcome = answer.outcome.max(Some(outcome));
                summaries.push(match (outcome, &found) {
                    (Outcome::Pass, Some(found)) => {
                        format!("{copy} follows, {}", text::count(found.files, "file"))
                    }
                    (Outcome::Fail, _) => format!("{copy} has drifted"),
                    _ => format!("{copy} is unknown"),
                });
                let count = |of: fn(&Comparison) -> u64| found.as_ref().map(of);
                copies.push(json!({
                "path": redact(copy),
                "follows": redact(original),
                "outcome": outcome,
                "files": count(|found| found.files),
                "missing": count(|found| found.missing.count),
                "changed": count(|found| found.changed.count),
                "extra": count(|found| found.extra.count),
                "unreadable": count(|found| found.unreadable.iter().map(|side| side.count).sum()),
            }));
            }
            answer.fact("copies", copies);
            Ok(summaries.join("; "))
        })
    }
}

/// A key that names at least one folder, since with none the check could not fail.
pub(super) fn folders(table: &Table<'_>, key: &'static str, example: &str) -> Option<Vec<String>> {
    let folders: Vec<String> = table.require(key, example)?;
    if !(1..=MAX_FOLDERS).contains(&folders.len()) {
        let reason = format!("must name from 1 to {MAX_FOLDERS} folders");
        table.refuse_as(key, reason, format!("write it like {example}"));
    }
    Some(folders)
}

/// The real place of a folder that the policy names, if it can be listed.
pub fn readable_folder(context: &Context<'_>, written: &str) -> Stop<PathBuf> {
    let folder = context.path(written)?.canonicalize();
    let listable = folder.and_then(|folder| folder.read_dir().map(|_| folder));
    listable.map_err(|error| Unreadable::new(Path::new(""), &error).draft(written).into())
}

/// An empty source looks the same as a disk that is not mounted.
pub fn empty_source(written: &str) -> Draft {
    let empty = Unreadable {
        path: PathBuf::new(),
        reason: "it holds no files, like a mount point with nothing mounted".to_owned(),
    };
    empty.draft(written)
}

fn compare_pair(context: &Context<'_>, keys: &Mirror, names: [&str; 2]) -> Stop<Comparison> {
    let original = readable_folder(context, names[ORIGINAL])?;
    let copy = readable_folder(context, names[COPY])?;
    if original == copy {
        let message = format!("{} is {} itself, and no copy", names[COPY], names[ORIGINAL]);
        let next = "make a real copy there, or correct `copies`";
        return Err(Draft::new(Code::MirrorDrift, message, next)
            .path(names[COPY])
            .into());
    }
    let activity = context.request.progress.begin(names[COPY]);
    let found = compare::compare([&original, &copy], &keys.exclude, |files| {
        activity.update(format!("{}: {}", names[COPY], text::count(files, "file")));
    });
    if found.files == 0 {
        // All that it holds may be a `lost+found` that only root can list.
        let mut causes = found.unreadable[ORIGINAL].examples.iter();
        let cause = causes.next().map(|one| one.draft(names[ORIGINAL]));
        return Err(cause
            .unwrap_or_else(|| empty_source(names[ORIGINAL]))
            .into());
    }
    Ok(found)
}

fn report(found: &Comparison, names: [&str; 2], answer: &mut Answer) -> Outcome {
    for (side, top) in found.unreadable.iter().zip(names) {
        let mut drafts: Vec<_> = side.examples.iter().map(|one| one.draft(top)).collect();
        if let more @ 1.. = side.count - drafts.len() as u64 {
            let note = format!(
                "{} under {top} cannot be compared either.",
                text::count(more, "more path")
            );
            let last = drafts.pop().map(|last| last.detail(note));
            drafts.extend(last);
        }
        drafts.into_iter().for_each(|draft| answer.add_once(draft));
    }
    let drift = drift(found, names);
    let outcome = match found.unreadable.each_ref().map(|side| side.count) {
        [0, _] if drift.is_some() => Outcome::Fail,
        [0, 0] => Outcome::Pass,
        _ => Outcome::Unknown,
    };
    answer.drafts.extend(drift);
    outcome
}

fn drift(found: &Comparison, [original, copy]: [&str; 2]) -> Option<Draft> {
    let mut kinds = vec![
        ("missing", &found.missing),
        ("changed", &found.changed),
        ("extra", &found.extra),
    ];
    kinds.retain(|(_, sample)| sample.count > 0);
    let first = kinds.first()?.1.examples.first()?;
    let counts = kinds
        .iter()
        .map(|(kind, sample)| format!("{} {kind}", sample.count));
    let counts = counts.collect::<Vec<_>>().join(", ");
    let mut draft = Draft::new(
        Code::MirrorDrift,
        format!("{copy} does not follow {original}: {counts}"),
        "look at these paths, then run the backup again, deletions included",
    );
    // An exception for one example must not excuse the rest.
    draft = match kinds[..] {
        [(_, Sample { count: 1, .. })] => draft.path(disk::below(copy, first)),
        _ => draft.path(copy),
    };
    for (kind, sample) in kinds {
        let shown = |path: &PathBuf| redact(&disk::slashed(path).to_string());
        let examples: Vec<_> = sample.examples.iter().map(shown).collect();
        draft = draft
            .detail(text::examples(kind, &examples, sample.count))
            .evidence(kind, examples);
    }
    Some(draft)
}
