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

#[test]
fn a_moved_file_or_secret_is_one_finding_that_says_where_it_is_now() {
    let repo = Repo::local();
    repo.write("big/t.py", format!("a = '{}'\n", crate::secrets::token()));
    repo.write("big/data.bin", crate::support::big());
    let added = repo.commit("Add");
    rename(&repo, "big", "between");
    rename(&repo, "between", "big2");
    let run = audit(&repo, "");
    for (code, name) in [("file_too_large", "data.bin"), ("secret_exposed", "t.py")] {
        assert_eq!(places(&run, code), [(&*format!("big/{name}"), true)]);
        assert_eq!(run.finding(code)["commit"], added);
        let detail = run.finding(code)["detail"].as_str().unwrap();
        assert!(detail.contains(&format!("now at big2/{name}")), "{detail}");
    }
    repo.commit_file("copy.bin", crate::support::big());
    assert_eq!(audit(&repo, "").findings("file_too_large").len(), 2);
}

#[test]
fn the_suggested_exception_covers_a_key_that_has_moved() {
    let repo = Repo::local();
    let mut random = fastrand::Rng::with_seed(1);
    let mut line = || String::from_iter((0..70).map(|_| random.alphanumeric()));
    let (label, body) = (
        format!("OPENSSH PRIVATE {}", "KEY"),
        [line(), line(), line()].join("\n"),
    );
    repo.commit_file(
        "k",
        format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"),
    );
    repo.write("src/other", "");
    rename(&repo, "k", "src/k");
    let run = audit(&repo, "");
    repo.write_policy(
        run.exits(1).receipt()["suggested_exception"]
            .as_str()
            .unwrap(),
    );
    audit(&repo, "").exits(0);
}
