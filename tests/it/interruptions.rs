//! Crashes, full disks and concurrent repacks lose nothing and pass nothing.
#![cfg(unix)]

use std::fs;
use std::time::Instant;

use serde_json::Value;

use crate::support::{CLOSEOUT, Repo, Run, filler};

const HOOK: &str = ".git/hooks/pre-push";
const THEIR_HOOK: &str = "#!/bin/sh\necho their hook ran >&2\n";
const KILLS: u32 = 8;

/// Runs closeout with no room in any file. A write kills it, or with `survives` only fails.
fn without_room(repo: &Repo, command: &str, survives: bool) -> Run {
    let trap = if survives { "trap '' XFSZ;" } else { "" };
    let script = format!("({trap} ulimit -c 0; ulimit -f 0; exec \"$0\" {command}); exit $?");
    repo.command("sh").args(["-c", &script, CLOSEOUT]).run()
}

/// Kills the command at moments spread over its running time, and calls `after` each time.
fn kill_throughout(repo: &Repo, command: &str, mut after: impl FnMut()) {
    let start = Instant::now();
    repo.closeout(command);
    let whole = start.elapsed();
    after();
    for step in 0..KILLS {
        let delay = (whole * step / KILLS).as_secs_f64();
        // Its children inherit descriptor 3, so this also waits for those that it leaves behind.
        let script = format!("\"$0\" {command} 3>&1 & sleep {delay:.4}; kill -9 $!; wait");
        repo.command("sh").args(["-c", &script, CLOSEOUT]).run();
        after();
    }
}

fn with_their_hook() -> Repo {
    let repo = Repo::topic();
    repo.write_script(HOOK, THEIR_HOOK);
    repo
}

/// Their hook runs in the state that was left, and `uninstall` gets it back from there.
#[track_caller]
fn assert_their_hook_survived(repo: &Repo) {
    let push = repo.try_git("push --dry-run origin topic");
    push.exits(0).says("their hook ran");
    repo.closeout("uninstall").exits(0);
    assert_eq!(repo.read(HOOK), THEIR_HOOK);
}

#[test]
fn a_killed_install_loses_no_hook() {
    let repo = with_their_hook();
    assert!(without_room(&repo, "install", false).status > 128);
    assert_their_hook_survived(&repo);
    kill_throughout(&repo, "install", || assert_their_hook_survived(&repo));
}

#[test]
fn a_killed_uninstall_loses_no_hook() {
    let repo = with_their_hook().with_hook();
    kill_throughout(&repo, "uninstall", || {
        assert_their_hook_survived(&repo);
        repo.closeout("install").exits(0);
    });
}

#[test]
fn a_full_disk_loses_no_hook() {
    let repo = with_their_hook();
    let refused = without_room(&repo, "install", true);
    assert_ne!(refused.says("free space").status, 0);
    assert_eq!(fs::read_dir(repo.path(".git/hooks")).unwrap().count(), 1);
    assert_eq!(repo.read(HOOK), THEIR_HOOK);

    repo.closeout("install").exits(0);
    assert_ne!(without_room(&repo, "uninstall", true).status, 0);
    assert_their_hook_survived(&repo);
}

#[test]
fn hooks_that_cannot_be_compared_are_both_kept() {
    let repo = with_their_hook().with_hook();
    let hooks = || fs::read_dir(repo.path(".git/hooks")).unwrap();
    for (entry, extra) in hooks().zip(1..) {
        // Sparse, and too large to be read.
        let file = fs::File::create(entry.unwrap().path()).unwrap();
        file.set_len((256 << 20) + extra).unwrap();
    }
    repo.closeout("uninstall");
    assert_eq!(hooks().count(), 2);
}

fn with_unit(script: &str) -> Repo {
    Repo::topic_with_policy(&format!(
        "[checks.unit]\nkind = 'recorded'\nrequired = ['merge']\nrun = ['sh', '-c', '{script}']"
    ))
}

/// How many records there are. Each must be whole.
fn whole_records(repo: &Repo) -> usize {
    let entries = fs::read_dir(repo.path(".git/closeout/records/unit")).unwrap();
    let records = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "json"));
    let parse = |path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    records.map(parse).filter(Value::is_object).count()
}

#[test]
fn a_killed_record_is_whole_or_absent() {
    let repo = with_unit("true");
    let mut kept = 1;
    kill_throughout(&repo, "record unit", || {
        let now = whole_records(&repo);
        assert!(now >= kept);
        kept = now;
        repo.gate("--check unit").is_clean();
    });
}

#[test]
fn a_run_that_was_cut_short_is_no_pass() {
    let repo = with_unit("kill -9 $PPID");
    let script = "\"$0\" record unit; exit $?";
    let killed = repo.command("sh").args(["-c", script, CLOSEOUT]).run();
    killed.exits(128 + 9);
    assert!(without_room(&repo, "record unit", false).status > 128);
    without_room(&repo, "record unit", true).exits(3);
    assert_eq!(whole_records(&repo), 0);
    repo.gate("--check unit").exits(1).has("evidence_missing");
}

/// Each round moves every object to a pack with a new name.
const REPACKS: &str = r#"
for round in 1 2 3 4 5 6; do
    git update-ref "refs/round/$round" "$(git commit-tree -m "$round" 'main^{tree}')" &&
    git repack -adq && git gc -q || exit 1
done
"#;

#[test]
fn answers_stay_the_same_while_git_repacks() {
    let repo = Repo::topic_with_policy("[budget]\nmax_file_size = 1000");
    for number in 0..5 {
        repo.commit_file(&format!("{number}/file"), number.to_string());
    }
    repo.commit_file("large", filler("large", 2000));
    repo.commit_removal("large");

    let repacks = repo.command("sh").args(["-c", REPACKS]);
    std::thread::scope(|scope| {
        let repacks = scope.spawn(|| repacks.run());
        loop {
            let gate = repo.gate("");
            gate.exits(1).has_paths("file_too_large", &["large"]);
            let size = repo.closeout("size --format json");
            size.exits(0).says("\"large\"");
            if repacks.is_finished() {
                break;
            }
        }
        repacks.join().unwrap().exits(0);
    });
}
