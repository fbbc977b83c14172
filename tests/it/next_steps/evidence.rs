//! The steps of findings about evidence.

use crate::support::Repo;

const UNIT: &str = "[checks.unit]\nkind = 'recorded'\nrequired = ['push', 'merge']\nrun = ['test', '!', '-e', '../broken']";

/// From outside the repository, with a policy and records that are kept elsewhere too.
fn follow_from_outside(policy: &str, flags: &str, code: &str, prepare: impl Fn(&Repo, &str)) {
    let repo = Repo::topic();
    repo.write("../the policy.toml", format!("version = 1\n{policy}"));
    let paths = "--policy '../the policy.toml' --evidence-dir ../proof";
    prepare(&repo, paths);
    let outside = repo.sibling("home");
    let gate = || {
        outside.shell(&format!(
            "closeout -C ../work gate --format json {paths} {flags}"
        ))
    };
    outside.follow(&gate(), code);
    gate().lacks(code).exits(0);
}

pub fn no_record(code: &str) {
    follow_from_outside(UNIT, "", code, |_, _| ());
}

pub fn old_record(code: &str) {
    follow_from_outside(UNIT, "", code, |repo, paths| {
        repo.shell(&format!("closeout record unit {paths}"))
            .exits(0);
        repo.commit_file("a.txt", "a");
    });
}

pub fn failed_record(code: &str) {
    follow_from_outside(UNIT, "", code, |repo, paths| {
        let record = format!("touch ../broken; closeout record unit {paths}; rm ../broken");
        repo.shell(&record).exits(0);
    });
}

pub fn damaged_record(code: &str) {
    follow_from_outside(UNIT, "", code, |repo, paths| {
        let damage = "find ../proof -name '*.json' -exec sh -c 'echo x >\"$0\"' {} ';'";
        repo.shell(&format!("closeout record unit {paths} && {damage}"))
            .exits(0);
    });
}

pub fn new_command(code: &str) {
    let policy = "[checks.it]\nkind = 'command'\nrequired = ['push', 'merge']\nrun = ['true']";
    follow_from_outside(policy, "", code, |_, _| ());

    // The command is in the pushed branch's policy, and not in the one that is checked out.
    let repo = Repo::topic();
    repo.commit_policy(policy);
    repo.git("switch main");
    repo.follow(&repo.dry_push("origin topic"), code);
    repo.dry_push("origin topic").lacks(code);
}

pub fn unselected_need(code: &str) {
    let repo = Repo::topic();
    let needy =
        "[checks.it]\nkind = 'command'\nrun = ['true']\nneeds = ['unit']\nrequired = ['merge']";
    repo.write("../policy.toml", format!("version = 1\n{UNIT}\n{needy}"));
    let paths = "--policy ../policy.toml --evidence-dir ../proof";
    repo.closeout(format!("record unit {paths}")).exits(0);
    let outside = repo.sibling("home");
    let run = outside.gate(format!("-C ../work {paths} --check it --trust-commands"));
    outside.follow(&run, code).never_says(code);
}

pub fn bare_claim(code: &str) {
    let policy = format!(
        "{UNIT}\n[checks.task]\nkind = 'task'\npath = 'work/task.toml'\nrequired = ['merge']"
    );
    follow_from_outside(&policy, "", code, |repo, _| {
        repo.commit_file(
            "task.toml",
            "version = 1\ngoal = 'Ship'\n[[done]]\nresult = 'Tested'\nevidence = ['unit']\n",
        );
    });
}

#[test]
fn a_record_is_made_of_the_pushed_branch_wherever_that_is() {
    let repo = Repo::topic_with_policy(UNIT);
    repo.commit_file("a.txt", "a");
    repo.git("switch main");
    repo.add_worktree("linked").commit_file("b.txt", "b");
    for (branch, code) in [("linked", "evidence_missing"), ("topic", "evidence_stale")] {
        let push = || repo.dry_push(&format!("origin {branch}"));
        repo.follow(&push(), code);
        push().is_clean();
    }
    assert_eq!(repo.git("branch --show-current"), "topic");
}
