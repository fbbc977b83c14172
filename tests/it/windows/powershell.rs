//! What PowerShell must be able to run. On Linux this is its build for Linux.

use super::{ASK, Windows, assert_outcome, with_check};
use crate::support::{KIB, Repo, filler, skip};

const PWSH: [&str; 4] = ["pwsh", "-NoProfile", "-NonInteractive", "-File"];

#[track_caller]
fn has_powershell() -> bool {
    let is_there = Repo::plain_folder().shell("command -v pwsh").status == 0;
    if !is_there {
        skip("pwsh is not on PATH");
    }
    is_there
}

#[test]
fn the_example_provider_works() {
    if !has_powershell() {
        return;
    }
    let repo = with_check(&format!(
        "kind = 'provider'\ntimeout = '2m'\nrun = ['{}', '../provider.ps1', '../REVISION']",
        PWSH.join("', '")
    ));
    let example = include_str!("../../../templates/provider.ps1");
    repo.write("../provider.ps1", example);
    assert_outcome(repo.closeout(ASK).has("revision_unreadable"), "unknown");
    for other in ["", "0000\n"] {
        repo.write("../REVISION", other);
        assert_outcome(repo.closeout(ASK).has("revision_drift"), "fail");
    }
    repo.write("../REVISION", repo.id("HEAD") + "\r\n");
    assert_outcome(&repo.closeout(ASK), "pass");
}

#[test]
fn a_next_step_runs_in_powershell_and_in_bash() {
    let Some(windows) = Windows::find().filter(|_| has_powershell()) else {
        return;
    };
    // With a later commit, the plan joins commits and pipes their messages.
    for (name, has_later_commit) in [
        ("@a", false),
        ("a,b", false),
        ("-Da.b", false),
        ("$HOME (1)&", false),
        ("l’été `a`", false),
        ("a b", true),
        ("it's", true),
        ("it's $HOME", true),
    ] {
        let repo = Repo::topic_with_policy("[budget]\nmax_file_size = '1 KiB'");
        repo.write(name, filler("large", 2 * KIB));
        let mut tip = repo.commit_file("a", "a");
        if has_later_commit {
            tip = repo.commit("Later");
        }
        let run = windows.gate(&repo, "--stage push");
        let steps = run.has("file_too_large").list("commands");
        let commands = steps.iter().filter_map(|step| step["run"].as_str());
        let step = Vec::from_iter(commands).join("\n");
        repo.write("../step.ps1", &step);
        for shell in [
            repo.command(PWSH[0]).args(PWSH[1..].join(" ")),
            repo.command("bash"),
        ] {
            repo.git(["reset", "--hard", &tip]);
            let done = shell.args("../step.ps1").run();
            let left = repo.git("diff --name-status main topic");
            assert_eq!((done.status, &*left), (0, "A\ta"), "{run}\n{done}");
        }
    }
}
