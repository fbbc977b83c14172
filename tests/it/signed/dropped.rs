//! Pushes that lose the records on a remote.

use super::*;

const STORE: &str = "refs/closeout/records";
const CODE: &str = "records_dropped";

fn with_shared_pass() -> Repo {
    let repo = signed_project();
    repo.publish("origin topic");
    record_with_status(&repo, 0);
    repo.closeout("evidence push").exits(0);
    repo
}

#[test]
fn every_way_to_delete_them_warns() {
    let repo = with_shared_pass();
    for push in [
        "--mirror origin",
        "--prune origin refs/*:refs/*",
        &format!("origin :{STORE}"),
    ] {
        repo.dry_push(push).has_effect(CODE, "warn");
    }
    let run = repo.dry_push(&format!("origin :{STORE}"));
    repo.origin().closeout("install --server").exits(0);
    repo.try_git(format!("push origin :{STORE}"))
        .exits(0)
        .says(CODE);
    repo.follow(&run, CODE);
    assert!(repo.origin().has_ref(STORE));
}

#[test]
fn a_forced_push_of_an_older_store_warns() {
    let repo = with_shared_pass().with_hook();
    let rollback = format!("--force origin {}:{STORE}", repo.origin().id(STORE));
    let unaware = repo.clone_origin("unaware", "");
    unaware.git(format!("fetch origin {STORE}"));
    repo.origin().closeout("install --server").exits(0);
    record_with_status(&repo, 1);
    repo.closeout("evidence push").exits(0).never_says(CODE);

    repo.dry_push(&rollback).has_only(&[CODE]);
    unaware.dry_push(&rollback).has(CODE);
    unaware
        .try_git(format!("push {rollback}"))
        .exits(0)
        .says("drops 1 record");
}

#[test]
fn a_server_can_refuse_it() {
    let repo = with_shared_pass();
    repo.write("../floor.toml", "[severity]\nrecords_dropped = 'block'");
    repo.origin()
        .closeout("install --server --policy ../floor.toml")
        .exits(0);
    repo.try_git(format!("push origin :{STORE}"))
        .exits(1)
        .says(CODE);
    record_with_status(&repo, 1);
    repo.closeout("evidence push").exits(0);
}

#[test]
fn a_damaged_copy_of_the_store_is_not_pushed_back_without_its_records() {
    for object in ["unit", "unit/FILE"] {
        let repo = with_shared_pass();
        let store = repo.origin().id(STORE);
        let file = stored(&repo).remove(0);
        let name = file.file_name().unwrap().to_str().unwrap();
        repo.damage(&format!("{store}:{}", object.replace("FILE", name)));
        fs::remove_file(&file).unwrap();
        record_with_status(&repo, 0);
        assert_ne!(repo.closeout("evidence push").status, 0);
        assert_eq!(repo.origin().id(STORE), store);
    }
}

#[test]
fn a_mirror_push_to_a_remote_without_records_does_not_warn() {
    let repo = with_shared_pass();
    repo.add_remote("backup");
    repo.dry_push("--mirror backup").lacks(CODE);
}

#[test]
fn without_gits_command_line_a_pushed_tracking_ref_shows_a_mirror_push() {
    let repo = with_shared_pass();
    let (name, none) = ("refs/remotes/origin/topic", "0".repeat(40));
    repo.pre_push(format!("{name} {} {name} {none}\n", repo.id(name)))
        .has_effect(CODE, "warn");
}
