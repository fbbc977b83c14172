//! The rule for all that a release carries: every blob that its history reaches.

use super::note_use;

use crate::checks::{Answer, Draft, GitContext, Step};
use crate::git::scan::{History, Paths};
use crate::git::{self, ByteSlice};
use crate::model::codes::Code;
use crate::model::vocabulary::Stage;
use crate::policy::{Located, Patterns, Size};
use crate::support::text;

const CODE: Code = Code::HistoryTooLarge;

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let parts = context.policy.budget.parts();
    let limits: Vec<_> = parts
        .filter_map(|(paths, set)| Some((paths, set.max_history_size.as_ref()?)))
        .collect();
    let is_due = context.target.stage == Stage::Release && !limits.is_empty();
    let Some((root, _)) = context.target.object.filter(|_| is_due) else {
        return Ok(());
    };
    let graph = context.target.repo.scan(&context.request.progress)?;
    let history = graph.history(&[root])?;
    // What is here may already be too much, so the limits are judged all the same.
    let gaps = history.gaps();
    for gap in &gaps {
        let draft = Draft::of_git_error(gap);
        answer.add_once(draft.detail("So max_history_size could not be checked."));
    }
    if gaps.is_empty() {
        answer.fact("history_bytes", history.blobs.bytes);
    }
    for (paths, allowed) in limits {
        let limit = Limit {
            context,
            history: &history,
            paths,
            allowed,
        };
        let used = match paths {
            None => Some(history.blobs.bytes),
            Some(paths) => history.bytes_at(|path| paths.matches(path)),
        };
        if let Some(used) = used.filter(|_| gaps.is_empty()) {
            note_use(answer, "max_history_size", paths, used, allowed.value.0);
        }
        if used.unwrap_or(history.blobs.bytes) > allowed.value.0 {
            answer.add(limit.exceeded(used)?);
        }
    }
    Ok(())
}

struct Limit<'a> {
    context: &'a GitContext<'a>,
    history: &'a History<'a>,
    paths: Option<&'a Patterns>,
    allowed: &'a Located<Size>,
}

impl Limit<'_> {
    fn covers(&self, path: &[u8]) -> bool {
        self.paths.is_none_or(|paths| paths.matches(path))
    }

    /// Without `used`, the scope could not be weighed, and the whole history stands in for it.
    fn exceeded(&self, used: Option<u64>) -> git::Result<Draft> {
        let (value, allowed) = (
            used.unwrap_or(self.history.blobs.bytes),
            self.allowed.value.0,
        );
        let (shown, limit) = text::bytes_over(value, allowed);
        let bound = match used {
            None => "up to ",
            Some(_) if self.history.gaps().is_empty() => "",
            Some(_) => "at least ",
        };
        let part = self
            .paths
            .map(|p| format!(" under {}", p.written().join(", ")));
        let message = format!(
            "history holds {bound}{shown} of files{}; the limit is {limit} ({})",
            part.unwrap_or_default(),
            self.context.policy.place_of(self.allowed)
        );
        let next = Step::say("see where the weight is with `")
            .closeout("size")
            .then("`, then rewrite history, or raise max_history_size in a change of its own");
        let mut draft = Draft::new(CODE, message, next)
            .evidence("value", value)
            .evidence("limit", allowed);
        if used.is_none() {
            return Ok(draft.detail(
                "A tree repeats its folders to spell too many paths to match, so every file counts.",
            ));
        }
        draft.excused_by = self.excuse();
        self.with_largest(draft)
    }

    /// An exception with paths takes those files out of the sum.
    fn excuse(&self) -> Option<usize> {
        let exceptions = self.context.policy.exceptions.iter().enumerate();
        let now = self.context.request.now;
        let exceptions: Vec<_> = exceptions
            .filter(|(_, e)| e.code == CODE && e.paths.is_some() && !e.has_expired(now))
            .collect();
        exceptions.first()?;
        let used = std::cell::OnceCell::new();
        let rest = self.history.bytes_at(|path| {
            let excuse = exceptions.iter().find(|(_, e)| e.is_for(CODE, Some(path)));
            if let Some((index, _)) = excuse.filter(|_| self.covers(path)) {
                used.get_or_init(|| *index);
            }
            excuse.is_none() && self.covers(path)
        })?;
        used.into_inner().filter(|_| rest <= self.allowed.value.0)
    }

    fn with_largest(&self, draft: Draft) -> git::Result<Draft> {
        let history = self.history;
        let mut blobs = history.every_blob.clone();
        blobs.retain(|blob| blob.path != Paths::ROOT);
        blobs.sort_by_key(|blob| std::cmp::Reverse(history.weight_of(*blob).bytes));
        let mut placed = blobs.iter().map(|b| (*b, history.paths.spell(b.path)));
        let largest = placed.find(|(_, path)| self.covers(path));
        let Some((blob, path)) = largest else {
            return Ok(draft);
        };
        let Some(commit) = history.origin_of(blob) else {
            return Ok(draft);
        };
        Ok(draft.commit(commit).detail(format!(
            "The largest is {}, {}, in {}.",
            text::plain(&path.to_str_lossy()),
            text::bytes(history.weight_of(blob).bytes),
            self.context.describe(commit)?
        )))
    }
}
