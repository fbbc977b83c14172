//! What a conflict leaves in the files at a range's tip.

mod jj;
mod lines;
mod released;

use std::collections::HashMap;

pub use jj::JjConflicts;
pub use released::InRelease;

use crate::checks::offenders::Offence;
use crate::checks::pass::{ChangeRule, File, Hits};
use crate::checks::{Answer, Draft, GitContext};
use crate::git::{self, ByteSlice, Change, ObjectId, Repo};
use crate::model::codes::Code;
use crate::model::vocabulary::Effect;
use lines::{Leftover, LeftoverKind, MarkerSyntax, USUAL_WIDTH};

/// A larger file is searched as a stream.
const MAX_LOADED_BYTES: u64 = 64 << 20;
const WHAT: &str = "have conflict markers";

#[derive(Default)]
pub struct Markers {
    /// What reports had to search: files too large for the pass, and an offender's other versions.
    searched: HashMap<(ObjectId, MarkerSyntax), Vec<Leftover>>,
}

impl ChangeRule for Markers {
    /// No leftovers are given for a file that is too large to load.
    type Hit = (MarkerSyntax, Option<Vec<Leftover>>);

    fn inspect(file: &File<'_>) -> git::Result<Option<Self::Hit>> {
        if !file.change.kind.is_regular_file() || jj::folder_of(&file.change.path).is_some() {
            return Ok(None);
        }
        let syntax = syntax_of(file)?;
        let found = file
            .bytes(MAX_LOADED_BYTES)?
            .map(|bytes| syntax.search(bytes));
        let is_clean = found.as_ref().is_some_and(Vec::is_empty);
        Ok((!is_clean).then_some((syntax, found)))
    }

    fn report(
        &mut self,
        context: &GitContext<'_>,
        hits: Hits<'_, Self::Hit>,
        answer: &mut Answer,
    ) -> git::Result<()> {
        let (mut offences, mut unreadable) = (Vec::new(), Ok(()));
        for (change, hit) in hits.iter() {
            if !context.is_at_tip(change)? || context.is_reused(change) {
                continue;
            }
            let versions =
                Vec::from_iter(hits.among.at(&change.path).filter(|one| one.kind.is_blob()));
            let is_same = |one: &&&Change| one.id == change.id && one.kind.is_regular_file();
            if versions
                .iter()
                .rfind(is_same)
                .is_some_and(|last| last.commit == change.commit)
            {
                match hit.and_then(|hit| self.worst(context, change, hit, &versions)) {
                    Ok(offence) => offences.extend(offence),
                    Err(error) => unreadable = unreadable.and(Err(error)),
                }
            }
        }
        context.add_by_cause(answer, offences, WHAT, |_| Ok(None))?;
        unreadable
    }
}

fn syntax_of(file: &File<'_>) -> git::Result<MarkerSyntax> {
    let width = file.attribute("conflict-marker-size")?;
    let width = width.and_then(|width| width.to_str().ok()?.parse().ok());
    let suffixes = [".md", ".mdx", ".markdown"];
    Ok(MarkerSyntax {
        width: width
            .filter(|width| (1..1000).contains(width))
            .unwrap_or(USUAL_WIDTH),
        is_markdown: suffixes
            .iter()
            .any(|suffix| file.change.path.ends_with_str(suffix)),
    })
}

impl Markers {
    fn search(
        &mut self,
        repo: &Repo,
        blob: ObjectId,
        syntax: MarkerSyntax,
    ) -> git::Result<Vec<Leftover>> {
        if let Some(known) = self.searched.get(&(blob, syntax)) {
            return Ok(known.clone());
        }
        let found = match repo.store().size(blob)? > MAX_LOADED_BYTES {
            true => repo.stream_blob(blob, |stream| syntax.search_stream(stream))?,
            false => syntax.search(&repo.store().blob(blob)?),
        };
        self.searched.insert((blob, syntax), found.clone());
        Ok(found)
    }

    /// The worst kind of leftover of which the file has more than it had before the range.
    fn worst<'c>(
        &mut self,
        context: &GitContext<'_>,
        change: &'c Change,
        (syntax, found): &<Self as ChangeRule>::Hit,
        versions: &[&'c Change],
    ) -> git::Result<Option<Offence<'c>>> {
        let mut find = |blob| self.search(&context.target.repo, blob, *syntax);
        let leftovers = &found.clone().map_or_else(|| find(change.id), Ok)?;
        let before = context
            .before_range(&change.path)?
            .into_iter()
            .map(&mut find);
        let before = before.collect::<git::Result<Vec<_>>>()?;
        for kind in [
            LeftoverKind::Conflict,
            LeftoverKind::Fenced,
            LeftoverKind::Lone,
        ] {
            // A conflict that was fenced in, or half removed, is not a new leftover.
            let count = |all: &[Leftover]| all.iter().filter(|one| one.kind <= kind).count();
            let earlier = before.iter().map(|all| count(all)).max().unwrap_or(0);
            let first = leftovers.iter().find(|one| one.kind == kind);
            let Some(first) = first.filter(|_| count(leftovers) > earlier) else {
                continue;
            };
            let mut culprit = change;
            for version in versions {
                if version.id == change.id || count(&find(version.id)?) > earlier {
                    culprit = version;
                    break;
                }
            }
            return Ok(Some(Offence::new(culprit, draft(context, change, first))));
        }
        Ok(None)
    }
}

fn draft(context: &GitContext<'_>, change: &Change, first: &Leftover) -> Draft {
    let (what, cure, effect) = match first.kind {
        LeftoverKind::Conflict => ("conflict markers", "resolve the conflict", Effect::Block),
        LeftoverKind::Fenced => ("conflict markers", "resolve the conflict", Effect::Warn),
        LeftoverKind::Lone => ("a stray conflict marker", "remove the marker", Effect::Warn),
    };
    let branch = context.target.local_branch();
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
