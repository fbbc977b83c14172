//! Conflict markers that a range leaves in the files at its tip.

use std::collections::HashSet;

use crate::checks::{Answer, Draft, GitContext};
use crate::codes::Code;
use crate::git::{self, Attributes, ByteSlice, Change, ObjectId, Store};
use crate::vocabulary::Effect;

const DEFAULT_MARKER_SIZE: usize = 7;
/// Reading more would make the hook slow, and such a file is far over any usual budget.
const MAX_SEARCHED_BYTES: u64 = 64 << 20;
/// git calls a file binary when it finds a NUL within this many bytes.
const BINARY_PROBE_BYTES: usize = 8000;

#[derive(Debug, PartialEq)]
struct Conflict {
    line: usize,
    /// Inside a Markdown code fence, where it is more likely an example than an accident.
    is_fenced: bool,
}

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let store = target.repo.store();
    let Some(tree) = target.tree()? else {
        return Ok(());
    };
    let tip = store.snapshot(tree);
    let mut marker_sizes = Attributes::named("conflict-marker-size", store);
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for change in target.changes()?.list.iter().rev() {
        if change.kind.is_regular_file()
            && !seen.contains(&change.path)
            && (context.is_tip(change)
                || tip
                    .get(&change.path)?
                    .is_some_and(|node| node.id == change.id))
        {
            seen.insert(&change.path);
            let size = marker_sizes
                .value(change)?
                .and_then(|size| size.to_str().ok()?.parse().ok());
            files.push((
                change,
                size.filter(|size| (1..1000).contains(size))
                    .unwrap_or(DEFAULT_MARKER_SIZE),
            ));
        }
    }
    files.reverse();
    let found = store.map(&files, 64, |store, (change, size)| {
        conflicts_in(store, change.id, &change.path, *size)
    });
    for ((change, size), conflicts) in files.into_iter().zip(found) {
        match conflicts {
            Ok(conflicts) if conflicts.is_empty() => {}
            _ if context.is_reused(change) => {}
            conflicts => report(context, change, size, &conflicts?, answer)?,
        }
    }
    Ok(())
}

fn report(
    context: &GitContext<'_>,
    change: &Change,
    marker_size: usize,
    conflicts: &[Conflict],
    answer: &mut Answer,
) -> git::Result<()> {
    let store = context.target.repo.store();
    let find = |id| conflicts_in(store, id, &change.path, marker_size);
    let loose = |conflicts: &[Conflict]| conflicts.iter().filter(|c| !c.is_fenced).count();
    let (mut earlier, mut earlier_loose) = (0, 0);
    for tree in context.target.starting_trees()? {
        if let Some(node) = store
            .lookup(tree, &change.path)?
            .filter(|node| node.kind.is_blob())
        {
            let before = find(node.id)?;
            (earlier, earlier_loose) =
                (earlier.max(before.len()), earlier_loose.max(loose(&before)));
        }
    }
    let is_accident = loose(conflicts) > earlier_loose;
    let first = conflicts
        .iter()
        .find(|conflict| conflict.is_fenced != is_accident);
    let Some(first) = first.filter(|_| is_accident || conflicts.len() > earlier) else {
        return Ok(());
    };
    let mut culprit = change;
    for version in context
        .target
        .changes()?
        .list
        .iter()
        .filter(|c| c.path == change.path && c.kind.is_blob())
    {
        if find(version.id)?.len() > earlier {
            culprit = version;
            break;
        }
    }
    let draft = Draft::new(
        Code::ConflictMarkers,
        format!(
            "{} has conflict markers at line {}",
            change.path, first.line
        ),
        "resolve the conflict and commit; if they are an example, set the file's conflict-marker-size in .gitattributes",
    );
    let draft = draft.line(first.line).at_most(if is_accident {
        Effect::Block
    } else {
        Effect::Warn
    });
    answer.add(context.place(draft, culprit, answer)?);
    Ok(())
}

fn conflicts_in(
    store: &Store,
    blob: ObjectId,
    path: &[u8],
    marker_size: usize,
) -> git::Result<Vec<Conflict>> {
    if store.size(blob)? > MAX_SEARCHED_BYTES {
        return Ok(Vec::new());
    }
    let is_markdown = [".md", ".mdx", ".markdown"]
        .iter()
        .any(|suffix| path.ends_with_str(suffix));
    Ok(conflicts(&store.blob(blob)?, marker_size, is_markdown))
}

/// A conflict is an opening marker and a closing one. `=======` alone underlines many a heading.
fn conflicts(content: &[u8], marker_size: usize, is_markdown: bool) -> Vec<Conflict> {
    let (opening, closing) = (b"<".repeat(marker_size), b">".repeat(marker_size));
    let is_binary = content[..content.len().min(BINARY_PROBE_BYTES)].contains(&0);
    if is_binary || !content.contains_str(&opening) {
        return Vec::new();
    }
    let is_marker =
        |line: &[u8], marker: &[u8]| matches!(line.strip_prefix(marker), Some([] | [b' ', ..]));
    let (mut found, mut open, mut is_fenced) = (Vec::new(), None, false);
    let content = content
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(content);
    for (index, line) in content.lines().enumerate() {
        if is_marker(line, &opening) {
            open = open.or(Some(Conflict {
                line: index + 1,
                is_fenced,
            }));
        } else if is_marker(line, &closing) {
            found.extend(open.take());
        } else if is_markdown
            && [b"```", b"~~~"]
                .iter()
                .any(|fence| line.trim_ascii_start().starts_with(*fence))
        {
            is_fenced = !is_fenced;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(lines: &[&str]) -> Vec<u8> {
        lines.join("\r\n").into_bytes()
    }

    #[test]
    fn a_pair_of_markers_is_a_conflict() {
        let content = text(&["a", "<<<<<<< HEAD", "b", "=======", ">>>>>>> topic"]);
        let (line, is_fenced) = (2, false);
        assert_eq!(
            conflicts(&content, 7, false),
            [Conflict { line, is_fenced }]
        );
        assert_eq!(conflicts(&content, 32, false), []);
    }

    #[test]
    fn headings_and_rulers_are_not() {
        let content = text(&["Title", "=======", "<<<<<<<<<<<<", ">>>>>>>>>>>>"]);
        assert_eq!(conflicts(&content, 7, false), []);
    }

    #[test]
    fn a_fence_counts_in_markdown_only() {
        let content = text(&["```", "<<<<<<< a", ">>>>>>> b", "```"]);
        assert!(conflicts(&content, 7, true)[0].is_fenced);
        assert!(!conflicts(&content, 7, false)[0].is_fenced);
    }
}
