//! What a conflict leaves in the files at a range's tip.

mod jj;
mod lines;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use crate::checks::{Answer, Draft, GitContext, Offenders};
use crate::git::{self, Attributes, BString, ByteSlice, Change, ObjectId, Repo, Store};
use crate::model::codes::Code;
use crate::model::vocabulary::Effect;
use lines::{Kind, Leftover, Syntax, USUAL_WIDTH};

/// A larger file is searched as a stream.
const MAX_LOADED_BYTES: u64 = 64 << 20;

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    jj::check(context, answer)?;
    let (target, offenders) = (context.target, Offenders::new(context)?);
    let store = target.repo.store();
    let mut widths = Attributes::named("conflict-marker-size", store);
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for change in target.changes()?.list.iter().rev() {
        if change.kind.is_regular_file()
            && !seen.contains(&change.path)
            && jj::folder_of(&change.path).is_none()
            && offenders.is_at_tip(change)?
        {
            seen.insert(&change.path);
            files.push((change, syntax_of(change, &mut widths)?));
        }
    }
    files.reverse();
    let found = store.map(&files, 64, |store, (change, syntax)| {
        search_if_small(store, change.id, *syntax).transpose()
    });
    let report = Report {
        context,
        offenders,
        versions: OnceCell::new(),
    };
    for ((change, syntax), leftovers) in files.into_iter().zip(found) {
        let is_clean = matches!(&leftovers, Some(Ok(leftovers)) if leftovers.is_empty());
        if !is_clean && !context.is_reused(change) {
            let leftovers = leftovers.unwrap_or_else(|| search(&target.repo, change.id, syntax))?;
            report.add(change, syntax, &leftovers, answer)?;
        }
    }
    Ok(())
}

fn syntax_of(change: &Change, widths: &mut Attributes<'_>) -> git::Result<Syntax> {
    let width = widths.value(change)?;
    let width = width.and_then(|width| width.to_str().ok()?.parse().ok());
    let suffixes = [".md", ".mdx", ".markdown"];
    Ok(Syntax {
        width: width
            .filter(|width| (1..1000).contains(width))
            .unwrap_or(USUAL_WIDTH),
        is_markdown: suffixes
            .iter()
            .any(|suffix| change.path.ends_with_str(suffix)),
    })
}

fn search_if_small(
    store: &Store,
    blob: ObjectId,
    syntax: Syntax,
) -> git::Result<Option<Vec<Leftover>>> {
    if store.size(blob)? > MAX_LOADED_BYTES {
        return Ok(None);
    }
    Ok(Some(syntax.search(&store.blob(blob)?)))
}

fn search(repo: &Repo, blob: ObjectId, syntax: Syntax) -> git::Result<Vec<Leftover>> {
    match search_if_small(repo.store(), blob, syntax)? {
        Some(leftovers) => Ok(leftovers),
        None => repo.stream_blob(blob, |stream| syntax.search_stream(stream)),
    }
}

struct Report<'a> {
    context: &'a GitContext<'a>,
    offenders: Offenders<'a>,
    /// Each path's versions in the range, oldest first.
    versions: OnceCell<HashMap<&'a BString, Vec<&'a Change>>>,
}

impl Report<'_> {
    /// Reports the worst kind of leftover of which the file has more than it had before the range.
    fn add(
        &self,
        change: &Change,
        syntax: Syntax,
        leftovers: &[Leftover],
        answer: &mut Answer,
    ) -> git::Result<()> {
        let find = |blob| search(&self.context.target.repo, blob, syntax);
        let before = self
            .offenders
            .before_range(&change.path)?
            .into_iter()
            .map(find);
        let before = before.collect::<git::Result<Vec<_>>>()?;
        for kind in [Kind::Conflict, Kind::Fenced, Kind::Lone] {
            // A conflict that was fenced in, or half removed, is not a new leftover.
            let count = |all: &[Leftover]| all.iter().filter(|one| one.kind <= kind).count();
            let earlier = before.iter().map(|all| count(all)).max().unwrap_or(0);
            let first = leftovers.iter().find(|one| one.kind == kind);
            let Some(first) = first.filter(|_| count(leftovers) > earlier) else {
                continue;
            };
            let mut culprit = change;
            for version in self.versions_of(&change.path)? {
                if version.id == change.id || count(&find(version.id)?) > earlier {
                    culprit = version;
                    break;
                }
            }
            let draft = self.draft(change, first);
            answer.add(self.offenders.place(draft, culprit, answer)?);
            break;
        }
        Ok(())
    }

    fn versions_of(&self, path: &BString) -> git::Result<Vec<&Change>> {
        let changes = &self.context.target.changes()?.list;
        let versions = self.versions.get_or_init(|| {
            let mut versions = HashMap::<_, Vec<_>>::new();
            for change in changes.iter().filter(|change| change.kind.is_blob()) {
                versions.entry(&change.path).or_default().push(change);
            }
            versions
        });
        Ok(versions.get(path).cloned().unwrap_or_default())
    }

    fn draft(&self, change: &Change, first: &Leftover) -> Draft {
        let (what, cure, effect) = match first.kind {
            Kind::Conflict => ("conflict markers", "resolve the conflict", Effect::Block),
            Kind::Fenced => ("conflict markers", "resolve the conflict", Effect::Warn),
            Kind::Lone => ("a stray conflict marker", "remove the marker", Effect::Warn),
        };
        let branch = self.context.target.local_branch();
        let place = branch
            .map(|branch| format!(" on {branch}"))
            .unwrap_or_default();
        let message = format!("{} has {what} at line {}", change.path, first.line);
        let next = format!(
            "{cure} and commit{place}; for an example, set the file's conflict-marker-size in .gitattributes"
        );
        Draft::new(Code::ConflictMarkers, message, next)
            .line(first.line)
            .at_most(effect)
    }
}
