//! Rules about the tree see the merge's result.

use super::{on_main, text};
use crate::support::{KIB, Repo, filler};

const LFS_RULE: &str = "*.psd filter=lfs\n";

#[test]
fn a_twin_that_arrives_on_the_base_collides() {
    for (ours, theirs) in [("src/chat.txt", "src/Chat.txt"), ("docs/a.md", "Docs/b.md")] {
        let repo = Repo::topic();
        repo.commit_file(ours, "ours\n");
        repo.land(theirs, "theirs\n");
        repo.gate("").exits(1).has_paths("case_collision", &[ours]);
    }
}

#[test]
fn twins_that_the_base_holds_alone_are_not_charged() {
    let repo = Repo::topic();
    repo.commit_file("docs/ours.md", "ours\n");
    repo.land("docs/a.md", "one\n");
    repo.land("Docs/a.md", "two\n");
    repo.gate("").exits(0).lacks("case_collision");
}

#[test]
fn totals_that_each_side_keeps_can_be_exceeded_by_the_merge() {
    for table in ["[budget]", "[[budget.scope]]\npaths = ['*']"] {
        let repo =
            Repo::topic_with_policy(&format!("{table}\nmax_tree_size = '4 KiB'\nmax_files = 3"));
        repo.commit_file("a.bin", filler("a", 3 * KIB));
        repo.land("b.bin", filler("b", 3 * KIB));
        let run = repo.gate("");
        run.has_effect("tree_too_large", "block")
            .has_effect("too_many_files", "block");

        repo.git("reset --hard HEAD~");
        repo.commit_file("README.md", "#\n");
        repo.land("c.bin", filler("c", 3 * KIB));
        repo.gate("").exits(0);
    }
}

#[test]
fn a_file_that_follows_its_folder_can_reach_a_forbidden_path() {
    let repo = Repo::topic_with_policy("[budget]\nforbid = ['public/*.log']");
    repo.git("config merge.directoryRenames true");
    repo.inherit("private/a.txt", text("a"));
    repo.commit_file("private/b.log", "b\n");
    on_main(&repo, || drop(repo.git("mv private public")));
    repo.gate("").has_paths("forbidden_path", &["public/b.log"]);
}

#[test]
fn a_raw_file_meets_the_lfs_rule_of_the_other_side() {
    let files = [("a.psd", "raw"), (".gitattributes", LFS_RULE)];
    for [ours, theirs] in [files, [files[1], files[0]]] {
        let repo = Repo::topic();
        repo.commit_file(ours.0, ours.1);
        repo.land(theirs.0, theirs.1);
        repo.gate("").has_paths("lfs_pointer_missing", &["a.psd"]);
    }
}

#[test]
fn a_raw_file_that_the_base_holds_alone_is_not_charged() {
    let repo = Repo::topic();
    repo.commit_file("ours.txt", "ours\n");
    repo.land("a.psd", "raw");
    repo.land(".gitattributes", LFS_RULE);
    repo.gate("").lacks("lfs_pointer_missing");
}
