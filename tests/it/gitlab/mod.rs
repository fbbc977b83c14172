//! GitLab's pipelines and API, against a fake that follows its documents.

mod fake;
mod notes;
mod pipelines;
mod report;
mod runner;

use crate::support::{KIB, Repo, Run, filler};

const STRICT: &str = "[budget]\nmax_file_size = '10 KiB'\n";
const LOOSE: &str = "[budget]\nmax_file_size = '50 MiB'\n";

fn oversized(tag: &str) -> Vec<u8> {
    filler(tag, 20 * KIB)
}

/// A `topic` that raises the limit and adds a file over the base's, while `main` moves on.
fn loosening() -> Repo {
    let repo = Repo::topic_with_policy(STRICT);
    repo.write("video.mp4", oversized("video"));
    repo.commit_policy(LOOSE);
    repo.commit_file("notes.txt", "notes\n");
    repo.land("later.txt", "later\n");
    repo
}

#[track_caller]
fn is_held_to_the_base(run: &Run) {
    run.exits(1).has_paths("file_too_large", &["video.mp4"]);
    run.lacks("history_incomplete").lacks("cached_observation");
}
