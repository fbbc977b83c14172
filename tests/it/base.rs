//! Admission: a branch against its base.

use crate::support::Repo;

/// On `topic`, pushed, with two commits that `main` lacks and lacking one of `main`'s.
fn forked() -> Repo {
    let repo = Repo::topic();
    repo.commit_file("one.txt", "one\n");
    repo.commit_file("two.txt", "two\n");
    repo.publish("origin topic");
    repo.land("base.txt", "base\n");
    repo
}

/// Runs these git commands on `main`, and lets `main` move on afterwards.
fn integrate(repo: &Repo, commands: &[&str]) {
    repo.git("switch main");
    for command in commands {
        repo.git(*command);
    }
    repo.git("switch topic");
    repo.land("later.txt", "later\n");
}

#[test]
fn being_behind_the_base_is_only_a_note() {
    let stages = forked().at_each_stage();
    stages.have_effects("behind_base", ["-", "note", "-"]);
    let run = stages.merge.has_only(&["behind_base"]);
    run.has_verdicts("pass", "pass");
    assert_eq!(run.fact("admission", "ahead"), 2);
    assert_eq!(run.fact("admission", "behind"), 1);
}

#[test]
fn a_merged_branch_is_integrated_and_can_be_released() {
    let repo = forked();
    integrate(&repo, &["merge --no-edit topic"]);
    let stages = repo.at_each_stage();
    stages.have_effects("already_integrated", ["-", "note", "-"]);
    stages.release.is_clean();
}

#[test]
fn a_rebased_or_squashed_branch_is_integrated_but_its_commit_is_not_releasable() {
    let rebase = ["cherry-pick topic~ topic"].as_slice();
    let squash = ["merge --squash topic", "commit -m Squashed"].as_slice();
    for commands in [rebase, squash] {
        let repo = forked();
        integrate(&repo, commands);
        repo.at_each_stage()
            .have_effects("already_integrated", ["-", "note", "-"])
            .have_effects("not_integrated", ["-", "-", "block"]);

        // A trial merge no longer shows it once the base has changed the same lines again.
        repo.land("one.txt", "rewritten\n");
        repo.gate("").has("already_integrated");
    }
}

#[test]
fn a_partly_picked_branch_is_not_integrated() {
    let repo = forked();
    integrate(&repo, &["cherry-pick topic~"]);
    repo.gate("").exits(0).lacks("already_integrated");
}

#[test]
fn work_added_after_a_squash_is_not_integrated() {
    let repo = forked();
    integrate(&repo, &["merge --squash topic", "commit -m Squashed"]);
    repo.commit_file("three.txt", "three\n");
    repo.gate("").exits(0).lacks("already_integrated");
}

#[test]
fn a_protected_branch_on_the_remote_can_be_released() {
    let repo = Repo::topic_with_policy("[repository]\nprotected = ['main', 'release/*']");
    repo.commit_file("fix.txt", "fix");
    repo.publish("origin topic");
    repo.git("branch release/1.x");
    repo.gate("--stage release")
        .exits(1)
        .has_only(&["not_integrated"]);
    repo.publish("origin release/1.x");
    repo.gate("--stage release").is_clean();
}

#[test]
fn a_conflict_with_the_base_gives_one_finding_a_path() {
    let repo = Repo::topic();
    repo.inherit("deleted.txt", "first\n");
    repo.write("README.md", "ours\n");
    repo.write("added.txt", "ours\n");
    repo.write("clean.txt", "ours\n");
    repo.commit_removal("deleted.txt");
    for path in ["README.md", "added.txt", "deleted.txt"] {
        repo.land(path, "theirs\n");
    }
    let stages = repo.at_each_stage();
    stages.have_effects("merge_conflict", ["-", "block", "-"]);
    let paths = ["README.md", "added.txt", "deleted.txt"];
    stages.merge.has_paths("merge_conflict", &paths);
}

#[test]
fn edits_to_different_lines_merge_even_across_a_rename() {
    let text: String = (0..20).map(|n| format!("line {n}\n")).collect();
    let repo = Repo::topic();
    repo.inherit("old.txt", &text);
    repo.git("mv old.txt new.txt");
    repo.commit_file("new.txt", text.replace("line 0\n", "ours\n"));
    repo.land("old.txt", text.replace("line 19\n", "theirs\n"));
    repo.gate("").exits(0).lacks("merge_conflict");
}

#[test]
fn commits_that_wait_for_autosquash_warn_at_merge() {
    let repo = Repo::topic();
    repo.commit("fixup! Already on the base");
    repo.publish("origin topic:main");
    repo.commit("Explain what fixup! means");
    repo.gate("").lacks("unfinished_commit");

    for prefix in ["fixup!", "squash!", "amend!"] {
        repo.git("reset --hard origin/main");
        repo.write("a.txt", "a");
        let commit = repo.commit(&format!("{prefix} Something"));
        let stages = repo.at_each_stage();
        stages.have_effects("unfinished_commit", ["-", "warn", "-"]);
        assert_eq!(stages.merge.finding("unfinished_commit")["commit"], commit);
    }
}

#[test]
fn the_base_branch_itself_is_judged_on_what_the_remote_lacks() {
    let repo = Repo::published();
    repo.gate("--freshness probe").is_clean();
    repo.commit_file("a.txt", "a");
    let run = repo.gate("--freshness probe");
    run.has_only(&["unpushed_commits"]);
    assert_eq!(run.fact("admission", "commits"), 1);
}

#[test]
fn an_unrelated_branch_gets_no_base_codes() {
    let repo = Repo::published();
    repo.git("switch --orphan gh-pages");
    repo.commit_file("README.md", "would conflict\n");
    repo.publish("origin gh-pages");
    repo.gate("--freshness probe").is_clean();
}

#[test]
fn work_that_the_base_took_and_reverted_is_not_integrated() {
    let repo = Repo::topic();
    repo.commit_file("README.md", "# Topic\n");
    repo.land("README.md", "# Topic\n");
    repo.land("README.md", "# Example\n");
    repo.land("README.md", "# Something else\n");
    repo.gate("")
        .lacks("already_integrated")
        .has("merge_conflict");
}
