//! A group of files that was moved is one offender.

use super::{audit, places};
use crate::support::Repo;

const GENERATED: &str = "generated_folder";
const FORBIDDEN: &str = "forbidden_path";

fn install(repo: &Repo, folder: &str, version: u8) -> String {
    for name in ["left", "right", "up"] {
        let content = format!("{{\"name\": \"{name}\", \"version\": {version}}}");
        repo.write(
            format!("{folder}/node_modules/{name}/package.json"),
            content,
        );
    }
    repo.commit("Install")
}

fn rename(repo: &Repo, from: &str, to: &str) {
    repo.git(["mv", from, to]);
    repo.commit("Move");
}

#[test]
fn a_folder_is_followed_through_updates_and_several_moves() {
    let repo = Repo::local();
    let added = install(&repo, "web", 1);
    install(&repo, "web", 2);
    rename(&repo, "web", "site");
    repo.write("site/node_modules/up/package.json", "edited as it moves");
    rename(&repo, "site", "app");
    let run = audit(&repo, "");
    assert_eq!(places(&run, GENERATED), [("app/node_modules", true)]);
    assert_eq!(run.finding(GENERATED)["commit"], added);
    assert_eq!(run.finding(GENERATED)["evidence"]["files"], 3);
    repo.closeout("audit")
        .says(&format!("Added in {}", &added[..7]))
        .says("web/node_modules was an earlier path")
        .never_says("the present tree");
}

#[test]
fn a_cache_that_moved_on_a_merged_branch_is_counted_once() {
    let repo = Repo::topic();
    let added = repo.commit_file("old/__pycache__/a.pyc", "compiled");
    rename(&repo, "old", "new");
    repo.git("switch main");
    repo.git("merge --no-ff --no-edit topic");
    let run = audit(&repo, "");
    assert_eq!(places(&run, GENERATED), [("new/__pycache__", true)]);
    assert_eq!(run.finding(GENERATED)["commit"], added);
    assert_eq!(run.finding(GENERATED)["evidence"]["files"], 1);
}

#[test]
fn a_copy_or_another_folder_is_no_move() {
    let repo = Repo::local();
    install(&repo, "one", 1);
    install(&repo, "copy", 1);
    let both = [("copy/node_modules", true), ("one/node_modules", true)];
    assert_eq!(places(&audit(&repo, ""), GENERATED), both);
    repo.git("rm -r one copy");
    install(&repo, "other", 2);
    assert_eq!(
        places(&audit(&repo, ""), GENERATED),
        [
            ("copy/node_modules", false),
            ("one/node_modules", false),
            ("other/node_modules", true)
        ]
    );
}

#[test]
fn a_moved_crowd_is_one_finding_with_the_commit_that_brought_it() {
    let rules = [
        (FORBIDDEN, "forbid = ['*.sql']"),
        ("file_too_large", "max_file_size = '1 KiB'"),
    ];
    for (code, rule) in rules {
        for destination in ["assets", "data/new"] {
            let repo = Repo::local();
            repo.commit_policy(&format!("[budget]\n{rule}"));
            for number in 0..25 {
                repo.write(format!("data/old/{number}.sql"), format!("{number:2000}"));
            }
            let added = repo.commit("Dump");
            repo.commit_removal("data/old/7.sql");
            rename(&repo, "data/old", destination);
            let run = audit(&repo, "");
            assert_eq!(places(&run, code), [(destination, true)]);
            assert_eq!(run.finding(code)["commit"], added);
            assert_eq!(run.finding(code)["evidence"]["files"], 24);
            // A large file weighs on history after it is deleted.
            if code != FORBIDDEN {
                run.says("data/old/7.sql");
            }
        }
    }
}
