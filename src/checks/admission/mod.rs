//! The `admission` check: is this target in a Git state from which it can be closed out?

mod base;
mod case;
mod credentials;
mod markers;
mod merge;
mod protection;
mod remote;
mod upstream;
mod visibility;
mod worktree;

pub use base::missing_named_base;

use super::{Answer, GitContext};

pub fn run(context: &GitContext<'_>) -> Answer {
    context.apply(&[
        remote::check_identity,
        visibility::check,
        remote::check_freshness,
        worktree::check,
        protection::check,
        upstream::check,
        upstream::check_tag,
        upstream::check_pushed,
        base::check_known,
        merge::check,
        base::check_unfinished_commits,
        base::check_integrated,
        credentials::check,
        markers::check,
        case::check,
    ])
}
