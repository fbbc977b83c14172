//! `closeout-pre-push`, which runs the `closeout` in its own folder.

use crate::support::{PRE_PUSH, Repo};

#[test]
fn help_and_version_come_from_closeout() {
    let repo = Repo::plain_folder();
    for (flag, call) in [
        ("--version", "--version"),
        ("-V", "--version"),
        ("--help", "hook pre-push --help"),
    ] {
        let run = repo.command(PRE_PUSH).args(flag).run();
        assert_eq!(run.exits(0).stdout, repo.closeout(call).stdout);
    }
}

#[test]
fn a_missing_closeout_stops_the_push_even_if_another_is_on_the_path() {
    let repo = Repo::topic();
    repo.shell(&format!("cp '{PRE_PUSH}' ..")).exits(0);
    repo.write_script(
        ".git/hooks/pre-push",
        "#!/bin/sh\nexec ../closeout-pre-push \"$@\"\n",
    );
    repo.try_git("push origin topic")
        .exits(1)
        .says("cannot be run")
        .says("both of its programs in one folder");
}

#[cfg(unix)]
#[test]
fn a_symlink_to_the_launcher_works_as_a_hook() {
    let repo = Repo::topic();
    let link = format!("mkdir -p .git/hooks && ln -sf '{PRE_PUSH}' .git/hooks/pre-push");
    repo.shell(&link).exits(0);
    repo.try_git("push origin topic").exits(0);
    repo.commit_file("big.bin", crate::support::big());
    repo.try_git("push origin topic")
        .exits(1)
        .says("file_too_large");
}
