//! A token in the name of a branch, a file or a folder is masked in all output.

use serde_json::{Value, json};

use crate::actions::fake::GitHub;
use crate::actions::job::{Depth, Job};
use crate::support::{CLOSEOUT, Repo, big};

const BODY: &str = "Zq3vK8mT1xR5nB7cW2yH9dL4sF6gJ0pA8eUi";
/// Enough to notice a token that was cut short.
const START: &str = "Zq3vK8";

fn token() -> String {
    format!("ghp_{BODY}")
}

fn with_tokens_in_names() -> Repo {
    let (repo, token) = (Repo::topic(), token());
    repo.git(["switch", "-c", &format!("fix-{token}")]);
    repo.commit_file(&format!("{token}/dump.bin"), big());
    repo.git(["tag", &token]);
    repo.write(format!("{token}.txt"), "untracked");
    repo
}

#[test]
fn no_command_prints_a_token_in_any_format() {
    let repo = with_tokens_in_names();
    repo.git(["worktree", "add", &format!("../in-{}", token())]);
    let receipts = ["text", "json", "markdown", "github", "gitlab", "sarif"];
    for (command, formats) in [
        ("gate", &receipts[..]),
        ("doctor --all-worktrees", &receipts),
        ("audit", &receipts),
        ("size", &["text", "json", "html"]),
        ("size --base main", &["text", "json", "html"]),
        ("overview --freshness probe", &["text", "json"]),
    ] {
        for format in formats {
            let call = format!("{command} --format {format}");
            let run = repo
                .command(CLOSEOUT)
                .args(call)
                .env("CLICOLOR_FORCE", "1")
                .run();
            assert!(run.status < 2, "{run}");
            run.never_says(START);
            if ["json", "gitlab", "sarif"].contains(format) {
                serde_json::from_str::<Value>(&run.stdout).unwrap();
            }
        }
    }
    repo.closeout(["gate", "--target", &format!("no-{}", token())])
        .never_says(START);
    repo.closeout([token().as_str()]).exits(2).never_says(START);
    for event in ["SessionStart", "Stop"] {
        let payload = json!({"hook_event_name": event, "session_id": "s"}).to_string();
        repo.command(CLOSEOUT)
            .args("hook agent")
            .stdin(payload)
            .run()
            .never_says(START);
    }
}

#[test]
fn nothing_that_ci_publishes_has_a_token() {
    let repo = with_tokens_in_names();
    let (job, github) = (Job::pull_request(&repo, Depth::Full), GitHub::start());
    job.with(&github, "ci --comment").exits(1).never_says(START);
    for published in [job.summary(), json!(github.check_runs()).to_string()] {
        assert!(
            published.contains("***/dump.bin") && !published.contains(START),
            "{published}"
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a name that Windows refuses")]
fn overview_leaves_out_the_commands_that_would_name_a_token() {
    let repo = with_tokens_in_names();
    repo.git("branch plain");
    let run = repo.closeout("overview");
    run.says("1 command left out").says("push -- origin plain");
    let mut commands = run.stdout.lines().filter(|line| line.contains("git -C"));
    assert!(commands.all(|line| !line.contains('*')), "{run}");

    let inside = repo.clone_origin(&format!("{}\u{1b}", token()), "");
    inside.commit_file("a", "");
    inside
        .closeout("overview")
        .says("1 command left out")
        .never_says("git -C");
}
