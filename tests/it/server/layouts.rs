//! The ways in which a server keeps objects and refs.

use super::{SMALL_FILES, large, served};
use crate::support::{CLOSEOUT, MIB, Repo};

fn judges_rightly(repo: &Repo) {
    repo.commit_file("fine.txt", "Fine\n");
    repo.lands("topic").says("topic, 1 commit");
    repo.git("commit --amend -m Rewritten");
    repo.lands("topic:main");
    repo.is_refused("+topic~:main", "protected_ref");
    repo.commit_file("large.bin", large());
    repo.is_refused("topic:main", "file_too_large");
}

#[test]
fn a_push_that_arrives_as_a_pack_is_read() {
    let repo = served(SMALL_FILES);
    repo.origin().git("config receive.unpackLimit 1");
    repo.origin().git("gc");
    judges_rightly(&repo);
}

#[test]
fn sha256_and_reftable_are_read() {
    for option in ["--object-format=sha256", "--ref-format=reftable"] {
        let repo = Repo::plain_folder();
        if repo.try_git(["init", option]).status != 0 {
            return crate::support::skip("this git is too old");
        }
        repo.commit_policy(SMALL_FILES);
        repo.git(["init", "--bare", option, "../origin.git"]);
        repo.git("remote add origin ../origin.git");
        repo.origin().closeout("install --server").exits(0);
        repo.lands("main");
        repo.git("switch -c topic");
        judges_rightly(&repo);
    }
}

/// git then quotes the folder in its list of alternates.
#[test]
#[cfg_attr(windows, ignore = "needs a name that Windows refuses")]
fn a_fork_in_a_folder_with_odd_signs_is_read() {
    let repo = Repo::topic_with_policy(SMALL_FILES);
    let fork = repo.sibling("a:\"b\\ é.git");
    repo.git([
        "clone",
        "--bare",
        "--shared",
        "../origin.git",
        fork.location(),
    ]);
    repo.git(["remote", "set-url", "origin", fork.location()]);
    fork.closeout("install --server").exits(0);
    repo.commit_file("fine.txt", "Fine\n");
    repo.lands("topic").says("topic, 1 commit");
    // The fork can read this commit, and no ref of its own vouches for it.
    repo.commit_file("large.bin", large());
    repo.plant("refs/heads/parents");
    repo.is_refused("topic", "file_too_large");
}

#[test]
#[cfg_attr(windows, ignore = "needs a name that Windows refuses")]
fn objects_are_found_in_quoted_alternates_of_the_environment() {
    let repo = served(SMALL_FILES);
    let tip = repo.commit_file("large.bin", large());
    std::fs::rename(repo.path(".git/objects"), repo.path("../a:\"b")).unwrap();
    let hook = repo
        .origin()
        .command(CLOSEOUT)
        .args("hook pre-receive --format json");
    hook.env(
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        r#"absent:"../a:\"\142":objects"#,
    )
    .stdin(format!("{} {tip} refs/heads/topic\n", "0".repeat(40)))
    .run()
    .exits(1)
    .has_only(&["file_too_large"]);
}

#[test]
fn git_reads_a_very_large_file_from_the_quarantine_for_the_gate() {
    let repo = served("[budget]\nmax_file_size = '1 GiB'");
    let markers = ["<", "=", ">"].map(|sign| sign.repeat(7));
    let conflict = format!(
        "{} ours\na\n{}\nb\n{} theirs\n",
        markers[0], markers[1], markers[2]
    );
    repo.commit_file(
        "long.txt",
        conflict + &format!("{}\n", "x".repeat(1023)).repeat(65 * MIB / 1024),
    );
    repo.is_refused("topic", "conflict_markers");
}

#[test]
fn a_hidden_default_branch_still_gives_the_policy() {
    let repo = served(SMALL_FILES);
    repo.origin()
        .git("config transfer.hideRefs refs/heads/main");
    repo.commit_file("fine.txt", "Fine\n");
    repo.lands("topic").says("topic, 1 commit");
    repo.commit_file("large.bin", large());
    repo.is_refused("topic", "file_too_large");
}

#[test]
fn a_namespace_has_its_own_policy_and_refs() {
    let repo = served("");
    repo.git("switch -c outside");
    repo.commit_file("large.bin", large());
    repo.lands("outside");
    repo.git("switch topic");
    repo.commit_policy(SMALL_FILES);
    repo.git([
        "config",
        "remote.origin.receivepack",
        "git --namespace=a/b receive-pack",
    ]);
    repo.lands("topic:main");
    assert!(
        repo.origin()
            .has_ref("refs/namespaces/a/refs/namespaces/b/refs/heads/main")
    );
    repo.is_refused("outside", "file_too_large");
    judges_rightly(&repo);
}

#[test]
fn judging_writes_nothing_and_gate_sees_the_quarantine_too() {
    let repo = served(SMALL_FILES);
    repo.commit_file("large.bin", large());
    repo.land("other.txt", "Other\n");
    let tip = repo.id("topic");
    let (server, before) = (repo.origin(), repo.origin().snapshot());
    let in_hook = |args: &str| {
        (server.command(CLOSEOUT).args(args))
            .env("GIT_QUARANTINE_PATH", repo.path(".git/objects"))
            .env("GIT_OBJECT_DIRECTORY", repo.path(".git/objects"))
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", server.path("objects"))
            .stdin(format!("{} {tip} refs/heads/topic\n", "0".repeat(40)))
            .run()
    };
    in_hook("hook pre-receive").exits(1).says("file_too_large");
    in_hook(&format!("gate --target {tip}"))
        .exits(1)
        .says("file_too_large");
    before.assert_unchanged();
}

#[cfg(unix)]
#[test]
fn a_repository_of_another_user_is_judged_when_git_names_it() {
    let repo = served(SMALL_FILES);
    let (server, tip) = (repo.origin(), repo.commit_file("large.bin", large()));
    repo.plant("refs/pull/1/head");
    if std::os::unix::fs::chown(server.root(), Some(4321), None).is_err() {
        return crate::support::skip("only root can give a folder away");
    }
    (server
        .command(CLOSEOUT)
        .args("hook pre-receive")
        .env("GIT_DIR", "."))
    .stdin(format!("{} {tip} refs/heads/topic\n", "0".repeat(40)))
    .run()
    .exits(1)
    .says("file_too_large");
}
