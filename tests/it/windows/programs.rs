//! How probes and providers are found, started and heard.

use super::{ASK, Windows, assert_outcome, with_check};

#[test]
fn a_batch_file_is_found_without_its_ending() {
    let Some(windows) = Windows::find() else {
        return;
    };
    for (written, file) in [
        ("./gradlew", "gradlew.bat"),
        (r".\mvnw", "mvnw.cmd"),
        ("./mvnw.cmd", "mvnw.cmd"),
        ("node_modules/.bin/jest", "node_modules/.bin/jest.cmd"),
        ("tool3.12", "../on path/tool3.12.cmd"),
    ] {
        let repo = with_check(&format!(
            "kind = 'command'\nrun = ['{written}']\ncontains = 'batch'"
        ));
        repo.write(file, "@echo batch\r\n");
        // These tools ship a script for Unix under the bare name.
        repo.write(file.rsplit_once('.').unwrap().0, "#!/bin/sh\n");
        let path = if cfg!(windows) { "PATH" } else { "WINEPATH" };
        let gate = windows.closeout(&repo, ASK);
        let gate = gate.env(path, windows.path(&repo, "../on path"));
        assert_outcome(&gate.run(), "pass");
    }
}

#[test]
fn a_bare_name_is_not_looked_for_in_the_worktree() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = with_check("kind = 'command'\nrun = ['planted']");
    repo.write("planted.cmd", "@exit /b 0\r\n");
    let run = windows.closeout(&repo, ASK).run();
    run.exits(3).has("provider_missing");
}

#[test]
fn a_batch_files_arguments_stay_arguments() {
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = with_check(
        r#"kind = 'command'
        run = ['./show', 'a b', 'c&echo>ran']
        contains = '"a b" "c&echo>ran"'"#,
    );
    repo.write("show.cmd", "@echo %*\r\n");
    assert_outcome(&windows.closeout(&repo, ASK).run(), "pass");
    assert!(!repo.path("ran").exists());
}

#[test]
fn a_probe_ends_with_its_first_process_or_at_its_deadline() {
    const ENDLESS: &str = ":again\r\n@goto again\r\n";
    let Some(windows) = Windows::find() else {
        return;
    };
    let repo = with_check("kind = 'command'\nrun = ['./build']\ntimeout = '2m'");
    repo.write("daemon.cmd", ENDLESS);
    repo.write("build.cmd", "@start /b cmd /c daemon.cmd\r\n@exit /b 0\r\n");
    assert_outcome(&windows.closeout(&repo, ASK).run(), "pass");

    let repo = with_check("kind = 'command'\nrun = ['./build']\ntimeout = '1s'");
    repo.write("build.cmd", ENDLESS);
    let run = windows.closeout(&repo, ASK).run();
    run.exits(3).has("provider_timeout");
}

#[test]
fn output_is_read_with_crlf() {
    const REPLY: &str = r#"{"schema": "closeout.provider.v1", "outcome": "pass"}"#;
    let Some(windows) = Windows::find() else {
        return;
    };
    for keys in ["kind = 'provider'", "kind = 'command'\ncontains = 'pass'"] {
        let repo = with_check(&format!("{keys}\nrun = ['cmd', '/c', 'reply.cmd']"));
        repo.write("reply.cmd", format!("@echo {REPLY}\r\n"));
        assert_outcome(&windows.closeout(&repo, ASK).run(), "pass");
    }
}
