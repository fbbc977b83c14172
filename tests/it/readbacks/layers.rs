//! How outcomes combine: layers, `required`, `needs`, `skip` and `confirms`.

use serde_json::json;

use crate::support::{Repo, Run};

/// A check that passes or fails without a process or the network.
fn check(id: &str, passes: bool, keys: &str) -> String {
    let path = if passes { "README.md" } else { "absent" };
    format!("[checks.{id}]\nkind = 'file'\npath = '{path}'\n{keys}\n")
}

fn outcomes<const N: usize>(run: &Run, ids: [&str; N]) -> [String; N] {
    ids.map(|id| run.check(id)["outcome"].as_str().unwrap().to_owned())
}

#[test]
fn a_layer_shows_its_worst_outcome_and_proves_only_itself() {
    let repo = Repo::topic_with_policy(
        &[
            check("a", true, "layer = 'test'"),
            check("b", false, "layer = 'install'"),
            check("c", true, "layer = 'install'"),
            check("d", false, "layer = 'e2e'\nskip = 'No browser here'"),
            check("e", true, "layer = 'user'"),
        ]
        .concat(),
    );
    let run = repo.gate("--check a,b,c,d");
    let layers = json!({"test": "pass", "install": "fail", "e2e": "skip", "user": "unknown"});
    assert_eq!(run.receipt()["layers"], layers);
    run.exits(0).has_verdicts("warn", "not_applicable");
    assert_eq!(run.names("providers_invoked"), ["a", "b", "c"]);
}

#[test]
fn required_blocks_at_its_stages_only_and_leaving_it_out_is_partial() {
    let repo = Repo::topic_with_policy(&check("a", false, "required = ['release']"));
    repo.at_each_stage()
        .have_effects("evidence_failed", ["-", "-", "block"]);
    let partial = repo.gate("--stage release --check admission,budget");
    assert_eq!(partial.exits(0).names("required_not_selected"), ["a"]);
}

#[test]
fn a_failure_stops_only_what_needs_it() {
    let repo = Repo::topic_with_policy(
        &[
            check("last", true, "needs = ['middle']\nrequired = ['merge']"),
            check("middle", true, "needs = ['first']"),
            check("first", false, ""),
            check("apart", true, ""),
        ]
        .concat(),
    );
    let run = repo.gate("--owner repo");
    assert_eq!(
        outcomes(&run, ["first", "middle", "last", "apart"]),
        ["fail", "block", "block", "pass"]
    );
    assert_eq!(
        run.exits(1).names("providers_invoked"),
        ["apart", "budget", "first"]
    );
}

#[test]
fn a_prerequisite_outside_the_selection_is_not_pulled_in() {
    let repo = Repo::topic_with_policy(
        &[
            check("a", true, ""),
            check("b", true, "needs = 'a'\nrequired = 'merge'"),
        ]
        .concat(),
    );
    let run = repo.gate("--check b");
    assert_eq!(
        run.exits(1)
            .has("prerequisite_not_passed")
            .names("selected_check_ids"),
        ["b"]
    );
    repo.gate("--check a,b").is_clean();
}

#[test]
fn checks_that_cannot_be_ordered_or_obeyed_are_invalid() {
    for (policy, word) in [
        (
            [
                check("a", true, "needs = ['b']"),
                check("b", true, "needs = ['a']"),
            ]
            .concat(),
            "a → b → a",
        ),
        (check("a", true, "needs = ['a']"), "cycle"),
        (
            check("a", true, "needs = ['budgte']"),
            "did you mean `budget`",
        ),
        (
            check("a", true, "confirms = ['budget']"),
            "neither recorded nor attested",
        ),
        (
            check("a", true, "skip = 'Later'\nrequired = ['merge']"),
            "required",
        ),
        (check("a", true, "layer = 'tests'"), "did you mean `test`"),
    ] {
        Repo::topic_with_policy(&policy)
            .gate("")
            .exits(3)
            .has("policy_invalid")
            .says(word);
    }
}

#[test]
fn a_live_check_overrules_the_record_that_it_confirms() {
    let repo = Repo::topic_with_policy(
        &[
            "[checks.deployed]\nkind = 'attested'\nlayer = 'install'\n".to_owned(),
            check(
                "announce",
                true,
                "needs = ['deployed']\nrequired = ['release']",
            ),
            check("live", false, "confirms = ['deployed']"),
            check("apart", true, "required = ['merge']"),
        ]
        .concat(),
    );
    repo.closeout("record deployed --attest Done").exits(0);
    let run = repo.gate("--owner repo");
    assert_eq!(
        outcomes(&run, ["deployed", "live", "announce", "apart"]),
        ["fail", "fail", "block", "pass"]
    );
    run.exits(0)
        .has("evidence_conflict")
        .has_verdicts("warn", "pass");
    repo.gate("--owner repo --stage release").exits(1);
}
