//! Chooses between the two things that `size` can measure: a whole history, or what a range adds.

use super::range::{self, RangeReport};
use super::{Ranking, Report, SizeRequest};
use crate::checks::ShellLocation;
use crate::engine;
use crate::git::{self, Repo};
use crate::model::request::Request;
use crate::model::vocabulary::Verdict;
use crate::origins::by_hand::{self, Subject};

pub enum Measured {
    Whole(Box<Report>),
    Range(Box<RangeReport>),
}

impl Measured {
    pub fn health(&self) -> Verdict {
        match self {
            Self::Whole(report) => report.status,
            Self::Range(range) => range.status,
        }
    }
}

/// Measures what `revisions` reach, or with a `base`, only what they add to it.
pub fn run(
    request: &Request,
    revisions: &[String],
    base: Option<&str>,
    ranking: Ranking,
    reader: &ShellLocation,
) -> git::Result<Measured> {
    let repo = Repo::discover()?;
    let subject = (revisions.first().cloned()).map_or(Subject::Worktree, Subject::Revision);
    let policy =
        engine::setting_of(&by_hand::run(request.clone(), &subject)).map(|setting| setting.policy);
    let size_request = SizeRequest {
        revisions,
        policy: policy.as_deref().map_err(Vec::as_slice),
        ranking,
        reader,
        progress: &request.progress,
    };
    let measure = |repo: &Repo| match base {
        Some(base) => {
            range::measure(repo, base, &size_request).map(|range| Measured::Range(range.into()))
        }
        None => super::measure(repo, &size_request).map(|report| Measured::Whole(report.into())),
    };
    // While the objects are being read, a ref can move and `git gc` can delete what it pointed to.
    // So a missing object gets a second attempt, with the refs read again.
    match measure(&repo) {
        Err(git::Error::Missing(_)) => measure(&Repo::discover()?),
        measured => measured,
    }
}
