//! `closeout context`.

use serde_json::Value;

use super::fifo;
use crate::support::{Repo, Run};

const POLICY: &str = "
[checks.marker]
kind = 'command'
owner = 'web'
run = ['touch', 'marker']
[documents.rules]
owner = 'web'
path = 'rules.md'
summary = 'What a deploy must keep'
role = 'primary'
class = 'principle'
[documents.rollback]
owner = 'web'
path = 'pipe'
role = 'conditional'
when = 'A deploy has failed'
[documents.hosts]
owner = 'ops'
path = 'pipe'
";

fn documented(more: &str) -> Repo {
    let folder = Repo::plain_folder();
    folder.write_policy(&format!("{POLICY}{more}"));
    folder.write("rules.md", "body");
    fifo(&folder, "pipe");
    folder
}

fn context(folder: &Repo, flags: &str) -> Run {
    folder.closeout(format!("context --format json {flags}"))
}

#[test]
#[cfg_attr(windows, ignore = "needs a FIFO")]
fn only_selected_primary_documents_are_opened() {
    let folder = documented("");
    let run = context(&folder, "--owner web --trust-commands");
    let [rules, rollback] = run.is_clean().list("documents") else {
        panic!("{run}");
    };
    assert_eq!(rules["size"], 4);
    assert_eq!(
        rules["sha256"],
        "230d8358dc8e8890b4c58deeb62912ee2f20357ae92a5cc861b98e68fe31acb5"
    );
    assert_eq!(rollback["sha256"], Value::Null);
    assert!(run.list("providers_invoked").is_empty() && !folder.path("marker").exists());
    assert_eq!(
        context(&folder, "--document rollback")
            .is_clean()
            .list("documents")
            .len(),
        1
    );
    let text = folder.closeout("context --owner web");
    text.exits(0)
        .says("230d8358dc8e")
        .says("when: A deploy has failed")
        .never_says("body");
}

#[test]
#[cfg_attr(windows, ignore = "needs a FIFO")]
fn a_primary_document_must_be_there() {
    let folder =
        documented("[documents.extra]\nowner = 'lab'\npath = 'rules.md'\nrole = 'conditional'");
    context(&folder, "--owner ops")
        .exits(3)
        .has_paths("document_missing", &["pipe"]);
    assert_eq!(
        context(&folder, "--owner lab")
            .exits(3)
            .finding("document_missing")["owner"],
        "lab"
    );
    std::fs::remove_file(folder.path("rules.md")).unwrap();
    context(&folder, "--owner web")
        .exits(3)
        .has_paths("document_missing", &["rules.md"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs a FIFO")]
fn a_frozen_owners_documents_are_read_when_named() {
    let folder = documented("[owners.ops]\nfrozen = true");
    assert_eq!(
        context(&folder, "").is_clean().names("frozen_documents"),
        ["hosts"]
    );
    context(&folder, "--document hosts").exits(3);
}

#[test]
#[cfg_attr(windows, ignore = "needs a FIFO")]
fn a_wrong_selection_or_policy_is_refused() {
    let folder = documented("");
    context(&folder, "--document rule")
        .exits(2)
        .says("did you mean `rules`?");
    context(&folder, "--owner wbe").exits(2);
    context(&folder, "--owner web --document hosts").exits(2);
    context(&documented("class = 'rumour'"), "")
        .exits(3)
        .has("policy_invalid");
}
