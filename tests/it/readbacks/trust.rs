//! A policy's commands run only once they are approved.

use super::{assert_outcome, with_check};
use crate::support::Repo;

fn touching(name: &str) -> String {
    format!("kind = 'command'\nrun = ['touch', '../{name}']")
}

#[test]
fn a_strangers_command_is_not_run() {
    let repo = with_check(&touching("ran"));
    let run = repo.gate("--check it");
    assert_outcome(&run, "unknown", &["command_untrusted"]);
    repo.closeout("trust --show").exits(0).says("touch ../ran");
    repo.doctor("").exits(0);
    assert!(!repo.path("../ran").exists() && run.list("commands_run").is_empty());
}

#[test]
fn an_approval_covers_one_argument_list_in_one_clone() {
    let repo = with_check(&touching("first"));
    repo.closeout("trust").exits(0).says("touch ../first");
    assert_outcome(&repo.gate("--check it"), "pass", &[]);
    repo.add_worktree("linked").gate("--check it").is_clean();
    repo.clone_origin("clone", "")
        .gate("--check it")
        .has("command_untrusted");

    repo.write_policy(&format!("[checks.it]\n{}", touching("second")));
    repo.gate("--check it").has("command_untrusted");
    assert!(!repo.path("../second").exists());

    repo.git("checkout .");
    repo.closeout("trust --revoke").exits(0);
    repo.gate("--check it").has("command_untrusted");
}

#[test]
fn the_hook_runs_only_what_is_required_at_push() {
    let policy = format!(
        "[checks.a]\n{}\nrequired = ['push']\n[checks.b]\n{}\nrequired = ['merge']",
        touching("a"),
        touching("b")
    );
    let repo = Repo::topic_with_policy(&policy).with_hook();
    repo.commit_file("file", "content");
    repo.push("origin topic")
        .exits(1)
        .has_only(&["command_untrusted"]);

    repo.closeout("trust").exits(0);
    let run = repo.push("origin topic");
    assert_eq!(
        run.is_clean().names("selected_check_ids"),
        ["a", "admission", "budget", "hook"]
    );
    assert!(repo.path("../a").exists() && !repo.path("../b").exists());
}

#[test]
fn a_deletion_or_an_unrelated_ref_needs_no_evidence() {
    let repo =
        Repo::topic_with_policy("[checks.a]\nkind = 'attested'\nrequired = ['push']").with_hook();
    repo.publish("origin topic");
    repo.push("origin :topic").is_clean();
    repo.git("checkout --orphan gh-pages");
    repo.commit_file("index.html", "page");
    repo.push("origin gh-pages").is_clean();
}
