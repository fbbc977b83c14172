//! `max_history_size`.

use serde_json::json;

use super::measured;
use crate::support::{KIB, Repo, Run, filler};

const CODE: &str = "history_too_large";

fn release(repo: &Repo) -> Run {
    repo.gate("--stage release --check budget")
}

#[test]
fn a_deleted_file_counts_at_release_only() {
    let repo = Repo::topic_with_policy("[budget]\nmax_history_size = '8 KiB'");
    repo.commit_file("a.bin", filler("a", 3 * KIB));
    repo.commit_file("copy.bin", filler("a", 3 * KIB));
    repo.at_each_stage().have_effects(CODE, ["-"; 3]);
    let culprit = repo.commit_file("b.bin", filler("b", 6 * KIB));
    repo.commit_removal("b.bin");
    let stages = repo.at_each_stage();
    stages.have_effects(CODE, ["-", "-", "block"]);
    stages.release.says("The largest is b.bin, 6 KiB");
    assert_eq!(stages.release.finding(CODE)["commit"], culprit);
}

#[test]
fn the_limit_is_exact_and_other_branches_do_not_count() {
    let repo = Repo::local();
    let used = measured(&repo, "")["objects"]["blob"]["bytes"]
        .as_u64()
        .unwrap();
    repo.git("switch -q -c other");
    repo.commit_file("big.bin", filler("big", 9 * KIB));
    repo.git("switch -q main");

    repo.write_policy(&format!("[budget]\nmax_history_size = '{} B'", used - 1));
    release(&repo).exits(1).has_only(&[CODE]);
    repo.write_policy(&format!("[budget]\nmax_history_size = '{used} B'"));
    let entry = json!({"limit": "max_history_size", "paths": null, "used": used, "allowed": used});
    let run = release(&repo);
    assert_eq!(run.exits(0).check("budget")["facts"]["budgets"][0], entry);
    assert_eq!(measured(&repo, "")["budgets"][1], entry);
}

#[test]
fn a_scope_counts_a_file_that_was_moved_into_it_and_out_again() {
    let repo = Repo::local();
    repo.commit_policy("[[budget.scope]]\npaths = ['assets/']\nmax_history_size = '4 KiB'");
    repo.commit_file("draft/a.bin", filler("a", 5 * KIB));
    release(&repo).exits(0);
    for (from, to) in [("draft", "assets"), ("assets", "final")] {
        repo.git(format!("mv {from} {to}"));
        repo.commit("Move");
        let run = release(&repo);
        run.exits(1).says("5 KiB of files under assets/");
    }
}

#[test]
fn an_exception_takes_its_paths_out_of_the_sum() {
    let repo = Repo::local();
    repo.commit_policy(
        "[budget]\nmax_history_size = '4 KiB'\n[[exception]]\ncode = 'history_too_large'\n\
         paths = ['demo/']\nowner = 'docs'\nreason = 'Old videos'\nexit_condition = 'A rewrite'",
    );
    repo.commit_file("demo/a.bin", filler("a", 5 * KIB));
    repo.commit_removal("demo/a.bin");
    let run = release(&repo);
    assert_eq!(run.exits(0).is_clean().list("excepted")[0]["code"], CODE);
    repo.commit_file("b.bin", filler("b", 5 * KIB));
    release(&repo).exits(1).has_only(&[CODE]);
}

#[cfg(unix)]
#[test]
fn size_shows_the_use_that_the_gate_measures() {
    let repo = Repo::local();
    repo.commit_policy(
        "[budget]\nmax_files = 2\nmax_tree_size = '1 MiB'\n[[budget.scope]]\npaths = ['*.bin']\n\
         max_file_size = '4 KiB'\nmax_files = 9\nmax_tree_size = '1 MiB'\nmax_history_size = '1 MiB'",
    );
    std::os::unix::fs::symlink("a.bin", repo.path("link.bin")).unwrap();
    repo.commit_file("one/a.bin", filler("a", 3 * KIB));
    repo.commit_file("two/a.bin", filler("a", 3 * KIB));
    let (shown, gate) = (measured(&repo, ""), release(&repo));
    let shown = shown["budgets"].as_array().unwrap();
    let judged = gate.check("budget")["facts"]["budgets"].as_array().unwrap();
    assert_eq!(judged.len(), 5);
    assert!(
        judged.iter().all(|entry| shown.contains(entry)),
        "{shown:?}"
    );
    let largest = shown.iter().filter(|b| b["limit"] == "max_file_size");
    let largest: Vec<_> = largest.map(|b| b["used"].as_u64().unwrap()).collect();
    assert!(largest[0] < 1024 && largest[1] == 3072, "{largest:?}");
    repo.closeout("size").exits(0).says("over  max_files");
}
