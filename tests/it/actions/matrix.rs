//! `closeout report` on the receipts of one job an owner.

use super::check_runs::conclusions;
use super::fake::GitHub;
use super::job::{Depth, Job};
use crate::support::{Repo, big};

const POLICY: &str = "[checks.docs]\nkind = 'file'\npath = 'README.md'\nowner = 'web'\n\
                      layer = 'source'\nrequired = ['merge']\n";

/// Runs one job for each owner, and gathers the receipts in `receipts/`.
fn matrix(repo: &Repo, owners: &[&str]) -> Job {
    let job = Job::pull_request(repo, Depth::Full);
    for owner in owners {
        job.log(&format!("--owner {owner} --enforce none --annotate none"))
            .exits(0);
        let receipt = job.saved_receipt().to_string();
        job.checkout
            .write(format!("receipts/{owner}/receipt.json"), receipt);
    }
    job
}

fn topic() -> Repo {
    let repo = Repo::topic_with_policy(POLICY);
    repo.commit_file("a.txt", "a\n");
    repo
}

#[test]
fn receipts_that_cover_everything_merge_into_the_full_answer() {
    let job = matrix(&topic(), &["git", "repo", "web"]);
    let merged = job.checkout.closeout("report receipts --format json");
    merged.is_clean().has_verdicts("pass", "pass");
    let full = job.ci("");
    for key in ["layers", "targets", "required_not_selected"] {
        assert_eq!(merged.receipt()[key], full.receipt()[key], "{key}");
    }

    let github = GitHub::start();
    job.with(&github, "report receipts --publish").exits(0);
    let expected = [
        "closeout / health = success",
        "closeout / convergence = success",
    ];
    assert_eq!(conclusions(&github), expected);
    assert_eq!(job.outputs()["convergence"], "pass");
}

#[test]
fn the_worst_verdict_wins_and_a_finding_is_shown_once() {
    let repo = topic();
    repo.commit_file("video.mp4", big());
    let job = matrix(&repo, &["git", "repo", "web"]);
    let run = job
        .checkout
        .closeout("report receipts/repo receipts --format json");
    run.exits(1).has_paths("file_too_large", &["video.mp4"]);
    assert_eq!(run.check("budget")["outcome"], "fail");
}

#[test]
fn a_required_check_that_no_receipt_ran_is_unknown() {
    let (job, github) = (matrix(&topic(), &["git", "repo"]), GitHub::start());
    let run = job.with(&github, "report receipts --publish --format json");
    run.exits(1).has_only(&["evidence_missing"]);
    assert_eq!(run.check("docs")["outcome"], "unknown");
    assert_eq!(run.receipt()["layers"]["source"], "unknown");
    let expected = [
        "closeout / health (without docs) = success",
        "closeout / convergence = failure",
    ];
    assert_eq!(conclusions(&github), expected);
}

#[test]
fn receipts_of_other_commits_or_stages_are_refused() {
    let repo = topic();
    let old = matrix(&repo, &["git", "repo", "web"]);
    repo.commit_file("b.txt", "b\n");
    let (new, github) = (matrix(&repo, &["git"]), GitHub::start());
    let old_receipts = format!("{}/receipts", old.checkout.location());

    let mixed = new.with(&github, &format!("report receipts {old_receipts}"));
    mixed.exits(2).says("different commits");
    let stale = new.with(&github, &format!("report {old_receipts} --publish"));
    stale.exits(2).says("not about this event's commit");
    assert!(github.requests().is_empty());

    new.checkout
        .write("push.json", &new.ci("--stage push").stdout);
    new.checkout
        .closeout("report receipts push.json")
        .exits(2)
        .says("different stages");
    new.checkout
        .closeout("report push.json --stage release")
        .exits(2)
        .says("of stage push");
}

#[test]
fn a_receipt_is_read_as_people_save_it_and_anything_else_is_refused() {
    let repo = Repo::local();
    let receipt = repo.gate("").stdout;
    let wide = format!("\u{feff}{}", receipt.replace('\n', "\r\n"));
    let wide: Vec<u8> = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
    repo.write("wide.json", wide);
    repo.closeout("report wide.json").exits(0);

    repo.write("cut.json", &receipt[..receipt.len() / 2]);
    repo.write("newer.json", receipt.replace("receipt.v1", "receipt.v2"));
    repo.write("none/readme.txt", "");
    for (path, error) in [
        ("cut.json", "cannot read the receipt cut.json"),
        ("newer.json", "its schema is closeout.receipt.v2"),
        ("absent.json", "cannot read the receipt absent.json"),
        ("none", "no receipt to merge"),
    ] {
        repo.closeout(["report", path]).exits(2).says(error);
    }
}
