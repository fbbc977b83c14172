//! The `mirror` check: does each backup follow the one before it, deletions included?

mod compare;
pub mod disk;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Answer, Context, Draft, Stop};
use crate::codes::Code;
use crate::policy::kinds::mirror::Mirror;
use crate::secrets::redact;
use crate::text;
use crate::vocabulary::Outcome;
use compare::{COPY, Comparison, ORIGINAL, Sample};
use disk::Unreadable;

pub fn run(context: &Context<'_>, keys: &Mirror) -> Answer {
    context.observe(&keys.source, |answer| {
        let (mut copies, mut summaries) = (Vec::new(), Vec::new());
        let originals = [&keys.source].into_iter().chain(&keys.copies);
        for (original, copy) in originals.zip(&keys.copies) {
            let names = [original.as_str(), copy.as_str()];
            let (outcome, found) = match compare_pair(context, keys, names) {
                Ok(found) => (report(&found, names, answer), Some(found)),
                Err(draft) => {
                    let is_drift = draft.code == Code::MirrorDrift;
                    answer.add_once(*draft);
                    (
                        if is_drift {
                            Outcome::Fail
                        } else {
                            Outcome::Unknown
                        },
                        None,
                    )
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
        let more = if sample.count > examples.len() as u64 {
            ", …"
        } else {
            ""
        };
        draft = draft
            .detail(text::plain(&format!(
                "{kind}: {}{more}",
                examples.join(", ")
            )))
            .evidence(kind, Value::from(examples));
    }
    Some(draft)
}
