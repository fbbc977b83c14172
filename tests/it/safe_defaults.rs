//! Ways around a safeguard that must stay closed.

use crate::secrets::token;
use crate::support::Repo;

#[test]
fn a_shared_policy_cannot_soften_what_the_repository_protects() {
    for softening in [
        "[severity]\nprotected_ref = 'warn'",
        "[[exception]]\ncode = 'protected_ref'\nowner = 'a'\nreason = 'b'\nexit_condition = 'c'",
    ] {
        let repo = Repo::topic_with_policy("");
        repo.write("../shared.toml", softening);
        repo.closeout("install --policy ../shared.toml").exits(0);
        repo.git("commit --amend -m Rewritten");
        let run = repo.try_git("push --force origin topic:main");
        run.exits(1).says("protected_ref");
    }
}

#[test]
fn a_required_hook_must_be_able_to_stop_a_push() {
    let call = "closeout hook pre-push \"$@\"";
    for body in [
        format!("echo 'run {call}'"),
        format!("exit 0\n{call}"),
        format!("{call} || true"),
        format!("{call}\necho done"),
        format!("set -e\n{call}\necho done"),
        format!("{call} || exit\necho done"),
        format!("{call}\nexit $?"),
        format!("if true; then\n{call}\nfi"),
    ] {
        let repo = Repo::topic_with_policy("[checks.hook]\nrequired = ['merge']");
        repo.write_script(".git/hooks/pre-push", format!("#!/bin/sh\n{body}\n"));
        let is_called_active = repo.gate("").findings("hook_not_active").is_empty();
        let push = repo.shell("git push --dry-run origin :main");
        assert_eq!(is_called_active, push.status != 0, "{body}\n{push}");
    }
}

#[test]
fn a_token_that_is_glued_to_a_word_is_masked() {
    let (repo, token) = (Repo::topic(), token());
    repo.git(["switch", "-c", &format!("fix{token}")]);
    repo.closeout("").says("fix***").never_says(&token);
}
