//! Each command's main work.

use super::{Windows, assert_outcome, with_check};
use crate::support::{Repo, big};

#[test]
fn the_gate_reads_history_and_the_worktree_and_writes_nothing() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = Repo::topic();
    windows.gate(&repo, "").exits(0).lacks("dirty_worktree");
    repo.commit_file("deep/größe.bin", big());
    repo.commit_removal("deep/größe.bin");
    repo.write("README.md", "edited\n");
    let gate = windows.closeout(&repo, "gate --format json");
    let before = repo.snapshot();
    let run = gate.run();
    run.exits(1).has("dirty_worktree");
    run.has_paths("file_too_large", &["deep/größe.bin"]);
    before.assert_unchanged();
}

#[test]
fn a_checkout_with_crlf_is_clean() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = Repo::topic_with_policy("[budget]\nforbid = ['*.log']");
    let clone = repo.clone_origin("crlf", "--config core.autocrlf=true");
    assert_eq!(clone.read("README.md"), "# Example\r\n");
    // A new time, so that the content must be compared.
    clone.write("README.md", "# Example\r\n");
    windows.gate(&clone, "").exits(0).lacks("dirty_worktree");
}

#[test]
fn the_hook_judges_each_line_of_its_input() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = Repo::topic();
    let (good, bad) = (repo.commit_file("a", "a"), repo.commit_file("b", big()));
    let none = "0".repeat(40);
    let line = |id: &str| format!("{id} {id} refs/heads/at-{id} {none}");
    let push = |input: String| {
        let hook = windows.command(&repo, "closeout-pre-push");
        let hook = hook.args("--format json origin");
        let url = windows.path(&repo, "../origin.git");
        hook.args([url]).stdin(input).run()
    };
    push(line(&good) + "\n").exits(0);
    for end in ["\n", "\r\n"] {
        let run = push(line(&good) + end + &line(&bad) + end);
        run.exits(1).has_paths("file_too_large", &["b"]);
    }
    push("nonsense\n".to_owned()).exits(2).says("malformed");
}

#[test]
fn size_measures_what_it_does_elsewhere() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = Repo::local();
    repo.commit_file("a/big.bin", big());
    repo.git("repack -adq");
    repo.commit_file("a/small", "loose");
    let run = windows.closeout(&repo, "size").run();
    run.exits(0).says("a/big.bin");
    assert_eq!(run.stdout, repo.closeout("size").stdout);
}

#[test]
fn a_record_holds_until_its_inputs_change_and_keeps_a_wide_exit_status() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = with_check("kind = 'recorded'\nlayer = 'test'\nrun = ['./mvnw', 'test']");
    repo.commit_file("mvnw.cmd", "@exit /b %STATUS%\r\n");
    let record = |status: i32| {
        let command = windows.closeout(&repo, "record it");
        command.env("STATUS", status.to_string()).run()
    };
    let gate = || windows.gate(&repo, "--check it");
    record(0).exits(0);
    assert_outcome(&gate(), "pass");
    repo.commit_file("a", "a");
    assert_outcome(&gate(), "unknown");
    // Its low byte is zero.
    record(256).says("failed");
    assert_outcome(&gate(), "fail");
}

#[test]
fn overview_finds_worktrees_and_prints_paths_that_git_takes() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = Repo::topic();
    repo.commit_file("a", "only here");
    repo.git("worktree add -b done ../done main");
    repo.sibling("done").commit_file("b", "finished");
    repo.git("push origin done:main");
    let (top, done) = (windows.path(&repo, ""), windows.path(&repo, "../done"));
    let run = windows.closeout(&repo, "overview ..").run();
    run.never_says(r"\\?\")
        .says(&format!("git -C '{top}' push -- origin topic"))
        .says(&format!("git -C '{top}' worktree remove '{done}' && "));
}

#[test]
fn an_agent_is_held_until_its_work_is_verified() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let keys = "kind = 'recorded'\nrequired = 'push'\nrun = ['cmd', '/c', 'exit']";
    let repo = Repo::topic_with_policy(&format!("[checks.unit]\n{keys}"));
    let hook = |event: &str| {
        let cwd = windows.path(&repo, "");
        let input = serde_json::json!({"hook_event_name": event, "session_id": "1", "cwd": cwd});
        let hook = windows.closeout(&repo, "hook agent");
        let hook = hook.env("XDG_STATE_HOME", windows.path(&repo, "../state"));
        hook.stdin(input.to_string()).run()
    };
    hook("SessionStart").exits(0);
    repo.commit_file("a", "a");
    hook("Stop").says("closeout record unit");
    windows.closeout(&repo, "record unit").run().exits(0);
    hook("Stop").exits(0).never_says("closeout record unit");
}
