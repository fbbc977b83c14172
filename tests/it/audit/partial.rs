//! A partial clone is audited as far as it can be read.

use serde_json::Value;

use super::{audit, places};
use crate::secrets::token;
use crate::support::{KIB, Repo, filler};

const SECRET: &str = "secret_exposed";
const GAP: &str = "history_incomplete";

/// A published history whose older files a filter leaves out.
fn origin_with_history() -> Repo {
    let repo = Repo::published();
    repo.commit_file("cache/CACHEDIR.TAG", filler("tag", 2 * KIB));
    repo.commit_removal("cache/CACHEDIR.TAG");
    for version in ["one", "two", "three"] {
        repo.commit_file("data/table.bin", filler(version, 2 * KIB));
    }
    repo.publish("origin main");
    repo.origin().git("config uploadpack.allowFilter true");
    repo
}

#[test]
fn all_that_can_be_read_is_reported_beside_one_gap_and_nothing_is_fetched() {
    let repo = origin_with_history();
    for (number, filter) in ["blob:none", "blob:limit=1k", "tree:0"].iter().enumerate() {
        let clone = repo.clone_origin(&format!("clone{number}"), &format!("--filter={filter}"));
        audit(&clone, "").exits(1).has_only(&[GAP]);
        clone.write("node_modules/left/package.json", "{}");
        clone.write("gone.py", format!("a = '{}'\n", token()));
        let added = clone.commit("Two mistakes");
        clone.commit_removal("gone.py");
        let before = clone.snapshot();
        let run = audit(&clone, "");
        before.assert_unchanged();
        assert_eq!(run.findings(GAP).len(), 1, "{filter}");
        assert_eq!(places(&run, SECRET), [("gone.py", false)], "{filter}");
        assert_eq!(run.finding(SECRET)["commit"], added);
        assert_eq!(places(&run, "generated_folder"), [("node_modules", true)]);
        run.never_says("may be older");
    }
}

#[test]
fn a_fetched_tree_is_read_although_its_parent_is_not_there() {
    let repo = origin_with_history();
    repo.commit_file("old.py", format!("a = '{}'\n", token()));
    repo.commit_file("later.txt", "later\n");
    repo.publish("origin main");
    let clone = repo.clone_origin("clone", "--filter=tree:0");
    clone.commit_removal("old.py");
    let run = audit(&clone, "");
    assert_eq!(places(&run, SECRET), [("old.py", false)]);
    run.has(GAP).says("may be older");
}

#[test]
fn a_secret_is_not_called_gone_from_a_tree_that_cannot_be_read() {
    let repo = origin_with_history();
    let line = format!("a = '{}'\n", token());
    repo.commit_file("app.py", &line);
    repo.commit_file("app.py", line + &"# padding\n".repeat(200));
    repo.publish("origin main");
    let clone = repo.clone_origin("clone", "--bare --filter=blob:limit=1k");
    let run = audit(&clone, "");
    assert_eq!(run.finding(SECRET)["evidence"]["in_tree"], Value::Null);
    assert_eq!(run.findings(GAP).len(), 1);
    run.never_says("no longer in the tree");
}
