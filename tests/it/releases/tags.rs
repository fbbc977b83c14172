//! Tags: in a text, and at a push.

use super::{judge, judge_tag, tagged};
use crate::support::Repo;

#[test]
fn a_candidate_does_not_stand_for_the_release() {
    for kind in [
        "kind = 'file'\npath = 'log'",
        "kind = 'command'\nrun = ['cat', 'log']",
    ] {
        for (text, outcome) in [
            ("## v1.2.0-rc1\n", "fail"),
            ("## [1.2.0] - 2027-01-05\n", "pass"),
        ] {
            let repo = tagged(
                &format!("{kind}\ncontains = '{{version}}'"),
                &[("log", text)],
            );
            repo.closeout("trust").exits(0);
            judge(&repo, outcome);
        }
    }
}

#[test]
fn the_version_is_the_tag_without_its_prefix() {
    let repo = tagged(
        "kind = 'file'\npath = 'notes-{version}.md'",
        &[("notes-1.2.0.md", "")],
    );
    for tag in ["cli/v1.2.0", "@acme/pkg@1.2.0", "app-v1.2.0"] {
        repo.git(["tag", tag]);
        judge_tag(&repo, tag, "pass");
    }
}

#[test]
fn moving_or_deleting_a_published_tag_warns() {
    let repo = Repo::published().with_hook();
    repo.git("tag v1");
    repo.push("origin v1").is_clean();
    repo.commit_file("a", "a");
    repo.push("origin main").is_clean();
    repo.git("tag --force v1");
    for (push, verb) in [
        ("--force origin v1", "moves"),
        ("origin --delete v1", "deletes"),
    ] {
        let run = repo.push(push);
        run.exits(0)
            .has_only(&["tag_moved"])
            .has_effect("tag_moved", "warn");
        run.says(&format!("{verb} the tag v1"));
    }
}
