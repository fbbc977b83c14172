//! No shared flag is ignored in silence, on any command.

use crate::support::{CLOSEOUT, PRE_PUSH, Repo, Run};

const POLICY: &str = "
[checks.unit]
kind = 'recorded'
run = ['true']
required = ['push', 'merge']
[checks.probe]
kind = 'command'
run = ['true']
required = ['push', 'merge']
";

/// The first word of each entry in a section of the help.
fn listed(repo: &Repo, command: &str, heading: &str) -> Vec<String> {
    let help = repo.closeout(format!("{command} -h")).stdout;
    let section = help.split_once(heading).map_or("", |(_, rest)| rest);
    let entries = section.lines().take_while(|line| !line.is_empty());
    let entries = entries.filter(|line| !line.starts_with("       "));
    let words = entries.filter_map(|line| line.split_whitespace().next());
    words
        .filter(|word| *word != "help")
        .map(str::to_owned)
        .collect()
}

fn commands(repo: &Repo, parent: &str) -> Vec<String> {
    let children = listed(repo, parent, "Commands:\n");
    if children.is_empty() {
        return vec![parent.trim().to_owned()];
    }
    let below = |child| commands(repo, &format!("{parent} {child}"));
    children.into_iter().flat_map(below).collect()
}

/// A value that changes the answer of any command that reads it.
fn value_for(flag: &str, command: &str) -> &'static str {
    match flag {
        "--all-worktrees" | "--trust-commands" => "",
        "--stage" => "release",
        "--freshness" => "live",
        "--format" => "json",
        "--policy" if command == "init" => "TASK.toml",
        "--target" if ["checks", "trust"].contains(&command) => "no-checks",
        "--evidence-dir" => "TASK.toml",
        _ => "absent",
    }
}

/// What else a call needs for the flag's effect to show.
fn company_for(flag: &str, command: &str) -> &'static str {
    match (command, flag) {
        ("ci" | "resume", "--freshness") => "--format json",
        ("ci", "--trust-commands") => "--policy .closeout.toml",
        _ => "",
    }
}

fn arguments_for(command: &str) -> &'static str {
    match command {
        "hook pre-push" => "origin ../origin.git",
        "trust" => "--show",
        "record" => "unit",
        "failures" => "-",
        "resume" => "TASK.toml",
        "report" => "../receipt.json",
        "schema" => "task",
        "completions" => "bash",
        _ => "",
    }
}

/// What a run did, less its times and ids.
fn outcome(run: &Run) -> (i32, String) {
    let text = format!("{}{}", run.stdout, run.stderr);
    let lines = text.lines().filter(|line| !line.contains(" no effect "));
    let mut text: String = lines.collect();
    text.retain(|c| !c.is_ascii_digit());
    (run.status, text)
}

#[test]
fn every_shared_flag_changes_the_run_or_is_said_to_have_no_effect() {
    let repo = Repo::topic_with_policy(POLICY);
    repo.git("switch -c no-checks");
    repo.commit_policy("");
    repo.git("switch topic");
    let claim = "[[done]]\nresult = 'It works'\nevidence = ['unit', 'probe']";
    let commit = repo.commit_file(
        "TASK.toml",
        format!("version = 1\ngoal = 'Work'\n{claim}\n"),
    );
    repo.add_worktree("linked");
    repo.write("../receipt.json", repo.gate("").stdout);
    let event = serde_json::json!({
        "ref": "refs/heads/topic", "before": repo.id("main"), "after": commit,
        "head_commit": {"id": commit}, "repository": {"default_branch": "main"},
    });
    repo.write("../event.json", event.to_string());
    let pushed = format!("topic {commit} refs/heads/topic {}\n", "0".repeat(40));
    let received = format!("{} {commit} refs/heads/new\n", "0".repeat(40));
    let config = repo.read(".git/config");

    let run = |command: &str, flag: &str| {
        let input = match command {
            "hook agent" => r#"{"hook_event_name": "PostToolUse"}"#,
            "failures" => r#"{"tool": "Bash", "error": true}"#,
            "hook pre-receive" => &received,
            _ => &pushed,
        };
        if command == "init" {
            std::fs::remove_file(repo.path(".closeout.toml")).unwrap();
        }
        let run = (repo
            .command(CLOSEOUT)
            .args(command)
            .args(arguments_for(command)))
        .args(flag)
        .env("GITHUB_EVENT_NAME", "push")
        .env("GITHUB_EVENT_PATH", repo.path("../event.json"))
        .env("GITHUB_REF", "refs/heads/topic")
        .env("GITHUB_SHA", &commit)
        .stdin(input)
        .run();
        repo.write_policy(POLICY);
        repo.write(".git/config", &config);
        let _ = std::fs::remove_file(repo.path(".git/hooks/pre-push"));
        let _ = std::fs::remove_dir_all(repo.path(".git/closeout"));
        run
    };
    let (commands, flags) = (commands(&repo, ""), listed(&repo, "", "Shared options:\n"));
    assert!(
        commands.len() >= 20 && flags.len() >= 13,
        "{commands:?} {flags:?}"
    );
    let mut faults = Vec::new();
    for command in &commands {
        let plain = outcome(&run(command, ""));
        for flag in &flags {
            let company = company_for(flag, command);
            let plain = match company {
                "" => plain.clone(),
                _ => outcome(&run(command, company)),
            };
            let value = value_for(flag, command);
            let flagged = run(command, &format!("{company} {flag} {value}"));
            let is_said = flagged.stderr.contains(&format!("{flag} has no effect"));
            let is_refused = flagged.stderr.contains("--item is for a supply check");
            if is_said != (outcome(&flagged) == plain) && !is_refused {
                faults.push(flagged.to_string());
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_flag_that_the_rest_of_the_call_leaves_idle_is_named() {
    let repo = Repo::topic_with_policy(POLICY);
    repo.write("../receipt.json", repo.gate("--check budget").stdout);
    for (call, flag) in [
        ("init --template task --policy other.toml", "--policy"),
        ("checks --target absent", "--target"),
        ("trust --revoke --check probe", "--check"),
        ("checks --policy .closeout.toml --target main", "--target"),
        (
            "report ../receipt.json --enforce none --annotate health",
            "--annotate",
        ),
    ] {
        let run = repo.closeout(call);
        assert!(
            run.exits(0)
                .stderr
                .contains(&format!("{flag} has no effect")),
            "{run}"
        );
    }
    let hook = repo
        .command(PRE_PUSH)
        .args("--stage push origin ../origin.git");
    hook.stdin("").run().exits(0).never_says("no effect");
}
