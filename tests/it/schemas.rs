//! Real receipts and all templates validate against the printed schemas.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use toml::de::{DeTable, DeValue};

use crate::support::{Repo, big};

struct Schema(boon::Schemas, boon::SchemaIndex);

impl Schema {
    /// Compiling also holds the schema itself to the draft that it names.
    fn of(repo: &Repo, document: &str) -> Self {
        let printed = repo.closeout(["schema", document]);
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        let schema = printed.exits(0).receipt().clone();
        compiler.add_resource("schema.json", schema).unwrap();
        let index = compiler.compile("schema.json", &mut schemas).unwrap();
        Self(schemas, index)
    }

    #[track_caller]
    fn accepts(&self, value: &Value) {
        if let Err(error) = self.0.validate(value, self.1) {
            panic!("{error:#}\n{value}");
        }
    }

    #[track_caller]
    fn refuses(&self, value: &Value) {
        assert!(self.0.validate(value, self.1).is_err(), "accepted {value}");
    }
}

/// TOML as an editor hands it to a validator, with dates as text.
fn from_toml(text: &str) -> Value {
    fn convert(value: &DeValue<'_>) -> Value {
        match value {
            DeValue::String(text) => json!(text),
            DeValue::Integer(number) => number.as_str().parse().unwrap(),
            DeValue::Float(number) => number.as_str().parse().unwrap(),
            DeValue::Boolean(flag) => json!(flag),
            DeValue::Datetime(date) => json!(date.to_string()),
            DeValue::Array(items) => items.iter().map(|item| convert(item.get_ref())).collect(),
            DeValue::Table(table) => (table.iter())
                .map(|(key, value)| (key.get_ref().to_string(), convert(value.get_ref())))
                .collect(),
        }
    }
    convert(&DeValue::Table(DeTable::parse(text).unwrap().into_inner()))
}

fn templates() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/templates"))
}

#[test]
fn every_template_is_valid() {
    let repo = Repo::published();
    let (policy, task) = (Schema::of(&repo, "policy"), Schema::of(&repo, "task"));
    let mut seen = 0;
    for entry in fs::read_dir(templates()).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name == "task.toml" {
            task.accepts(&from_toml(include_str!("../../templates/task.toml")));
        } else if let Some(name) = name.strip_suffix(".toml") {
            repo.closeout(["init", "--template", name]).exits(0);
            policy.accepts(&from_toml(&repo.read(".closeout.toml")));
            fs::remove_file(repo.path(".closeout.toml")).unwrap();
            seen += 1;
        }
    }
    assert!(seen >= 4);
}

const EVERY_KIND: &str = r#"
repository = { remote = "origin", base = "main", visibility = "public", protected = "main" }
budget = { max_files = 9, forbid = ["*.log"], scope = [{ paths = "a/", max_file_size = 5 }] }
severity = { behind_base = "block" }
owners.web = { repair = "Deploy", frozen = true }
documents.rules = { path = "RULES.md", when = "always", class = "fact" }
[checks]
a = { kind = "admission", path = "../other" }
b = { kind = "budget", path = "../other" }
c = { kind = "recorded", run = ["true"], inputs = "src/", max_age = "7d", junit = "r.xml" }
d = { kind = "attested", layer = "user", required = "release" }
e = { kind = "command", run = ["true"], contains = "x", confirms = "c", needs = ["d"] }
f = { kind = "file", path = "a", same_as = "b", timeout = "5s", max_output = "1 MiB" }
g = { kind = "http", url = "https://app.example", status = 200, json = { "/a" = 1 } }
h = { kind = "git_ref", ref = "main", required = ["merge", "release"] }
i = { kind = "github_check", name = "test", skip = "later" }
j = { kind = "github_release", tag = "v1", assets = "*.zip" }
k = { kind = "github_deployment", environment = "production", owner = "web" }
l = { kind = "provider", run = ["true"] }
m = { kind = "supply", source = "a", installed = "b", coverage = { e2e = "c" } }
n = { kind = "mirror", source = "a", copies = ["b"], exclude = "*.tmp" }
o = { kind = "task", path = "TASK.toml" }
p = { kind = "tool_failures", logs = "a.jsonl", thresholds = { Bash = 5 }, window = 50 }
q = { kind = "version", paths = "Cargo.toml" }
r = { kind = "artifact", path = "dist/*.zip", max_size = "1 MiB", forbid = "*.pem" }
hook = { kind = "hook" }
"#;

#[test]
fn the_sample_policy_has_every_kind_of_the_schema() {
    let schema = Repo::local().closeout("schema policy").stdout;
    let schema: Value = serde_json::from_str(&schema).unwrap();
    let kinds = kinds_in(&schema);
    assert!(kinds.contains(&"git_ref"), "{kinds:?}");
    for kind in kinds {
        assert!(EVERY_KIND.contains(&format!("kind = \"{kind}\"")), "{kind}");
    }
}

fn kinds_in(schema: &Value) -> Vec<&str> {
    let own = schema.pointer("/properties/kind/const");
    let members = schema.as_object().into_iter().flat_map(|all| all.values());
    let nested = members.chain(schema.as_array().into_iter().flatten());
    let own = own.and_then(Value::as_str).into_iter();
    own.chain(nested.flat_map(kinds_in)).collect()
}

#[test]
fn the_schema_and_the_reader_agree_on_policies() {
    let repo = Repo::local();
    let schema = Schema::of(&repo, "policy");
    let read = |policy: &str| {
        repo.write(".closeout.toml", policy);
        repo.closeout("checks")
    };
    for valid in [
        "",
        EVERY_KIND,
        "checks.hook = { enabled = false }",
        "checks.admission = { path = '../other' }",
        "checks.budget = { kind = 'budget', owner = 'docs' }",
    ] {
        read(valid).exits(0);
        schema.accepts(&from_toml(valid));
    }
    for broken in [
        "version = 2",
        "budgets = {}",
        "budget = { max_size = 5 }",
        "budget = { max_files = [5] }",
        "budget = { scope = [{ max_files = 5 }] }",
        "severity = { behind_bass = 'block' }",
        "severity = { behind_base = 'pass' }",
        "severity = { behind_base = 'loud' }",
        "exception = [{ code = 'file_too_large' }]",
        "documents.a = { summary = 'no path' }",
        "checks.a = {}",
        "checks.'a b' = { kind = 'attested' }",
        "checks.a = { kind = 'guessed' }",
        "checks.a = { kind = 'recorded' }",
        "checks.a = { kind = 'recorded', run = 'make test' }",
        "checks.a = { kind = 'recorded', run = [] }",
        "checks.a = { kind = 'attested', max_aeg = '7d' }",
        "checks.a = { kind = 'attested', path = 'of another kind' }",
        "checks.a = { kind = 'attested', required = 'always' }",
        "checks.a = { kind = 'attested', required = true }",
        "checks.a = { kind = 'http', url = 'app.example' }",
        "checks.a = { kind = 'http', url = 'https://app.example', status = 42 }",
        "checks.a = { kind = 'http', url = 'https://app.example', json = { a = 1 } }",
        "checks.hook = { path = '../other' }",
        "checks.budget = { kind = 'attested' }",
        "checks.budget = { enable = false }",
    ] {
        let run = read(broken);
        assert_ne!(run.status, 0, "{broken}\n{run}");
        schema.refuses(&from_toml(broken));
    }
}

#[test]
fn the_schema_and_the_reader_agree_on_task_files() {
    let repo = Repo::local();
    let schema = Schema::of(&repo, "task");
    let is_read = |task: &str| {
        repo.write("../task.toml", task);
        repo.closeout("resume ../task.toml").status < 2
    };
    for valid in [
        "goal = 'g'",
        "goal = 'g'\nplan = 'p'\ndone = [{ result = 'r', evidence = 'budget', date = 2020-01-05 }]",
    ] {
        assert!(is_read(valid), "{valid}");
        schema.accepts(&from_toml(valid));
    }
    for broken in [
        "plan = []",
        "goal = 5",
        "goal = 'g'\nplans = []",
        "goal = 'g'\ndone = [{ evidence = [] }]",
        "goal = 'g'\ndone = [{ result = 'r', proof = 'budget' }]",
    ] {
        assert!(!is_read(broken), "{broken}");
        schema.refuses(&from_toml(broken));
    }
}

#[test]
fn the_schema_and_the_reader_agree_on_provider_replies() {
    let repo = Repo::topic_with_policy("[checks.p]\nkind = 'provider'\nrun = ['cat', '../reply']");
    let schema = Schema::of(&repo, "provider");
    let read = |reply: &Value| {
        repo.write("../reply", reply.to_string());
        repo.gate("--check p --trust-commands")
    };
    // The example provider's three answers: it cannot look, it sees a drift, and all is well.
    repo.write("../old", "0");
    repo.write("../new", "abc");
    for revision in ["../absent", "../old", "../new"] {
        let example = repo.command("sh").args([templates().join("provider.sh")]);
        let run = example.args(revision).stdin(r#"{"commit": "abc"}"#).run();
        read(run.receipt()).lacks("provider_invalid_output");
        schema.accepts(run.receipt());
    }
    let v1 = "closeout.provider.v1";
    for broken in [
        json!({"outcome": "pass"}),
        json!({"schema": "closeout.provider.v2", "outcome": "pass"}),
        json!({"schema": v1, "outcome": "fine"}),
        json!({"schema": v1, "outcome": "fail", "findings": [{"code": "a"}]}),
        json!({"schema": v1, "outcome": "fail", "findings": "none"}),
    ] {
        read(&broken).has("provider_invalid_output");
        schema.refuses(&broken);
    }
}

const EVENTFUL: &str = r#"
[[exception]]
code = "file_too_large"
paths = ["demo.mp4"]
owner = "docs"
reason = "Shown in the README"
exit_condition = "The video moves"
expires = 2999-01-01
[checks]
unit = { kind = "recorded", layer = "test", run = ["true"], required = ["push", "merge"] }
seen = { kind = "attested", layer = "user", required = "release" }
probe = { kind = "command", layer = "install", run = ["false"], required = "merge" }
"#;

#[test]
fn real_receipts_are_valid() {
    let repo = Repo::topic_with_policy(EVENTFUL);
    Schema::of(&repo, "policy").accepts(&from_toml(EVENTFUL));
    let schema = Schema::of(&repo, "receipt");
    repo.write("demo.mp4", big());
    repo.commit_file("other.mp4", big());
    repo.closeout("record unit").exits(0);

    let full = repo.gate("--trust-commands");
    full.has("file_too_large").has("evidence_failed");
    assert_eq!(full.list("excepted").len(), 1, "{full}");
    assert_eq!(full.check("unit")["outcome"], "pass", "{full}");
    let (stages, partial) = (repo.at_each_stage(), repo.doctor("--check seen"));
    repo.write_policy("nonsense = 1");
    let invalid = repo.gate("");
    invalid.has("policy_invalid");
    for run in [
        &full,
        &stages.push,
        &stages.merge,
        &stages.release,
        &partial,
        &invalid,
    ] {
        schema.accepts(run.receipt());
    }

    for (pointer, wrong) in [
        ("/status", json!("fine")),
        ("/findings/0/code", json!(5)),
        ("/checks/0/outcome", Value::Null),
        ("/layers", json!({"vibes": "pass"})),
    ] {
        let mut receipt = full.receipt().clone();
        *receipt.pointer_mut(pointer).unwrap() = wrong;
        schema.refuses(&receipt);
    }
}
