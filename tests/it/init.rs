//! `closeout init`: a policy that fits the repository as it is today.

use std::fs;
use std::path::Path;

use crate::support::{KIB, MIB, Repo, big, filler};

#[test]
fn it_writes_one_short_commented_file() {
    let repo = Repo::published();
    repo.write("deep/er/a.txt", "a");
    repo.closeout("init -C deep/er")
        .exits(0)
        .says(".closeout.toml");
    let policy = repo.read(".closeout.toml");
    assert!(
        policy.contains("version = 1") && policy.contains("# "),
        "{policy}"
    );
    assert!(policy.lines().count() < 80, "{policy}");
    assert_eq!(
        repo.git("status --porcelain"),
        "?? .closeout.toml\n?? deep/"
    );
}

#[test]
fn a_repository_that_breaks_the_defaults_passes_its_new_policy() {
    let repo = Repo::local();
    repo.write("media/odd [name] 'here'.mp4", big());
    repo.write("build.log", "tracked on purpose");
    repo.commit("Add what is there today");
    repo.publish_to_origin();
    repo.closeout("init").exits(0);
    repo.commit("Add the policy");
    repo.dry_push("origin main").is_clean();
    repo.publish("origin main");
    repo.gate("--stage release").is_clean();
}

#[test]
fn a_first_policy_s_exception_is_a_loosening_once_it_covers_a_change() {
    let repo = Repo::local();
    repo.commit_file("intro.mp4", big());
    repo.publish_to_origin();
    repo.closeout("init").exits(0);
    repo.commit_file("intro.mp4", filler("another cut", 7 * MIB));
    repo.dry_push("origin main").has("policy_weakened");
}

#[test]
fn the_limits_leave_headroom_but_still_bite() {
    let repo = Repo::published();
    repo.closeout("init").exits(0);
    for number in 0..10 {
        let name = format!("src/{number}.bin");
        repo.write(&name, filler(&name, 10 * KIB));
    }
    repo.commit("Do ordinary work");
    repo.dry_push("origin main").is_clean();
    repo.commit_file("big.bin", filler("big", 8 * MIB));
    repo.dry_push("origin main").exits(1).has("file_too_large");
}

#[test]
fn it_never_overwrites() {
    let repo = Repo::local();
    repo.write_policy("# Mine");
    let before = repo.snapshot();
    repo.closeout("init").exits(2).says(".closeout.toml");
    before.assert_unchanged();
}

#[test]
fn it_works_before_the_first_commit() {
    let repo = Repo::empty();
    repo.closeout("init").exits(0);
    repo.commit("Begin");
    repo.gate("").is_clean();
}

#[test]
fn a_password_in_the_remote_url_stays_out_of_the_policy() {
    let repo = Repo::published();
    repo.git("remote set-url origin https://me:made-up-word@git.invalid/acme/app.git");
    repo.closeout("init").exits(0).never_says("made-up-word");
    assert!(!repo.read(".closeout.toml").contains("made-up-word"));
    repo.commit("Add the policy");
    repo.gate("").exits(0);
}

#[test]
fn every_starter_policy_is_valid() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("templates");
    let files = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let policies: Vec<_> = files
        .filter(|file| file.extension() == Some("toml".as_ref()))
        .collect();
    assert!(!policies.is_empty());
    for policy in policies {
        let name = policy.file_stem().unwrap().to_str().unwrap();
        let repo = Repo::local();
        repo.closeout(["init", "--template", name]).exits(0);
        repo.commit("Add the policy");
        repo.gate("--check admission,budget").exits(0);
    }
}

#[test]
fn an_unknown_template_writes_nothing() {
    let repo = Repo::local();
    repo.closeout("init --template absent")
        .exits(2)
        .says("absent");
    assert!(!repo.path(".closeout.toml").exists());
}

#[test]
fn it_says_which_limit_it_raised_and_points_to_the_audit() {
    let repo = Repo::published();
    let run = repo.closeout("init --template strict");
    run.exits(0).says("closeout audit").never_says("raises");
    fs::remove_file(repo.path(".closeout.toml")).unwrap();
    for number in 0..12 {
        let name = format!("media/{number}.bin");
        repo.write(&name, filler(&name, 3 * MIB));
    }
    repo.commit("Add media");
    repo.closeout("init --template strict")
        .exits(0)
        .says("raises max_file_size from the template's 1 MiB to 5 MiB");
}

#[test]
fn it_asks_for_the_hook_only_where_there_is_none() {
    let repo = Repo::local();
    repo.closeout("init").exits(0).says("closeout install");
    fs::remove_file(repo.path(".closeout.toml")).unwrap();
    repo.closeout("install").exits(0);
    (repo.closeout("init").exits(0)).never_says("closeout install");
}
