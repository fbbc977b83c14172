//! The two ways to change a finding's effect: `[[exception]]` and `[severity]`.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::support::{CLOSEOUT, KIB, Repo, filler};

fn exception(code: &str) -> String {
    format!(
        "[[exception]]
         code = '{code}'
         paths = ['demo/intro.mp4']
         owner = 'docs'
         reason = 'Shown in the README'
         exit_condition = 'The video moves to the CDN'\n"
    )
}

/// Files are limited to 1 KiB, except for the video. `rest` continues the exception's table.
fn policy(rest: &str) -> String {
    let exception = exception("file_too_large");
    format!("[budget]\nmax_file_size = '1 KiB'\n{exception}{rest}")
}

fn topic_with_video(policy: &str) -> Repo {
    let repo = Repo::topic_with_policy(policy);
    repo.commit_file("demo/intro.mp4", filler("video", 2 * KIB));
    repo
}

fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

#[test]
fn an_excepted_finding_stays_visible_and_blocks_nothing() {
    let stages = topic_with_video(&policy("")).at_each_stage();
    stages.push.is_clean().has_verdicts("pass", "pass");
    for run in [&stages.push, &stages.merge, &stages.release] {
        run.lacks("file_too_large").lacks("exception_unused");
        let excepted = &run.list("excepted")[0];
        assert_eq!(excepted["code"], "file_too_large");
        assert_eq!(excepted["exception"]["reason"], "Shown in the README");
    }
}

#[test]
fn an_exception_covers_only_its_code_and_its_paths() {
    let repo = topic_with_video(&policy("").replace("[budget]", "[budget]\nforbid = ['intro.*']"));
    repo.commit_file("demo/other.mp4", filler("other", 2 * KIB));
    let run = repo.gate("");
    run.exits(1)
        .has_paths("file_too_large", &["demo/other.mp4"]);
    run.has_paths("forbidden_path", &["demo/intro.mp4"]);
}

#[test]
fn an_expired_exception_stops_covering() {
    let yesterday = today().yesterday().unwrap();
    let stages = topic_with_video(&policy(&format!("expires = {yesterday}"))).at_each_stage();
    stages
        .have_effects("file_too_large", ["block"; 3])
        .have_effects("exception_expired", ["-"; 3]);
    for run in [&stages.push, &stages.merge, &stages.release] {
        assert_eq!(run.finding("exception_expired")["health"], "warn");
    }
}

#[test]
fn an_exception_holds_through_its_last_day_in_utc() {
    let repo = topic_with_video("");
    let run = loop {
        let day = today();
        repo.commit_policy(&policy(&format!("expires = {day}")));
        // In this zone it is nearly always tomorrow.
        let command = repo.command(CLOSEOUT).env("TZ", "AHEAD-23:59");
        let run = command.args("gate --format json").run();
        if day == today() {
            break run;
        }
    };
    run.exits(0).lacks("exception_expired");
    assert_eq!(run.list("excepted").len(), 1);
}

#[test]
fn an_unused_exception_is_known_only_after_a_scan_of_the_whole_tree() {
    let repo = Repo::topic_with_policy(&policy(""));
    repo.gate("--stage release")
        .has_only(&["exception_unused"])
        .has_verdicts("warn", "pass");
    repo.commit_file("a.txt", "a");
    repo.dry_push("origin topic").is_clean();
    repo.gate("").lacks("exception_unused");
}

#[test]
fn an_exception_is_not_unused_when_its_check_was_left_out() {
    let repo = Repo::topic_with_policy(&policy(""));
    repo.gate("--stage release --check admission").is_clean();
}

#[test]
fn an_exception_needs_an_owner_a_reason_and_an_exit_condition() {
    let repo = Repo::local();
    let whole = exception("file_too_large");
    for key in ["owner", "reason", "exit_condition"] {
        let lines = whole.lines().filter(|line| !line.trim().starts_with(key));
        repo.write_policy(&lines.collect::<Vec<_>>().join("\n"));
        let run = repo.gate("");
        assert!(
            run.exits(3)
                .finding("policy_invalid")
                .to_string()
                .contains(key),
            "{run}"
        );
    }
}

#[test]
fn severity_can_raise_a_note_to_a_block() {
    let repo = Repo::topic_with_policy("[severity]\nbehind_base = 'block'");
    repo.commit_file("a.txt", "a");
    repo.land("b.txt", "b");
    let stages = repo.at_each_stage();
    stages.merge.exits(1).has_effect("behind_base", "block");
    stages.push.is_clean();
}

#[test]
fn severity_can_lower_a_block_and_leaves_health_alone() {
    let repo = Repo::local();
    for (effect, verdict) in [("warn", "warn"), ("note", "pass")] {
        repo.write_policy(&format!("[severity]\ndirty_worktree = '{effect}'"));
        let run = repo.gate("");
        run.exits(0)
            .has_effect("dirty_worktree", effect)
            .has_verdicts("warn", verdict);
    }
}

#[test]
fn health_blocks_and_unverified_codes_cannot_be_softened() {
    let repo = Repo::local();
    for code in [
        "remote_mismatch",
        "repository_unreadable",
        "history_incomplete",
        "live_evidence_unavailable",
    ] {
        for policy in [format!("[severity]\n{code} = 'note'"), exception(code)] {
            repo.write_policy(&policy);
            repo.gate("").exits(3).has("policy_invalid").says(code);
        }
    }
}
