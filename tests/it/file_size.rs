//! Budget: the size of single files, and files that belong in Git LFS.

use crate::support::{KIB, MIB, Repo, big, filler};

const SMALL_FILES: &str = "[budget]\nmax_file_size = '1 KiB'";
const LFS_ATTRIBUTES: &str = "*.psd filter=lfs diff=lfs merge=lfs -text\n";

#[test]
fn a_big_file_blocks_at_every_stage_with_no_policy() {
    let repo = Repo::topic();
    let added = repo.commit_file("media/demo.mp4", big());
    repo.commit_file("a.txt", "a");
    let stages = repo.at_each_stage();
    stages.have_effects("file_too_large", ["block"; 3]);
    let finding = stages.merge.finding("file_too_large");
    assert_eq!(finding["path"], "media/demo.mp4");
    assert_eq!(finding["commit"], added);
    assert_eq!([&finding["check"], &finding["owner"]], ["budget", "repo"]);
    assert_eq!(finding["health"], "pass");
}

#[test]
fn the_default_limit_is_exactly_five_mebibytes() {
    let repo = Repo::topic();
    repo.write("at.bin", filler("at", 5 * MIB));
    repo.commit_file("over.bin", filler("over", 5 * MIB + 1));
    repo.gate("").has_paths("file_too_large", &["over.bin"]);
}

#[test]
fn a_deleted_file_counts_in_a_range_but_not_in_a_release() {
    let repo = Repo::topic_with_policy(SMALL_FILES);
    repo.commit_file("a.bin", filler("a", 2 * KIB));
    repo.commit_removal("a.bin");
    repo.at_each_stage()
        .have_effects("file_too_large", ["block", "block", "-"]);
}

#[test]
fn a_file_of_the_base_counts_only_in_a_release() {
    let repo = Repo::topic_with_policy(SMALL_FILES);
    repo.inherit("a.bin", filler("a", 2 * KIB));
    repo.commit_file("b.txt", "b");
    repo.at_each_stage()
        .have_effects("file_too_large", ["-", "-", "block"]);
}

#[test]
fn a_file_on_a_merged_side_branch_is_found() {
    let repo = Repo::topic_with_policy(SMALL_FILES);
    repo.git("switch -c side");
    let added = repo.commit_file("a.bin", filler("a", 2 * KIB));
    repo.commit_removal("a.bin");
    repo.git("switch topic");
    repo.git("merge --no-ff --no-edit side");
    assert_eq!(repo.gate("").finding("file_too_large")["commit"], added);
}

#[test]
fn a_file_that_was_already_over_only_warns_until_it_has_doubled() {
    let repo = Repo::topic_with_policy(SMALL_FILES);
    repo.inherit("a.lock", filler("base", 2 * KIB));
    repo.commit_file("a.lock", filler("grown", 3 * KIB));
    repo.at_each_stage()
        .have_effects("file_too_large", ["warn", "warn", "block"]);
    repo.commit_file("a.lock", filler("doubled", 5 * KIB));
    repo.at_each_stage()
        .have_effects("file_too_large", ["block"; 3]);
}

#[test]
fn a_file_that_crosses_the_limit_blocks() {
    let repo = Repo::topic_with_policy(SMALL_FILES);
    repo.inherit("a.lock", filler("base", KIB));
    repo.commit_file("a.lock", filler("grown", KIB + 1));
    repo.gate("").exits(1).has_effect("file_too_large", "block");
}

#[test]
fn the_last_matching_scope_sets_the_limit() {
    let repo = Repo::topic_with_policy(
        "[budget]
         max_file_size = '1 KiB'
         [[budget.scope]]
         paths = ['assets/']
         max_file_size = '8 KiB'
         [[budget.scope]]
         paths = ['assets/icons/']
         max_file_size = '2 KiB'",
    );
    for path in ["top.bin", "assets/photo.bin", "assets/icons/icon.bin"] {
        repo.write(path, filler(path, 4 * KIB));
    }
    repo.commit("Add files");
    let run = repo.gate("");
    run.has_paths("file_too_large", &["top.bin", "assets/icons/icon.bin"]);
}

#[test]
fn a_blob_allowed_in_one_place_is_still_too_large_in_another() {
    let scope = "[[budget.scope]]\npaths = ['assets/']\nmax_file_size = '8 KiB'";
    let repo = Repo::topic_with_policy(&format!("{SMALL_FILES}\n{scope}"));
    repo.commit_file("assets/a.bin", filler("same", 4 * KIB));
    repo.commit_file("src/a.bin", filler("same", 4 * KIB));
    repo.gate("").has_paths("file_too_large", &["src/a.bin"]);
}

#[test]
fn content_where_an_lfs_pointer_belongs_blocks() {
    let repo = Repo::topic();
    repo.inherit("art/.gitattributes", LFS_ATTRIBUTES);
    repo.write("elsewhere.psd", filler("elsewhere", 2 * KIB));
    let added = repo.commit_file("art/cover.psd", filler("cover", 2 * KIB));
    let stages = repo.at_each_stage();
    stages.have_effects("lfs_pointer_missing", ["block"; 3]);
    stages
        .push
        .has_paths("lfs_pointer_missing", &["art/cover.psd"]);

    repo.commit_removal("art/cover.psd");
    let run = repo.dry_push("origin topic");
    assert_eq!(run.exits(1).finding("lfs_pointer_missing")["commit"], added);
}

#[test]
fn lfs_attributes_come_from_the_pushed_commits_and_not_the_checkout() {
    let repo = Repo::topic();
    repo.commit_file("cover.psd", filler("cover", 2 * KIB));
    repo.write(".gitattributes", LFS_ATTRIBUTES);
    repo.dry_push("origin topic").is_clean();
}

#[test]
fn an_old_file_that_a_new_rule_covers_is_reported_once() {
    let repo = Repo::topic();
    repo.inherit("art/old.psd", "content");
    repo.commit_file(".gitattributes", LFS_ATTRIBUTES);
    repo.dry_push("origin topic")
        .has_paths("lfs_pointer_missing", &["art/old.psd"])
        .has_effect("lfs_pointer_missing", "warn");

    repo.publish("origin topic:main");
    repo.git("mv art/old.psd art/older.psd");
    repo.commit_file(".gitattributes", format!("{LFS_ATTRIBUTES}*.sh eol=lf\n"));
    repo.dry_push("origin topic").is_clean();
}

#[test]
fn a_move_or_a_dropped_override_puts_a_file_under_a_rule() {
    let repo = Repo::topic();
    repo.inherit(".gitattributes", LFS_ATTRIBUTES);
    repo.inherit("plain/.gitattributes", "*.psd -filter\n");
    repo.inherit("plain/a.psd", "a");
    repo.inherit("b.txt", "b");
    repo.git("mv b.txt b.psd");
    repo.commit("Move");
    repo.gate("").has_paths("lfs_pointer_missing", &["b.psd"]);
    repo.commit_removal("plain/.gitattributes");
    repo.gate("")
        .has_paths("lfs_pointer_missing", &["b.psd", "plain/a.psd"]);
}

fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[test]
fn an_oversized_file_that_is_moved_and_edited_warns_where_git_sees_a_rename() {
    for kept_tenths in [0, 3, 7, 9] {
        let repo = Repo::topic_with_policy(SMALL_FILES);
        let old = noise(1, 20 * KIB);
        repo.inherit("data/old.bin", &old);
        let kept = 2 * KIB * kept_tenths;
        repo.write(
            "new.bin",
            [&noise(2, 20 * KIB - kept), &old[..kept]].concat(),
        );
        repo.commit_removal("data/old.bin");
        let is_rename = repo.git("diff --name-status main").starts_with('R');
        assert_eq!(is_rename, kept_tenths > 5);
        let effect = if is_rename { "warn" } else { "block" };
        repo.dry_push("origin topic")
            .has_effect("file_too_large", effect);
    }
}

#[test]
fn many_moved_files_each_find_their_source_and_a_copy_does_not() {
    let repo = Repo::topic_with_policy(SMALL_FILES);
    repo.git("switch main");
    (0..30).for_each(|n| repo.write(format!("old/{n}"), noise(n, 4 * KIB)));
    repo.commit("Add");
    repo.publish("origin main");
    repo.git("switch -C topic");
    repo.git("rm -r old");
    (0..30).for_each(|n| repo.write(format!("new/{}", 99 - n), &noise(n, 4 * KIB)[..4000]));
    repo.commit("Move");
    repo.dry_push("origin topic")
        .has_effect("file_too_large", "warn");

    repo.publish("origin topic");
    repo.commit_file("new/99", &noise(0, 4 * KIB)[..3900]);
    repo.dry_push("origin topic")
        .has_effect("file_too_large", "warn");
    repo.commit_file("copy", &noise(0, 4 * KIB)[..3800]);
    repo.gate("").has_effect("file_too_large", "block");
}

#[test]
fn a_file_of_the_base_warns_when_it_moves_under_a_lower_limit() {
    let scope = "[[budget.scope]]\npaths = ['assets/']\nmax_file_size = '8 KiB'";
    let repo = Repo::topic_with_policy(&format!("{SMALL_FILES}\n{scope}"));
    repo.inherit("assets/a.bin", filler("a", 4 * KIB));
    repo.inherit("over.bin", filler("over", 4 * KIB));
    repo.git("mv assets/a.bin a.bin");
    repo.git("mv over.bin still-over.bin");
    repo.commit("Move");
    repo.dry_push("origin topic")
        .has_paths("file_too_large", &["a.bin"])
        .has_effect("file_too_large", "warn");
}
