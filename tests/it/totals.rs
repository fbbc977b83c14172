//! Budget: the size of the tree, the number of files, and growth.

use crate::support::{KIB, Repo, filler};

#[test]
fn a_tree_over_its_size_blocks() {
    let repo = Repo::topic_with_policy("[budget]\nmax_tree_size = '4 KiB'");
    repo.commit_file("a.bin", filler("same", 3 * KIB));
    repo.at_each_stage()
        .have_effects("tree_too_large", ["-"; 3]);
    // A checkout holds a copy twice, though git stores it once.
    repo.commit_file("b.bin", filler("same", 3 * KIB));
    repo.at_each_stage()
        .have_effects("tree_too_large", ["block"; 3]);
}

#[test]
fn one_file_too_many_blocks() {
    let repo = Repo::topic_with_policy("[budget]\nmax_files = 3");
    repo.commit_file("deep/er/a.txt", "a");
    repo.at_each_stage()
        .have_effects("too_many_files", ["-"; 3]);
    repo.commit_file("b.txt", "b");
    repo.at_each_stage()
        .have_effects("too_many_files", ["block"; 3]);
}

#[test]
fn a_tree_already_over_budget_blocks_only_a_change_that_grows_it() {
    let repo = Repo::topic_with_policy("[budget]\nmax_tree_size = '4 KiB'\nmax_files = 2");
    repo.inherit("a.bin", filler("a", 8 * KIB));
    repo.commit_file("a.bin", filler("smaller", 7 * KIB));
    let stages = repo.at_each_stage();
    stages.push.exits(0);
    stages.merge.exits(0);
    stages.release.has_effect("tree_too_large", "block");
    stages.release.has_effect("too_many_files", "block");

    repo.commit_file("b.bin", filler("b", 2 * KIB));
    repo.at_each_stage()
        .have_effects("tree_too_large", ["block"; 3])
        .have_effects("too_many_files", ["block"; 3]);
}

#[cfg(unix)]
#[test]
fn totals_count_links_but_not_submodules() {
    let repo = Repo::topic_with_policy(
        "[budget]\nmax_files = 100\nmax_tree_size = '1 MiB'\n[severity]\nsubmodule_undeclared = 'note'",
    );
    std::os::unix::fs::symlink("README.md", repo.path("link")).unwrap();
    repo.git("add link");
    let submodule = format!("160000,{},vendor", "1".repeat(40));
    repo.git(["update-index", "--add", "--cacheinfo", &submodule]);
    repo.git("commit -m Add");

    let run = repo.gate("--target topic");
    let files = repo.read("README.md").len() + repo.read(".closeout.toml").len();
    assert_eq!(run.exits(0).fact("budget", "files"), 3);
    assert_eq!(run.fact("budget", "tree_bytes"), files + "README.md".len());
}

#[test]
fn growth_counts_every_version_in_the_range() {
    let repo = Repo::topic_with_policy("[budget]\nmax_growth = '4 KiB'");
    repo.commit_file("a.bin", filler("first", 2 * KIB));
    repo.commit_file("a.bin", filler("second", 2 * KIB));
    repo.at_each_stage()
        .have_effects("growth_too_large", ["-"; 3]);

    repo.commit_file("a.bin", "x");
    let stages = repo.at_each_stage();
    stages.have_effects("growth_too_large", ["block", "block", "-"]);
    assert_eq!(stages.merge.fact("budget", "new_blobs"), 3);
    assert_eq!(stages.merge.fact("budget", "growth_bytes"), 4 * KIB + 1);
}

#[test]
fn copies_and_renames_of_known_blobs_are_not_growth() {
    let repo = Repo::topic_with_policy("[budget]\nmax_growth = '1 KiB'");
    repo.inherit("a.bin", filler("a", 8 * KIB));
    repo.commit_file("copy.bin", filler("a", 8 * KIB));
    repo.git("mv a.bin moved.bin");
    repo.commit("Move it");
    let stages = repo.at_each_stage();
    stages.have_effects("growth_too_large", ["-"; 3]);
    assert_eq!(stages.merge.fact("budget", "growth_bytes"), 0);
}

#[test]
fn growth_needs_a_base() {
    let repo = Repo::local();
    repo.commit_policy("[budget]\nmax_growth = '1 KiB'");
    repo.commit_file("a.bin", filler("a", 8 * KIB));
    repo.add_remote("origin");
    repo.dry_push("origin main")
        .exits(0)
        .lacks("growth_too_large");
}

#[test]
fn a_scope_has_totals_of_its_own() {
    let repo = Repo::topic_with_policy(
        "[[budget.scope]]
         paths = ['docs/']
         max_files = 1
         max_tree_size = '2 KiB'
         max_growth = '2 KiB'",
    );
    repo.write("src/a.bin", filler("outside", 8 * KIB));
    repo.commit_file("docs/a.md", filler("a", 2 * KIB));
    repo.dry_push("origin topic").is_clean();

    repo.commit_file("docs/b.md", "b");
    let codes = ["too_many_files", "tree_too_large", "growth_too_large"];
    repo.dry_push("origin topic").exits(1).has_only(&codes);
}
