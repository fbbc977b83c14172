//! What cannot be read or found is no pass.

use crate::support::{Repo, big};

/// On a branch from before the base had this policy, with `release/1` and `topic` on the remote.
fn behind_a_base_with(policy: &str) -> Repo {
    let repo = Repo::published();
    repo.git("branch old");
    repo.write(".closeout.toml", policy);
    repo.commit("Break the policy");
    repo.publish("origin main");
    repo.git("switch --detach");
    repo.commit_removal(".closeout.toml");
    repo.publish("origin HEAD:refs/heads/release/1 HEAD:refs/heads/topic");
    repo.git("switch old");
    repo
}

#[test]
fn an_invalid_policy_on_the_base_still_protects_what_it_names() {
    for policy in [
        "[repository]\nprotected = ['main', 'release/*']\nlater_key = 1\n",
        "version = 9\n[repository]\nprotected = ['main', 'release/*']\n",
        "[repository]\nprotected = ['main', 'release/*']\n[budget]\nmax_files = 'many'\n",
    ] {
        let repo = behind_a_base_with(policy);
        repo.dry_push("--force origin old:release/1")
            .exits(1)
            .has("protected_ref");
        repo.dry_push("--force origin old:topic").is_clean();
    }
}

#[test]
fn a_mistake_that_hides_what_is_protected_protects_everything() {
    for policy in [
        "[repository]\nprotected = ['main' 'release/*'\n",
        "[repository]\nprotectd = ['main', 'release/*']\n",
        "[repositry]\nprotected = ['main', 'release/*']\n",
        "[repository]\nprotected = 7\n",
    ] {
        let repo = behind_a_base_with(policy);
        let run = repo.dry_push("--force origin old:release/1");
        run.exits(1).has("protected_ref");
        assert!(
            run.finding("protected_ref")["message"]
                .to_string()
                .contains("invalid policy")
        );
        repo.dry_push("origin old:new").is_clean();
    }
}

#[test]
fn a_mistake_elsewhere_leaves_topic_branches_free() {
    let repo = behind_a_base_with("# protected = ['*']\n[budget\n");
    repo.dry_push("--force origin old:topic").is_clean();
    repo.dry_push("--force origin old:main")
        .exits(1)
        .has("protected_ref");
}

#[test]
fn outside_a_repository_no_setting_is_dropped_in_silence() {
    let own = "[checks.here]\nkind = 'file'\npath = '.closeout.toml'\nrequired = 'merge'\n";
    let folder = Repo::plain_folder();
    folder.write_policy(own);
    folder.gate("").is_clean();
    for (setting, check) in [
        ("[budget]\nmax_files = 1", "budget"),
        ("[[budget.scope]]\npaths = 'a/'\nforbid = '*.log'", "budget"),
        ("[repository]\nvisibility = 'public'", "admission"),
        ("[checks.admission]\nowner = 'me'", "admission"),
    ] {
        folder.write_policy(&format!("{own}{setting}"));
        let run = folder.gate("");
        run.exits(1).has_only(&["evidence_missing"]);
        assert_eq!(run.check(check)["outcome"], "unknown");
        assert_eq!(run.check("here")["outcome"], "pass");
    }
}

#[test]
fn a_named_base_that_is_missing_blocks_at_merge_and_release() {
    let repo =
        Repo::topic_with_policy("[repository]\nbase = 'main'\n[severity]\nbase_unknown = 'warn'");
    repo.commit_file("dump.bin", big());
    repo.commit_removal("dump.bin");
    repo.publish("origin topic");
    repo.land("b.txt", "b");
    let job = repo.clone_origin("job", "--single-branch --branch topic");
    for flags in ["", "--freshness probe", "--stage release", "--check budget"] {
        let run = job.gate(flags);
        run.exits(1)
            .has_effect("base_unknown", "block")
            .finding("base_unknown");
    }
    job.gate("--stage push").exits(0);

    job.write_policy("");
    job.gate("--base main --freshness probe")
        .has_effect("base_unknown", "block");
    job.gate("--base main").exits(3).has("target_not_found");
    job.gate("--freshness probe")
        .has_effect("base_unknown", "warn");
}

#[test]
fn an_outage_while_asking_for_visibility_is_reported() {
    let repo = Repo::topic_with_policy("[repository]\nvisibility = 'private'");
    let (url, there) = ("https://github.com/acme/app", repo.origin());
    repo.git(["remote", "set-url", "origin", url]);
    repo.git([
        "config",
        &format!("url.{}.insteadOf", there.location()),
        url,
    ]);
    // The sandbox's API refuses every connection.
    let code = "live_evidence_unavailable";
    repo.gate("--freshness probe")
        .has_effect(code, "warn")
        .says("private");
    repo.gate("--stage release")
        .exits(1)
        .has_effect(code, "block");
    repo.gate("").lacks(code);
}

#[test]
fn a_planned_check_with_no_result_blocks() {
    let repo = Repo::published();
    let mut receipt = repo.gate("--freshness probe").is_clean().receipt().clone();
    let checks = receipt["checks"].as_array_mut().unwrap();
    checks.retain(|check| check["id"] != "budget");
    repo.write("../receipt.json", receipt.to_string());
    let run = repo.closeout("report ../receipt.json --format json");
    assert_eq!(run.exits(1).check("budget")["outcome"], "unknown");
}

#[test]
fn a_tag_that_the_remote_has_on_an_unfetched_commit_is_not_released() {
    let repo = Repo::published();
    repo.git("tag v1");
    repo.publish("origin main:side");
    let theirs = repo.colleague_pushes("side", "b.txt", "b");
    repo.origin().git(format!("tag v1 {theirs}"));
    repo.gate("--stage release --target v1")
        .exits(1)
        .has("diverged_upstream");
}
