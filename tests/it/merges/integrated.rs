//! "Integrated" advises deleting the branch, so it needs proof.

use super::{on_main, squash, text};
use crate::support::Repo;

#[test]
fn the_same_edit_at_another_place_is_other_work() {
    let settings = |one, two| format!("a:\n  x\n  on: {one}\n  y\nb:\n  x\n  on: {two}\n  y\n");
    let repo = Repo::topic();
    repo.inherit("c.yml", settings(1, 1));
    repo.commit_file("c.yml", settings(1, 0));
    repo.land("c.yml", settings(0, 1));
    repo.land("c.yml", settings(0, 5));
    repo.gate("")
        .has("merge_conflict")
        .lacks("already_integrated");
}

#[test]
fn taking_back_part_of_a_squash_is_new_work() {
    let late_commits: [fn(&Repo); 4] = [
        |repo| drop(repo.commit_removal("debug.txt")),
        |repo| drop(repo.commit_file("README.md", "# Example\n")),
        |repo| {
            on_main(repo, || drop(repo.git("mv debug.txt moved.txt")));
            repo.commit_removal("debug.txt");
        },
        |repo| {
            repo.land("README.md", "# Third\n");
            repo.commit_file("README.md", "# Example\n");
        },
    ];
    for late_commit in late_commits {
        let repo = Repo::topic();
        repo.write("debug.txt", "oops\n");
        repo.write("README.md", "# Changed\n");
        repo.commit_file("work.txt", "work\n");
        squash(&repo);
        repo.gate("").has("already_integrated");
        late_commit(&repo);
        repo.gate("").lacks("already_integrated");
    }
}

#[test]
fn a_merge_commit_that_deletes_a_file_is_work() {
    let repo = Repo::topic();
    repo.commit_file("work.txt", "work\n");
    repo.land("other.txt", "other\n");
    repo.git("merge --no-commit main");
    repo.commit_removal("README.md");
    repo.land("work.txt", "work\n");
    repo.land("work.txt", "rewritten\n");
    repo.gate("")
        .has("merge_conflict")
        .lacks("already_integrated");
}

#[test]
fn work_that_the_base_wrote_over_is_integrated_and_still_conflicts() {
    let repo = Repo::topic();
    repo.inherit("a.txt", text("a"));
    let both = text("a")
        .replace("line 3\n", "one\n")
        .replace("line 30\n", "two\n");
    repo.commit_file("a.txt", &both);
    squash(&repo);
    repo.land("a.txt", both.replace("one", "newer"));
    repo.gate("")
        .exits(1)
        .has("already_integrated")
        .has("merge_conflict");

    repo.land("a.txt", text("a").replace("line 3\n", "newer\n"));
    repo.gate("")
        .has("merge_conflict")
        .lacks("already_integrated");
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn a_mode_or_a_binary_that_the_base_lacks_is_not_integrated() {
    let repo = Repo::topic();
    repo.commit_file("a.bin", "\0one");
    squash(&repo);
    repo.land("a.bin", "\0two");
    repo.gate("").has("already_integrated");
    repo.write_script("README.md", "# Example\n");
    repo.commit("Make it executable");
    repo.gate("").lacks("already_integrated");
    repo.git("reset --hard HEAD~");
    repo.commit_file("a.bin", "\0three");
    repo.gate("").lacks("already_integrated");
}

#[test]
fn a_deletion_is_not_integrated_by_a_rename() {
    let repo = Repo::topic();
    repo.commit_removal("README.md");
    on_main(&repo, || drop(repo.git("mv README.md OTHER.md")));
    repo.gate("")
        .has("merge_conflict")
        .lacks("already_integrated");
}

#[test]
fn a_squash_stays_integrated_when_the_base_renames_the_file() {
    let repo = Repo::topic();
    repo.inherit("a.txt", text("a"));
    repo.commit_file("a.txt", text("a") + "more\n");
    squash(&repo);
    on_main(&repo, || drop(repo.git("mv a.txt b.txt")));
    repo.gate("").exits(0).has("already_integrated");
}

#[test]
fn crossed_merges_that_chose_differently_conflict() {
    let repo = Repo::topic();
    let ours = repo.commit_file("README.md", "ours\n");
    let theirs = repo.land("README.md", "theirs\n");
    repo.git(["merge", "-s", "ours", &theirs]);
    on_main(&repo, || drop(repo.git(["merge", "-s", "ours", &ours])));
    repo.gate("")
        .has("merge_conflict")
        .lacks("already_integrated");
}
