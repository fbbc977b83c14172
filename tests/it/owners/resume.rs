//! Task files, through `resume` and as a check.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::{Repo, Run};

const POLICY: &str = "
[checks.good]
kind = 'command'
run = ['true']
[checks.bad]
kind = 'command'
owner = 'web'
run = ['false']
[checks.unit]
kind = 'recorded'
run = ['true']
inputs = ['README.md']
[checks.marker]
kind = 'command'
owner = 'old'
run = ['touch', 'marker']
";

fn claim(evidence: &str) -> String {
    format!("[[done]]\nresult = 'It works'\nevidence = {evidence}\n")
}

fn resume(repo: &Repo, task: &str, flags: &str) -> Run {
    repo.write("TASK.toml", task);
    repo.closeout(format!(
        "resume TASK.toml --trust-commands --format json {flags}"
    ))
}

#[test]
fn only_the_named_checks_run_and_each_claim_is_judged() {
    let repo = Repo::topic_with_policy(POLICY);
    let claims = [
        "'good'",
        "['good', 'bad', 'unit']",
        "['good', 'unit']",
        "[]",
        "'goood'",
    ]
    .map(claim);
    let run = resume(&repo, &format!("goal = 'Ship'\n{}", claims.concat()), "");
    run.exits(1)
        .has("claim_contradicted")
        .says("did you mean `good`?");
    let claims = run.check("task")["facts"]["claims"].as_array().unwrap();
    let statuses: Vec<_> = claims.iter().map(|claim| &claim["status"]).collect();
    let unverified = "claim_unverified";
    assert_eq!(
        statuses,
        [
            "confirmed",
            "claim_contradicted",
            unverified,
            unverified,
            unverified
        ]
    );
    assert_eq!(
        run.names("selected_check_ids"),
        ["bad", "good", "task", "unit"]
    );
    assert_eq!(run.names("required_not_selected"), ["admission", "budget"]);
    assert!(!repo.path("marker").exists());
}

#[test]
fn the_goal_comes_first_and_the_remaining_work_last() {
    let repo = Repo::topic_with_policy(POLICY);
    let task = format!(
        "plan = 'Rewrite'\ncorrections = ['Keep the API']\ngoal = \"Ship\\n::error::x\\u001b[2J\"\n\
         authorized = 'Push'\n[[remaining]]\nresult = 'Deploy'\nevidence = 'bad'\n{}date = 2026-01-05",
        claim("'good'")
    );
    repo.write(
        "docs/TASK.toml",
        format!("\u{feff}{}", task.replace('\n', "\r\n")),
    );
    let before = repo.snapshot();
    let run = repo.closeout("-C docs resume TASK.toml --trust-commands");
    run.exits(0).never_says("\x1b").never_says("::error");
    let parts = [
        "Ship",
        "Keep the API",
        "Push",
        "Rewrite",
        "confirmed",
        "2026-01-05",
        "good: pass, seen 2",
        "Deploy",
    ];
    assert!(
        parts
            .map(|part| run.stdout.find(part).expect(part))
            .is_sorted(),
        "{run}"
    );
    before.assert_unchanged();
}

#[test]
fn a_record_confirms_a_claim_until_its_inputs_change() {
    let repo = Repo::topic_with_policy(POLICY);
    let task = format!("goal = 'Ship'\n{}", claim("'unit'"));
    let run = resume(&repo, &task, "");
    assert!(
        run.finding("claim_unverified")["next"]
            .to_string()
            .contains("closeout record unit")
    );
    repo.closeout("record unit").exits(0);
    resume(&repo, &task, "").is_clean();
    repo.write("README.md", "changed");
    resume(&repo, &task, "").exits(1).has("claim_unverified");
}

#[test]
fn the_scope_and_frozen_owners_bind_a_task_file_too() {
    let repo = Repo::topic_with_policy(&format!("{POLICY}[owners.old]\nfrozen = true"));
    let task = format!("goal = 'Ship'\n{}", claim("['good', 'marker']"));
    for flags in ["", "--owner repo"] {
        resume(&repo, &task, flags)
            .exits(1)
            .has_only(&["claim_unverified"]);
        assert!(!repo.path("marker").exists());
    }
    resume(&repo, &task, "--owner repo,old").is_clean();
    assert!(repo.path("marker").exists());
    resume(&repo, &task, "--owner nobody").exits(2);
    let task = format!("goal = 'Ship'\n{}", claim("'task'"));
    resume(&repo, &task, "")
        .exits(1)
        .has_only(&["claim_unverified"]);
}

#[test]
fn a_changed_goal_warns_unless_a_correction_is_new() {
    let repo = Repo::topic();
    repo.inherit(
        "TASK.toml",
        "goal = 'Port all of it'\ncorrections = 'No Java'\nold_key = 1",
    );
    let wrapped = "goal = '''Port all\nof it'''\ncorrections = 'No Java'";
    resume(&repo, wrapped, "").is_clean();
    let narrowed = "goal = 'Port some'\ncorrections = ['No Java']";
    let run = resume(&repo, narrowed, "");
    run.exits(0)
        .has_verdicts("warn", "warn")
        .says("-Port all of it\\n+Port some");
    resume(&repo, narrowed, "--strict")
        .exits(1)
        .has_only(&["goal_changed"]);
    resume(
        &repo,
        "goal = 'Port some'\ncorrections = ['No Java', 'Some will do']",
        "--strict",
    )
    .exits(0)
    .has_effect("goal_changed", "note")
    .says("-Port all of it");
}

#[test]
fn secrets_are_reported_and_never_echoed() {
    let body = "a1B2".repeat(9);
    let token = format!("ghp_{body}");
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} OPENSSH PRIVATE KEY-----"));
    let repo = Repo::topic();
    repo.inherit(
        "TASK.toml",
        format!("goal = '''Use\n{begin}\n{body}\n{end}'''"),
    );
    for task in [
        format!("goal = 'Use {token}'\n{}", claim(&format!("'{token}'"))),
        format!("goal = 'Ship' # {token}"),
        format!("goal = \"Use\\n{token}\""),
        format!("goal = \"\\u0067hp_{body}\""),
        format!("goal = \"With {begin}\\n{body}\\n{end}\""),
        format!("goal = 'Ship'\nplan = ['{begin}', '{body}', '{end}']"),
        format!("goal = 'Ship'\n{begin}\n{body}=\n{end}"),
        format!("goal = 'Ship'\n[[done]]\nresult = 'a'\ndate = 'see the log, {token}'"),
        format!("goal = 'Pull https://me:{body}@host.invalid/a'"),
    ] {
        let run = resume(&repo, &task, "");
        assert_ne!(run.has("secret_in_task").never_says("a1B2").status, 0);
        repo.closeout("resume TASK.toml").never_says("a1B2");
    }
    resume(&repo, "goal = 'Ship'", "")
        .has_only(&["goal_changed"])
        .never_says("a1B2");
}

#[cfg(unix)]
#[test]
fn a_bad_file_blocks_health_and_says_where() {
    use super::{fifo, link};

    let repo = Repo::topic();
    let run = resume(&repo, "gaol = 'Ship'\n[[done]]\nevidence = 1", "");
    run.exits(3)
        .has_only(&["task_invalid"])
        .says("did you mean `goal`?")
        .says("TASK.toml:3:12");
    resume(&repo, &format!("goal = {}", "[".repeat(100_000)), "").exits(3);
    resume(&repo, &"# filler\n".repeat(200_000), "")
        .exits(3)
        .says("1 MiB");
    fifo(&repo, "pipe");
    link(&repo, "loop", "loop");
    for file in ["pipe", "loop", "absent", "."] {
        let run = repo.closeout(["resume", file, "--format", "json"]);
        run.exits(3).has_paths("task_invalid", &[file]);
    }
}

#[test]
fn as_a_check_it_judges_the_targets_own_copy() {
    let repo = Repo::topic_with_policy(
        "[checks.handover]\nkind = 'task'\npath = 'TASK.toml'\nrequired = 'push'",
    );
    repo.commit_file("TASK.toml", format!("goal = 'Ship'\n{}", claim("[]")));
    repo.write("TASK.toml", format!("goal = 'Ship'\n{}", claim("'budget'")));
    repo.gate("--check handover,budget").is_clean();
    repo.gate("--check handover")
        .exits(1)
        .has_only(&["claim_unverified"]);
    repo.dry_push("origin topic")
        .has_only(&["claim_unverified"]);
}

#[test]
fn the_template_is_a_valid_task_file() {
    let run = resume(
        &Repo::topic(),
        include_str!("../../../templates/task.toml"),
        "",
    );
    assert_eq!(run.is_clean().check("task")["facts"]["claims"], json!([]));
}

#[test]
fn a_broken_policy_does_not_hide_the_goal() {
    let repo = Repo::topic_with_policy("nonsense = 1");
    repo.write("TASK.toml", format!("goal = 'Ship'\n{}", claim("'budget'")));
    let run = repo.closeout("resume TASK.toml");
    run.exits(3)
        .says("Goal\n  Ship")
        .says("policy_invalid")
        .never_says("confirmed");
}

#[test]
fn the_users_words_are_compared_with_the_branchs_own_versions() {
    let repo = Repo::topic();
    let first = "goal = 'Add search'\nauthorized = 'Commit'\n";
    repo.write("TASK.toml", first);
    repo.closeout("resume").exits(0).says("no earlier version");
    repo.commit_file("TASK.toml", include_str!("../../../templates/task.toml"));
    resume(&repo, first, "").is_clean();
    repo.commit("Write the task down");
    let corrected = format!("{first}corrections = 'No Java'");
    repo.commit_file("TASK.toml", &corrected);
    repo.closeout("resume").never_says("no earlier version");

    // Committing the edit does not hide it, and neither does an older correction.
    repo.commit_file("TASK.toml", corrected.replace("search", "a box"));
    let run = repo.closeout("resume --format json");
    run.has_effect("goal_changed", "warn").says("-Add search");
    resume(&repo, &corrected, "").is_clean();
    let run = resume(&repo, first, "");
    run.has_only(&["direction_changed"]).says("-No Java");
    let run = resume(
        &repo,
        &corrected.replace("'Commit'", "['Commit', 'Deploy']"),
        "",
    );
    run.has_effect("direction_changed", "warn").says("+Deploy");
}

#[test]
fn a_goal_that_the_base_changed_later_is_not_the_branchs_doing() {
    let repo = Repo::topic();
    repo.inherit("TASK.toml", "goal = 'Ship'");
    repo.land("TASK.toml", "goal = 'Something else'\ncorrections = 'Stop'");
    repo.closeout("resume --format json").is_clean();
}

#[test]
fn a_live_check_is_pulled_in_and_beats_the_attestation() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let repo = Repo::topic_with_policy(&format!(
        "[checks.said]\nkind = 'attested'\n[checks.site]\nkind = 'http'\n\
         url = 'http://{}'\nconfirms = 'said'",
        server.local_addr().unwrap()
    ));
    std::thread::spawn(move || {
        for (stream, status) in server
            .incoming()
            .flatten()
            .zip(["200 OK", "502 Bad Gateway"])
        {
            let mut head = BufReader::new(&stream).lines().map_while(Result::ok);
            head.find(String::is_empty);
            write!(&stream, "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n").unwrap();
        }
    });
    repo.commit_file("TASK.toml", format!("goal = 'Ship'\n{}", claim("'said'")));
    repo.closeout("record said --attest opened").exits(0);
    let offline = repo.closeout("resume --format json");
    offline
        .exits(1)
        .says("site, which confirms it, gave no answer");
    repo.follow(&offline, "claim_unverified").says("confirmed ");
    let down = repo.closeout("resume --format json --freshness probe");
    down.exits(1)
        .has("claim_contradicted")
        .says("overruled by site");
}

#[test]
fn a_check_with_nothing_to_look_at_confirms_nothing() {
    let repo = Repo::topic();
    let task = format!("goal = 'Ship'\n{}", claim("'hook'"));
    repo.follow(&resume(&repo, &task, ""), "claim_unverified");
    resume(&repo, &task, "").is_clean();
}

#[test]
fn one_next_step_settles_the_whole_claim() {
    let repo = Repo::topic_with_policy(&format!(
        "{POLICY}[checks.lint]\nkind = 'recorded'\nrun = ['true']\n\
         [checks.page]\nkind = 'file'\npath = 'README.md'\nneeds = 'lint'\nowner = 'idle'"
    ));
    let task = format!("goal = 'Ship'\n{}", claim("['unit', 'page']"));
    repo.follow(&resume(&repo, &task, ""), "claim_unverified");
    resume(&repo, &task, "").is_clean();
    let scoped = resume(&repo, &task, "--check unit");
    repo.follow(&scoped, "claim_unverified").says("confirmed ");
}

#[test]
fn the_state_of_the_branch_is_shown() {
    let repo = Repo::topic();
    repo.inherit("TASK.toml", "goal = 'Ship'");
    repo.closeout("resume")
        .says("nothing uncommitted, nothing unpushed");
    repo.commit_file("README.md", "ours");
    repo.land("README.md", "theirs");
    repo.write("notes.txt", "unsaved");
    repo.closeout("resume")
        .says("1 uncommitted path, 1 unpushed commit");
    repo.try_git("rebase main").exits(1);
    let run = repo.closeout("resume --format json");
    let branch = &run.check("task")["facts"]["branch"];
    assert_eq!([&branch["name"], &branch["operation"]], ["topic", "rebase"]);
    repo.closeout("resume").says("git rebase is under way");
}

#[test]
fn every_format_shows_the_goal() {
    for policy in ["", "nonsense = 1"] {
        let repo = Repo::topic_with_policy(policy);
        repo.write("TASK.toml", "goal = 'Ship the parser'");
        for format in ["text", "json", "markdown", "github", "sarif"] {
            repo.closeout(["resume", "--format", format])
                .says("Ship the parser");
        }
    }
}

const DECLARED: &str = "[checks.handover]\nkind = 'task'\npath = 'docs/work.toml'\n";

#[test]
fn the_task_file_is_found_unasked() {
    let repo = Repo::topic_with_policy(DECLARED);
    repo.closeout("resume")
        .exits(2)
        .says("init --template task");
    repo.write("src/a.txt", "a");
    repo.write("TASK.toml", "goal = 'The usual'");
    repo.closeout("-C src resume").exits(0).says("The usual");
    repo.write("docs/work.toml", "goal = 'The declared'");
    repo.closeout("-C src resume").exits(0).says("The declared");
}

#[test]
fn a_declared_task_runs_in_the_hook_with_the_checks_of_its_claims() {
    let repo = Repo::topic_with_policy(&format!("{POLICY}{DECLARED}")).with_hook();
    repo.commit_file(
        "docs/work.toml",
        format!("goal = 'Ship'\n{}", claim("'unit'")),
    );
    let push = repo.push("origin topic");
    repo.follow(push.exits(1), "claim_unverified");
    let push = repo.push("origin topic");
    assert!(
        !push
            .is_clean()
            .names("selected_check_ids")
            .contains(&"marker")
    );
    repo.push("origin --delete topic").is_clean();
}

#[test]
fn remaining_work_warns_at_release_only() {
    let repo = Repo::topic_with_policy(DECLARED);
    repo.commit_file(
        "docs/work.toml",
        "goal = 'Ship'\n[[remaining]]\nresult = 'Deploy'",
    );
    repo.at_each_stage()
        .have_effects("work_remaining", ["-", "-", "warn"]);
    repo.gate("").lacks("work_remaining");
}
