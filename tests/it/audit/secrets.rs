//! Each secret gets its own commit, and is in the tree only if that very secret is.

use super::audit;
use crate::secrets::token;
use crate::support::{Repo, Run};

/// The commit of each finding about a secret, and whether the secret is in the tree.
fn origins(run: &Run) -> Vec<(&str, bool)> {
    let findings = run.list("findings").iter();
    let secrets = findings.filter(|finding| finding["evidence"]["issuer"].is_string());
    Vec::from_iter(secrets.map(|finding| {
        let is_in_tree = finding["evidence"]["in_tree"].as_bool();
        (finding["commit"].as_str().unwrap(), is_in_tree.unwrap())
    }))
}

fn random_text(seed: u64, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    String::from_iter((0..length).map(|_| random.alphanumeric()))
}

fn numbered_token(seed: u64) -> String {
    format!("{}{}", &token()[..6], random_text(seed, 20))
}

#[test]
fn a_token_that_was_replaced_under_a_long_name_is_only_in_history() {
    let repo = Repo::local();
    let name = "THE_TOKEN_THAT_THE_NIGHTLY_DEPLOYMENT_USES";
    let [old, new] = [1, 2]
        .map(|seed| repo.commit_file("a.py", format!("{name} = '{}'\n", numbered_token(seed))));
    assert_eq!(origins(&audit(&repo, "")), [(&*old, false), (&*new, true)]);
}

#[test]
fn two_tokens_on_one_line_are_told_apart() {
    let repo = Repo::local();
    let (first, second) = (numbered_token(1), numbered_token(2));
    let added = repo.commit_file("a.py", format!("both = ['{first}', '{second}']\n"));
    repo.commit_file("a.py", format!("one = ['{second}']\n"));
    let expected = [(&*added, false), (&*added, true)];
    assert_eq!(origins(&audit(&repo, "")), expected);
}

#[test]
fn a_key_that_was_replaced_in_place_names_both_commits() {
    let repo = Repo::local();
    let label = format!("OPENSSH PRIVATE {}", "KEY");
    // Real keys of one type begin alike.
    let start = random_text(0, 70);
    let [old, new] = [1, 2].map(|seed| {
        let lines = (0..4).map(|line| random_text(10 * seed + line, 64) + "\n");
        let body = String::from_iter(lines);
        let key = format!("-----BEGIN {label}-----\n{start}\n{body}-----END {label}-----\n");
        repo.commit_file("server.key", key)
    });
    assert_eq!(origins(&audit(&repo, "")), [(&*old, false), (&*new, true)]);
    repo.git("mv server.key moved.key");
    repo.commit("Move it");
    assert_eq!(origins(&audit(&repo, "")), [(&*old, false), (&*new, true)]);
}

#[test]
fn a_credential_file_is_in_the_tree_while_any_of_its_secrets_is() {
    let repo = Repo::local();
    let kept = numbered_token(9);
    let [first, second, third] = [1, 2, 3].map(|seed| {
        let content = format!("A_TOKEN={}\nB_TOKEN={kept}\n", numbered_token(seed));
        repo.commit_file(".env", content)
    });
    let expected = [(&*first, true), (&*second, false), (&*third, true)];
    assert_eq!(origins(&audit(&repo, "")), expected);
}
