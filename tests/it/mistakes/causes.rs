//! One cause, one finding.

use super::{exception, force, push};
use crate::support::Repo;

fn many(ending: &str) -> impl Iterator<Item = String> {
    (0..300).map(move |n| format!("data/raw/{}/a-rather-long-name-{n}{ending}", n % 7))
}

#[test]
fn three_hundred_files_are_one_finding_whose_step_spares_their_neighbours() {
    for (code, policy, ignored) in [
        (
            "file_too_large",
            "[[budget.scope]]\npaths = ['data/']\nmax_file_size = 30",
            "",
        ),
        ("forbidden_path", "[budget]\nforbid = ['*.csv']", ""),
        (
            "forbidden_path",
            "[budget]\nforbid_in_history = ['*.csv']",
            "",
        ),
        ("ignored_file_committed", "", "*.csv"),
    ] {
        for later_commits in 0..2 {
            let repo = Repo::topic_with_policy(policy);
            repo.write(".gitignore", ignored);
            force(&repo, many(".csv").chain(["data/raw/1/kept.md".to_owned()]));
            (0..later_commits).for_each(|_| drop(repo.commit("Later")));
            let run = push(&repo);
            run.has_paths(code, &["data/raw"]);
            assert_eq!(run.finding(code)["evidence"]["files"], 300);
            assert!(
                run.finding(code)["next"].as_str().unwrap().len() < 400,
                "{run}"
            );
            repo.follow(&run, code);
            push(&repo).is_clean();
            assert_eq!(repo.git("ls-files data"), "data/raw/1/kept.md");
            assert!(many(".csv").all(|path| repo.path(path).exists()));
        }
    }
}

#[test]
fn an_exception_takes_its_files_out_of_the_crowd_and_of_the_step() {
    let code = "forbidden_path";
    let policy = format!(
        "[budget]\nforbid = ['data/']\n{}",
        exception(code, "'*-7.csv'")
    );
    let repo = Repo::topic_with_policy(&policy);
    force(&repo, many(".csv"));
    let run = push(&repo);
    assert_eq!(run.exits(1).finding(code)["evidence"]["files"], 299);
    repo.follow(&run, code);
    push(&repo).exits(0).lacks(code);
    assert_eq!(
        repo.git("ls-files data"),
        "data/raw/0/a-rather-long-name-7.csv"
    );
}

#[test]
fn a_path_that_is_forbidden_in_history_blocks_after_it_was_deleted() {
    let repo = Repo::topic_with_policy("[budget]\nforbid_in_history = ['*.dump']");
    repo.commit_file("db.dump", "rows");
    repo.gate("--stage release")
        .has_paths("forbidden_path", &["db.dump"]);
    repo.commit_removal("db.dump");
    repo.follow(push(&repo).exits(1), "forbidden_path");
    push(&repo).is_clean();
    assert_eq!(repo.git("log --format=%h topic -- db.dump"), "");
}

#[test]
fn a_total_names_the_folders_that_grew_it() {
    let repo = Repo::topic_with_policy(
        "[budget]\nmax_files = 50\nmax_tree_size = 30000\nmax_growth = 1000",
    );
    repo.inherit("old/large", [b'a'; 29_000]);
    force(&repo, many(".csv"));
    let run = push(&repo);
    for code in ["too_many_files", "tree_too_large", "growth_too_large"] {
        let detail = run.finding(code)["detail"].as_str().unwrap();
        assert!(
            detail.contains("grew most in data/raw/ (") && !detail.contains("old/"),
            "{run}"
        );
    }
}

#[test]
fn a_label_marks_a_commit_as_unfinished_and_a_sentence_does_not() {
    let repo = Repo::topic();
    for subject in [
        "Wipe the cache",
        "Do not merge empty cells",
        "Remove the WIP badge",
        "Revert \"WIP: a\"",
    ] {
        repo.commit(subject);
    }
    repo.gate("").lacks("unfinished_commit");
    let labelled = [
        "WIP",
        "wip: parser",
        "[WIP] Parser",
        "Parser (wip)",
        "WIP on parser",
        "Parser DO NOT MERGE",
        "Do not merge: a",
    ];
    labelled
        .iter()
        .for_each(|subject| drop(repo.commit(subject)));
    assert_eq!(
        repo.gate("").findings("unfinished_commit").len(),
        labelled.len()
    );
}
