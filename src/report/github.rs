//! The `github` format: annotations as workflow commands, and then the text for the log.

use super::annotation::{Annotation, Question};
use crate::model::receipt::Receipt;
use crate::model::vocabulary::{Effect, Named, Verdict};
use crate::support::text::{self, count, is_unprintable, plain};

/// The runner keeps this many annotations of each level from one step.
const MAX_PER_LEVEL: usize = 10;

pub fn render(receipt: &Receipt) -> String {
    let all = Question::ALL.iter().map(|q| (*q, q.annotations(receipt)));
    let goals = super::task::goals(receipt).map(|goal| (Effect::Note, format!("Goal: {goal}")));
    commands(receipt, &all.collect::<Vec<_>>(), &Vec::from_iter(goals))
        + &super::text::render(receipt)
}

/// Writes workflow commands for the verdicts, then for `notes` about the run itself, and then for
/// as many annotations as the runner keeps.
pub fn commands(
    receipt: &Receipt,
    questions: &[(Question, Vec<Annotation>)],
    notes: &[(Effect, String)],
) -> String {
    let level_of = |question: Question| match question.verdict(receipt) {
        Verdict::Block => Effect::Block,
        Verdict::Warn => Effect::Warn,
        Verdict::Pass | Verdict::NotApplicable => Effect::Note,
    };
    let mut used = [0; Effect::ALL.len()];
    let first = questions.iter().map(|(question, _)| level_of(*question));
    for level in first.chain(notes.iter().map(|(level, _)| *level)) {
        used[level as usize] += 1;
    }

    // The questions take turns, so that one cannot crowd out the other.
    let mut shown = vec![Vec::new(); questions.len()];
    let longest = questions.iter().map(|(_, all)| all.len()).max();
    for turn in 0..longest.unwrap_or(0) {
        for ((_, all), shown) in questions.iter().zip(&mut shown) {
            if let Some(next) = all.get(turn)
                && used[next.level as usize] < MAX_PER_LEVEL
            {
                used[next.level as usize] += 1;
                shown.push(next);
            }
        }
    }

    let mut lines = String::new();
    for ((question, all), shown) in questions.iter().zip(&shown) {
        let mut message = question.headline(receipt);
        if let more @ 1.. = all.len() - shown.len() {
            let more = count(more, "more finding");
            message += &format!(". Not annotated: {more}; see the summary or the receipt");
        }
        let title = ("title", format!("closeout / {question}"));
        lines += &command(level_of(*question), &[title], &message);
    }
    for (level, note) in notes {
        let note = plain(&text::shorten(note, 400));
        lines += &command(*level, &[("title", "closeout".to_owned())], &note);
    }
    lines + &shown.concat().into_iter().map(annotate).collect::<String>()
}

fn annotate(annotation: &Annotation) -> String {
    let mut properties = Vec::new();
    if let Some(path) = &annotation.path {
        // The format can escape line ends, but no other control character.
        let is_exact = path
            .chars()
            .all(|c| "\r\n".contains(c) || !is_unprintable(c));
        properties.push(("file", if is_exact { path.clone() } else { plain(path) }));
        if let Some(line) = annotation.line {
            properties.push(("line", line.to_string()));
            properties.extend(annotation.column.map(|column| ("col", column.to_string())));
        }
    }
    properties.push(("title", annotation.title.clone()));
    command(annotation.level, &properties, &annotation.message)
}

fn command(level: Effect, properties: &[(&str, String)], message: &str) -> String {
    let name = match level {
        Effect::Block => "error",
        Effect::Warn => "warning",
        Effect::Note | Effect::Pass => "notice",
    };
    let properties = properties.iter().map(|(key, value)| {
        let value = escape(value).replace(':', "%3A").replace(',', "%2C");
        format!("{key}={value}")
    });
    let properties = properties.collect::<Vec<_>>().join(",");
    format!("::{name} {properties}::{}\n", escape(message))
}

fn escape(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}
