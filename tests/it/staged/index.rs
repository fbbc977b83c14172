//! `gate --staged` judges what `git commit` would commit, and nothing else.

use super::{CONFLICT, TOO_LARGE};
use crate::support::{KIB, MIB, Repo, big, filler};

#[test]
fn only_what_is_staged_counts_and_nothing_is_written() {
    let repo = Repo::topic();
    repo.commit_file("earlier.bin", filler("earlier", 6 * MIB));
    repo.write("dump.bin", big());
    repo.gate("--staged").is_clean();
    repo.git("add dump.bin");
    repo.write("dump.bin", "small on disk");
    let before = repo.snapshot();
    let run = repo.gate("--staged");
    before.assert_unchanged();
    run.exits(1).has_paths(TOO_LARGE, &["dump.bin"]);
    run.says("staged changes").never_says("--amend");
    assert!(run.finding(TOO_LARGE)["commit"].is_null());
    repo.follow(&run, TOO_LARGE);
    repo.gate("--staged").is_clean();
    assert_eq!(repo.read("dump.bin"), "small on disk");
}

#[test]
fn a_changed_file_is_unstaged_and_stays_tracked() {
    let repo = Repo::topic();
    repo.commit_file("deep/data.bin", "small");
    repo.write("deep/data.bin", big());
    repo.git("add .");
    repo.follow(&repo.gate("--staged"), TOO_LARGE);
    assert_eq!(repo.git("diff --cached --name-only"), "");
    assert_eq!(repo.git("diff --name-only"), "deep/data.bin");
}

#[test]
fn the_first_commit_is_judged_too() {
    let repo = Repo::empty();
    repo.gate("--staged").is_clean();
    repo.write("dump.bin", big());
    repo.git("add .");
    repo.follow(repo.gate("--staged").exits(1), TOO_LARGE);
    repo.gate("--staged").is_clean();
}

#[test]
fn the_staged_policy_and_its_budget_judge() {
    let repo = Repo::topic();
    repo.write_policy("[budget]\nmax_growth = '10 KiB'\nforbid = ['*.sql']");
    repo.write("a.sql", filler("a", 20 * KIB));
    repo.git("add .");
    repo.write_policy("");
    let run = repo.gate("--staged");
    run.has_only(&["forbidden_path", "growth_too_large"]);
    repo.follow(&run, "forbidden_path");
    repo.gate("--staged").is_clean();
}

#[test]
fn a_merge_is_not_charged_with_the_other_side() {
    let repo = Repo::topic_with_policy("[budget]\nmax_tree_size = '1 MiB'\nmax_growth = '1 MiB'");
    repo.commit_file("both.txt", "ours\n");
    repo.land("theirs.bin", big());
    repo.land("both.txt", "theirs\n");
    repo.try_git("merge main").exits(1);
    repo.git("add both.txt");
    repo.gate("--staged")
        .has("conflict_markers")
        .lacks(TOO_LARGE);
    repo.write("both.txt", "both\n");
    repo.git("add both.txt");
    repo.gate("--staged").is_clean();
}

#[test]
fn an_intent_to_add_is_not_staged() {
    let repo = Repo::topic_with_policy("[budget]\nforbid = ['*.sql']");
    repo.write("a.sql", big());
    repo.git("add -N a.sql");
    repo.gate("--staged").is_clean();
}

#[test]
fn split_and_sparse_indexes_read_like_plain_ones() {
    for layout in [
        "update-index --split-index",
        "sparse-checkout set --cone --sparse-index near",
        "update-index --index-version 4",
    ] {
        let repo = Repo::topic();
        for path in ["far/a/old.txt", "far.txt", "far-off/b.txt", "near/a.txt"] {
            repo.write(path, CONFLICT.replace('a', path));
        }
        repo.commit("Add what is there");
        repo.git(layout);
        repo.gate("--staged").is_clean();
        repo.write("near/a.txt", "mended");
        repo.write("near/new.txt", CONFLICT);
        repo.git("add near");
        repo.gate("--staged")
            .has_paths("conflict_markers", &["near/new.txt"]);
    }
}

#[test]
fn flags_for_other_targets_are_refused_or_named() {
    let repo = Repo::topic();
    repo.closeout("gate --staged --target main").exits(2);
    repo.closeout("gate --staged --base main")
        .exits(0)
        .says("--base has no effect");
    repo.origin().closeout("gate --staged").exits(2);
}

#[test]
fn secrets_and_generated_folders_are_stopped_with_a_cheap_step() {
    let (repo, token) = (Repo::topic(), crate::secrets::token());
    repo.write("deploy.py", format!("token = '{token}'\n"));
    for name in ["left", "right"] {
        repo.write(format!("node_modules/{name}/package.json"), name);
    }
    repo.write("node_modules/.package-lock.json", "{}");
    repo.git("add .");
    let run = repo.gate("--staged");
    run.has_only(&["generated_folder", "secret_exposed"]);
    run.never_says(&token).never_says("--amend");
    repo.follow(&run, "generated_folder");
    repo.follow(&run, "secret_exposed");
    repo.gate("--staged").is_clean();
}
