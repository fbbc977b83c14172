//! Exceptions that have outlived their date or their purpose.

use super::scans_whole_tree;
use crate::checks::{Answer, Draft, GitContext};
use crate::git;
use crate::model::codes::Code;
use crate::policy::Exception;

/// Codes for which a scan of the whole tree finds every case.
const WHOLE_TREE_CODES: [Code; 5] = [
    Code::FileTooLarge,
    Code::LfsPointerMissing,
    Code::ForbiddenPath,
    Code::TreeTooLarge,
    Code::TooManyFiles,
];

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let scan_was_complete = scans_whole_tree(context)
        && context.target.commit().is_some()
        && answer
            .drafts
            .iter()
            .all(|draft| draft.code.rule().can_be_softened());
    let mut drafts = Vec::new();
    for exception in &context.policy.exceptions {
        let paths = exception
            .paths
            .as_ref()
            .map(|paths| format!(" on {}", paths.written().join(", ")));
        let subject = format!(
            "the exception for {}{}",
            exception.code,
            paths.unwrap_or_default()
        );
        let mut draft = match exception.expires {
            Some(last_day) if exception.has_expired(context.request.now) => Draft::new(
                Code::ExceptionExpired,
                format!("{subject} expired after {last_day}"),
                format!(
                    "meet its exit condition ({}) and remove it, or set a new date",
                    exception.exit_condition
                ),
            ),
            _ if scan_was_complete && is_unused(context, exception, answer)? => Draft::new(
                Code::ExceptionUnused,
                format!("{subject} covers nothing in the tree"),
                "remove it from the policy",
            ),
            _ => continue,
        };
        draft.owner = Some(exception.owner.clone());
        drafts.push(
            draft
                .path(context.policy.name.as_str())
                .line(exception.line),
        );
    }
    answer.drafts.extend(drafts);
    Ok(())
}

fn is_unused(
    context: &GitContext<'_>,
    exception: &Exception,
    answer: &Answer,
) -> git::Result<bool> {
    let is_used_by = |draft: &Draft| match &draft.path {
        Some(path) => exception.is_for(draft.code, Some(path)),
        None => draft.code == exception.code,
    };
    if WHOLE_TREE_CODES.contains(&exception.code) {
        return Ok(!answer.drafts.iter().any(is_used_by));
    }
    // Such an exception is mostly about files that have left the tree.
    if exception.code == Code::HistoryTooLarge {
        return Ok(false);
    }
    let files = &context.target.whole_tree()?.list;
    let paths = exception.paths.as_ref();
    Ok(paths.is_some_and(|paths| !files.iter().any(|file| paths.matches(&file.path))))
}
