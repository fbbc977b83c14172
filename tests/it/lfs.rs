//! Git LFS uploads its objects beside the hook, in whatever order the two were set up.

use crate::released::install_first_shim;
use crate::support::{PRE_PUSH, Repo, Run, big, skip};

const HOOK: &str = ".git/hooks/pre-push";
const OTHER_HOOKS: [&str; 3] = ["post-checkout", "post-commit", "post-merge"];

/// A topic, for a user whose own configuration has LFS's filter.
fn topic() -> Option<Repo> {
    let repo = Repo::topic();
    if repo.try_git("lfs install --skip-repo").status != 0 {
        skip("git-lfs is not installed");
        return None;
    }
    Some(repo)
}

fn commit_art(repo: &Repo) {
    repo.git("lfs track *.psd");
    repo.commit_file("art.psd", "a picture");
}

fn is_uploaded(repo: &Repo) -> bool {
    let pointer = repo.git("show HEAD:art.psd");
    let digest = &pointer.split_once("sha256:").unwrap().1[..64];
    let object = format!("lfs/objects/{}/{}/{digest}", &digest[..2], &digest[2..4]);
    repo.origin().path(object).is_file()
}

/// A push, and how often it ran LFS's upload.
fn traced_push(repo: &Repo) -> (Run, usize) {
    let git = repo.command("git").env("GIT_TRACE", "1");
    let run = git.args("push origin HEAD").run();
    let uploads = run.stderr.matches("exec: git-lfs pre-push").count();
    (run, uploads)
}

#[track_caller]
fn assert_uploads_once(repo: &Repo) {
    let (run, uploads) = traced_push(repo);
    assert!(
        run.status == 0 && uploads == 1 && is_uploaded(repo),
        "{run}"
    );
}

#[test]
fn every_order_of_setting_up_uploads_once_and_keeps_the_other_hooks() {
    for order in [
        "install track",
        "track install",
        "install lfs-install track",
        "lfs-install install track",
        "install local track install",
        "install track uninstall",
        "track install uninstall",
        "install track force install",
        "install moved-store track",
        "first-shim track",
        "first-shim track install",
    ] {
        let Some(repo) = topic() else { return };
        for step in order.split(' ') {
            match step {
                "track" => commit_art(&repo),
                "first-shim" => install_first_shim(&repo),
                "lfs-install" => drop(repo.try_git("lfs install")),
                "local" => drop(repo.try_git("lfs install --local")),
                "force" => drop(repo.git("lfs update --force")),
                "moved-store" => drop(repo.git("config lfs.storage ../../store")),
                command => drop(repo.closeout(command).exits(0).status),
            }
        }
        assert_uploads_once(&repo);
        for name in OTHER_HOOKS {
            let hook = repo.read(&format!(".git/hooks/{name}"));
            assert!(hook.contains(&format!("git lfs {name}")), "{order}");
        }
    }
}

#[test]
fn a_migration_is_uploaded_from_a_linked_worktree() {
    let Some(repo) = topic() else { return };
    let linked = repo.with_hook().add_worktree("linked");
    linked.commit_file("art.psd", big());
    linked.git("lfs migrate import --include=*.psd --yes");
    assert_uploads_once(&linked);
}

#[test]
fn a_script_that_gives_its_input_to_the_gate_still_uploads() {
    let Some(repo) = topic() else { return };
    repo.git("config core.hooksPath .git/own");
    let script = format!("#!/bin/sh -e\n'{PRE_PUSH}' \"$@\"\ngit lfs pre-push \"$@\"\n");
    repo.write_script(".git/own/pre-push", script);
    commit_art(&repo);
    repo.git("push origin topic");
    assert!(is_uploaded(&repo));
}

#[test]
fn the_ref_that_a_manager_reveals_is_uploaded() {
    let Some(repo) = topic() else { return };
    let script = format!(
        "#!/bin/sh\nPRE_COMMIT_REMOTE_NAME=$1 PRE_COMMIT_REMOTE_URL=$2 \
         PRE_COMMIT_REMOTE_BRANCH=refs/heads/topic '{PRE_PUSH}' </dev/null\n"
    );
    repo.write_script(HOOK, script);
    commit_art(&repo);
    assert_uploads_once(&repo);
}

#[test]
fn nothing_is_uploaded_until_the_gate_and_an_earlier_hook_agree() {
    let Some(repo) = topic() else { return };
    repo.write_script(HOOK, "#!/bin/sh\ntest -e ../allowed\n");
    let repo = repo.with_hook();
    commit_art(&repo);
    repo.try_git("push origin topic").exits(1);
    repo.write("../allowed", "");
    repo.commit_file("big.bin", big());
    repo.try_git("push origin topic")
        .exits(1)
        .says("file_too_large");
    repo.git("reset --hard HEAD~");
    let (commit, zero) = (repo.id("topic"), "0".repeat(40));
    repo.pre_push(format!("topic {commit} refs/heads/topic {zero}\n"))
        .exits(0);
    assert!(!is_uploaded(&repo));
    assert_uploads_once(&repo);
}

#[test]
fn an_upload_that_fails_stops_the_push() {
    for earlier_hook in [None, Some("#!/bin/sh\n")] {
        let Some(repo) = topic() else { return };
        earlier_hook.inspect(|script| repo.write_script(HOOK, script));
        let repo = repo.with_hook();
        commit_art(&repo);
        repo.origin()
            .write("lfs", "a file where the store should be");
        repo.try_git("push origin topic").exits(1);
        assert!(!repo.origin().has_ref("topic"));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a script as a program")]
fn without_the_program_the_push_stops_unless_lfs_is_skipped() {
    let Some(repo) = topic() else { return };
    let repo = repo.with_hook();
    commit_art(&repo);
    repo.shell("mkdir ../bin && ln -s \"$(command -v git)\" ../bin")
        .exits(0);
    let (commit, zero) = (repo.id("topic"), "0".repeat(40));
    let hook = || {
        let hook = repo.command(repo.path(HOOK)).args("origin ../origin.git");
        hook.env("PATH", repo.path("../bin"))
            .stdin(format!("topic {commit} refs/heads/topic {zero}\n"))
    };
    hook().run().exits(3).says("git-lfs is not on PATH");
    hook().env("GIT_LFS_SKIP_PUSH", "1").run().exits(0);
}

#[test]
fn a_repository_that_only_asked_lfs_a_question_starts_no_process_for_it() {
    let Some(repo) = topic() else { return };
    let repo = repo.with_hook();
    repo.git("lfs env");
    repo.commit_file("a.txt", "a");
    let (run, _) = traced_push(&repo);
    run.exits(0).never_says("git-lfs").never_says("--git-path");
    assert!(!repo.path(".git/hooks/post-commit").exists());
}

#[test]
fn the_shim_behind_pre_commit_uploads_and_leaves_a_hook_that_does() {
    for uninstalls in [false, true] {
        let Some(repo) = topic() else { return };
        let repo = repo.with_hook();
        repo.shell("mv .git/hooks/pre-push .git/hooks/pre-push.legacy")
            .exits(0);
        repo.write_script(
            HOOK,
            "#!/bin/sh\n# File generated by pre-commit\nexec \"$0.legacy\" \"$@\"\n",
        );
        commit_art(&repo);
        if uninstalls {
            repo.closeout("uninstall").exits(0);
        }
        assert_uploads_once(&repo);
    }
}

#[test]
fn a_repository_that_has_given_lfs_up_does_not_get_its_hooks_back() {
    let Some(repo) = topic() else { return };
    let repo = repo.with_hook();
    commit_art(&repo);
    repo.git("reset --hard main");
    repo.git("lfs uninstall --skip-repo");
    repo.commit_file("a.txt", "a");
    repo.git("push origin topic");
    repo.closeout("uninstall").exits(0);
    assert_eq!(repo.path(".git/hooks").read_dir().unwrap().count(), 0);
}
