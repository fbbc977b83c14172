//! Checks that the remote has the Git LFS object of every file in a release.

use super::lfs::is_covered;
use super::lfs_stray::pointer_in;
use crate::checks::offenders::Offence;
use crate::checks::pass::{ChangeRule, ChangeScope, File, Hits};
use crate::checks::{Answer, Draft, GitContext, Step};
use crate::git::{self, LfsPointer};
use crate::model::codes::Code;
use crate::model::vocabulary::{Freshness, Stage};
use crate::support::text::{self, shell_word};

#[derive(Default)]
pub struct LfsObjects;

impl ChangeRule for LfsObjects {
    type Hit = LfsPointer;

    fn scope(context: &GitContext<'_>) -> ChangeScope {
        if context.target.stage == Stage::Release && context.target.home.is_some() {
            ChangeScope::Tree
        } else {
            ChangeScope::Nothing
        }
    }

    fn inspect(file: &File<'_>) -> git::Result<Option<LfsPointer>> {
        if is_covered(file)? {
            pointer_in(file)
        } else {
            Ok(None)
        }
    }

    fn report(
        &mut self,
        context: &GitContext<'_>,
        hits: Hits<'_, LfsPointer>,
        answer: &mut Answer,
    ) -> git::Result<()> {
        let target = context.target;
        let files = hits.iter().map(|(change, pointer)| Ok((change, pointer?)));
        let files = files.collect::<git::Result<Vec<_>>>()?;
        let (Some(home), Some(tip), false) = (&target.home, target.commit(), files.is_empty())
        else {
            return Ok(());
        };
        let (name, objects) = (&home.name, text::count(files.len(), "Git LFS object"));
        if context.request.freshness == Freshness::Cached {
            let message = format!("{name} was not asked for the tree's {objects}");
            let next = "run again with --freshness probe";
            answer.add(Draft::new(Code::CachedObservation, message, next));
            return Ok(());
        }
        let pointers = Vec::from_iter(files.iter().map(|(_, pointer)| *pointer));
        let held = match target.repo.lfs().lfs_objects_at(name, tip, &pointers) {
            Ok(held) => held,
            Err(cause) => {
                let message =
                    format!("it is not known whether {name} has the tree's {objects}: {cause}");
                let next = Step::say("check the network, your credentials and the endpoint in `")
                    .git("lfs env")
                    .then("`, then run again");
                answer.add(Draft::new(Code::LiveEvidenceUnavailable, message, next));
                return Ok(());
            }
        };
        answer.fact("lfs_objects", files.len());
        let upload = |option: &str, what: &str| {
            Step::say("upload from a clone that has the content: ")
                .git(format!("lfs push {option} {} {what}", shell_word(name)))
        };
        let lacking = files
            .iter()
            .filter(|(_, pointer)| !held.contains(&pointer.sha256));
        let offences = lacking.map(|(change, pointer)| {
            let message = format!("{name} lacks the Git LFS object of {}", change.path);
            let next = upload("--object-id", &pointer.sha256);
            Offence::new(change, Draft::new(Code::LfsObjectMissing, message, next))
        });
        let what = format!("have Git LFS objects that {name} lacks");
        context.add_offences(answer, offences.collect(), &what, |_| {
            Ok(Some(upload("--all", &git::long_id(tip))))
        })
    }
}
