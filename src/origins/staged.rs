//! Builds the run that checks the staged changes, for `gate --staged` and the pre-commit hook.

use std::rc::Rc;

use crate::engine::{Run, Selection};
use crate::git::Repo;
use crate::model::request::Request;
use crate::model::vocabulary::Freshness;
use crate::revision::Candidate;

/// Builds an offline run for the index. Each finding has the effect that it would have on a push.
pub fn run(mut request: Request) -> Run {
    request.narrow_to_push();
    request.freshness = Freshness::Cached;
    let candidates = Repo::discover().map(|repo| vec![Candidate::of_index(Rc::new(repo))]);
    Run {
        selection: Selection::AboutGit,
        ..Run::new(request, candidates)
    }
}
