//! The one note on a merge request.

use super::fake::{GitLab, OWN_USER, READ_TOKEN, TOKEN};
use super::runner::{FULL, JOB_TOKEN, Job, Pipeline};
use super::{STRICT, loosening, oversized};
use crate::support::{CLOSEOUT, Repo, Run};

#[track_caller]
fn call(gitlab: &GitLab, job: &Job, token: &str, arguments: &str) -> Run {
    let run = gitlab
        .connect(job.command(CLOSEOUT), token)
        .args(arguments)
        .run();
    run.never_says(token);
    run
}

#[track_caller]
fn only_note(gitlab: &GitLab) -> String {
    let notes = gitlab.state().notes.clone();
    assert_eq!(notes.len(), 1, "{notes:?}");
    notes[0].1.clone()
}

#[test]
fn one_note_is_kept_up_to_date_even_when_an_answer_is_lost() {
    let (repo, gitlab) = (loosening(), GitLab::start());
    let job = Pipeline::detached(&repo).job(FULL);
    call(&gitlab, &job, TOKEN, "ci").exits(1);
    assert_eq!(gitlab.state().requests, 0);

    gitlab.state().loses_answer = true;
    call(&gitlab, &job, TOKEN, "ci --comment")
        .exits(1)
        .never_says("not posted");
    assert!(only_note(&gitlab).contains("convergence: block"));

    repo.git("reset --hard main");
    repo.commit_file("fine.txt", "fine\n");
    let job = Pipeline::in_fork(&repo).job(FULL);
    call(&gitlab, &job, TOKEN, "ci --comment --freshness live").exits(0);
    assert!(only_note(&gitlab).contains("convergence: pass"));
}

#[test]
fn only_its_own_note_is_edited_on_whichever_page() {
    let (repo, gitlab) = (loosening(), GitLab::start());
    let job = Pipeline::detached(&repo).job(FULL);
    call(&gitlab, &job, TOKEN, "ci --comment");
    let outdated = only_note(&gitlab).replace("block", "pass");
    let mut others = vec![
        (OWN_USER + 1, outdated.clone()),
        (OWN_USER, "Another job's".to_owned()),
    ];
    others.resize(250, (OWN_USER + 2, "Looks good".to_owned()));
    gitlab.state().notes = [&others[..], &[(OWN_USER, outdated)], &others[..]].concat();
    call(&gitlab, &job, TOKEN, "ci --comment").never_says("not posted");
    let notes = gitlab.state().notes.clone();
    assert!(notes[..250] == others && notes[251..] == others);
    assert!(notes[250].1.contains("convergence: block"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a name that Windows refuses")]
fn users_text_stays_text_and_a_flood_is_cut() {
    let (repo, gitlab) = (Repo::topic_with_policy(STRICT), GitLab::start());
    repo.write("!1 %v1 ~bug @all\n/merge", oversized("named"));
    let flood = format!("# {}\n", "x".repeat(100)).repeat(2000);
    repo.write_policy(&format!("{STRICT}# ```\n# @all\n{flood}"));
    repo.commit("WIP: @all\r/close");
    let job = Pipeline::detached(&repo).job(FULL);
    call(&gitlab, &job, TOKEN, "ci --comment").exits(1);
    let note = only_note(&gitlab);
    assert!(note.len() < 60_200 && note.contains("more lines"), "{note}");
    let prose: String = note.split("````").step_by(2).collect();
    let prose: String = prose.split('`').step_by(2).collect();
    assert!(note.contains("/merge") && note.contains("/close"), "{note}");
    for mark in ["@", "!1", "%v1", "~bug"] {
        assert!(!prose.contains(mark), "{mark} in {note}");
    }

    // A saved receipt can hold any text.
    let mut receipt = job.ci("").receipt().clone();
    receipt["policy_change"]["diff"] = "/merge\n/approve\n".into();
    job.checkout.write("receipt.json", receipt.to_string());
    call(
        &gitlab,
        &job,
        TOKEN,
        "report receipt.json --publish --comment",
    )
    .exits(1);
    assert!(only_note(&gitlab).contains("/approve"));
    assert_eq!(gitlab.state().quick_actions, [""; 0]);
}

#[test]
fn a_note_that_cannot_be_posted_is_explained_and_changes_no_verdict() {
    let (repo, gitlab) = (Repo::topic(), GitLab::start());
    repo.commit_file("fine.txt", "fine\n");
    let job = Pipeline::detached(&repo).job(FULL);
    call(&gitlab, &job, JOB_TOKEN, "ci --comment")
        .exits(0)
        .says("cannot write notes");
    let no_url = job.command(CLOSEOUT).env("GITLAB_TOKEN", TOKEN);
    no_url
        .args("ci --comment")
        .run()
        .exits(0)
        .says("CI_API_V4_URL");
    let branch = Pipeline::push(&repo, "topic").job(FULL);
    call(&gitlab, &branch, TOKEN, "ci --comment").exits(0);
    assert_eq!(gitlab.state().requests, 0);

    call(&gitlab, &job, READ_TOKEN, "ci --comment")
        .exits(0)
        .says("scope: api");
    call(&gitlab, &job, "expired-token", "ci --comment")
        .exits(0)
        .says("GitLab refused with 401");
    assert!(gitlab.state().notes.is_empty());
}
