//! Warns about conflict markers that are already in the base, and that a release would ship.

use super::lines::LeftoverKind;
use super::{Markers, WHAT};
use crate::checks::offenders::{Offence, folders_above};
use crate::checks::pass::{ChangeRule, ChangeScope, File, Hits};
use crate::checks::{Answer, GitContext};
use crate::git;
use crate::model::codes::Code;
use crate::model::vocabulary::{Effect, Stage};

#[derive(Default)]
pub struct InRelease(Markers);

impl ChangeRule for InRelease {
    type Hit = <Markers as ChangeRule>::Hit;

    fn scope(context: &GitContext<'_>) -> ChangeScope {
        if context.target.stage == Stage::Release && !context.target.has_no_range() {
            ChangeScope::Tree
        } else {
            ChangeScope::Nothing
        }
    }

    fn inspect(file: &File<'_>) -> git::Result<Option<Self::Hit>> {
        Markers::inspect(file)
    }

    fn report(
        &mut self,
        context: &GitContext<'_>,
        hits: Hits<'_, Self::Hit>,
        answer: &mut Answer,
    ) -> git::Result<()> {
        let reported = answer
            .drafts
            .iter()
            .filter(|one| one.code == Code::ConflictMarkers);
        let reported = Vec::from_iter(reported.filter_map(|one| one.path.clone()));
        let mut offences = Vec::new();
        for (change, hit) in hits.iter() {
            let places = folders_above(&change.path).map(|folder| &folder[..folder.len() - 1]);
            let mut places = places.chain([change.path.as_slice()]);
            if places.any(|place| reported.iter().any(|path| path == place)) {
                continue;
            }
            let (syntax, leftovers) = self.0.at_tip(context, change, hit?)?;
            if let Some(first) = leftovers
                .iter()
                .find(|one| one.kind == LeftoverKind::Conflict)
            {
                let draft = self
                    .0
                    .draft(context, change, syntax, first)?
                    .at_most(Effect::Warn);
                offences.push(Offence::new(change, draft));
            }
        }
        context.add_offences(answer, offences, WHAT, |_| Ok(None))
    }
}
