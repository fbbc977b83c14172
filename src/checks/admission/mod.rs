//! The `admission` check: is this target in a Git state from which it can be closed out?

mod base;
mod case;
mod credentials;
mod markers;
mod merge;
mod protection;
mod remote;
mod visibility;
mod worktree;

use super::{Answer, GitContext};

pub fn run(context: &GitContext<'_>) -> Answer {
    context.apply(&[
        remote::check_identity,
        visibility::check,
        remote::check_freshness,
        worktree::check,
        protection::check,
        remote::check_upstream,
        remote::check_tag,
        remote::check_pushed,
        base::check_known,
        merge::check,
        base::check_unfinished_commits,
        base::check_integrated,
        credentials::check,
        markers::check,
        case::check,
    ])
}
