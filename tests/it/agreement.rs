//! The same content gets the same findings from every way of running the gate.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use crate::actions::job::{Depth, Job};
use crate::secrets::{private_key, token};
use crate::support::{CLOSEOUT, KIB, Repo, filler, seeds};

const POLICY: &str = "[repository]\nvisibility = 'public'\n\
    [budget]\nmax_file_size = '1 KiB'\nforbid = ['*.log']\nforbid_in_history = ['*.dump']\n\
    [[exception]]\ncode = 'secret_exposed'\npaths = ['fixtures/']\nowner = 'a'\nreason = 'b'\nexit_condition = 'c'";
const CONFLICT: &str = concat!("<<<<", "<<< ours\na\n===", "====\nb\n>>>>", ">>> theirs\n");
const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:";

/// A code, a path and an effect on convergence for each finding about a file.
type Verdicts = BTreeSet<(String, String, String)>;

fn verdicts(receipt: &Value) -> Verdicts {
    let findings = receipt["findings"].as_array().unwrap().iter();
    // Only a gate that goes by the change's own policy reports a new allowance as a loosening.
    let about_files =
        findings.filter(|one| one["path"].is_string() && one["code"] != "policy_weakened");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    about_files
        .map(|one| {
            (
                text(&one["code"]),
                text(&one["path"]),
                text(&one["convergence"]),
            )
        })
        .collect()
}

/// Writes one file, which may or may not break a rule, and returns its path.
fn write_something(repo: &Repo, dice: &mut Rng, number: usize) -> String {
    let line_end = *dice.choice(&["\n", "\r\n"]).unwrap();
    let lines = |text: &str| text.replace('\n', line_end).into_bytes();
    let code = format!("import os\nT = '{}'", token());
    let (name, content) = match dice.usize(..15) {
        0 => ("a.py", lines(&code)),
        1 => ("a.py", lines(&format!("{code} # closeout:allow\n"))),
        2 => (
            "a.ps1",
            Vec::from_iter(
                format!("\u{feff}{code}")
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes),
            ),
        ),
        3 => (".env", lines(&format!("A=1\nAPI_TOKEN={}\n", token()))),
        4 => ("id_rsa", lines(&private_key())),
        5 => ("a.bin", filler(&token()[6..], 2 * KIB)),
        6 => ("a.txt", lines(&format!("{number}\n{CONFLICT}"))),
        7 => ("a.md", lines(&format!("{number}\n```\n{CONFLICT}```\n"))),
        8 => ("a.log", lines(&format!("log {number}\n"))),
        9 => ("a.dump", lines(&format!("dump {number}\n"))),
        10 => (
            "node_modules/.package-lock.json",
            lines(&format!("{number}")),
        ),
        11 => (".DS_Store", lines(&format!("litter {number}"))),
        12 => ("aux.txt", lines(&format!("name {number}"))),
        13 => (
            "a.psd",
            format!("{POINTER}{number:064}\nsize 9\n").into_bytes(),
        ),
        _ => ("fine.txt", lines(&format!("fine {number}\n"))),
    };
    let path = format!(
        "{}{number}/{name}",
        dice.choice(&["", "src/", "fixtures/"]).unwrap()
    );
    repo.write(&path, content);
    path
}

/// The receipt of the server's hook for a real push, which is then refused so that it can be repeated.
fn from_the_server(repo: &Repo) -> Value {
    let hook = format!(
        "#!/bin/sh\n'{CLOSEOUT}' hook pre-receive --format json >../receipt.json\nexit 1\n"
    );
    repo.origin().write_script("hooks/pre-receive", hook);
    repo.try_git("push origin topic").exits(1);
    std::fs::remove_file(repo.origin().path("hooks/pre-receive")).unwrap();
    serde_json::from_str(&repo.read("../receipt.json")).unwrap()
}

fn check(seed: u64) {
    let (repo, mut dice) = (Repo::topic_with_policy(POLICY), Rng::with_seed(seed));
    let paths = Vec::from_iter((0..dice.usize(1..6)).map(|n| write_something(&repo, &mut dice, n)));
    repo.git("add --all");
    let staged = verdicts(repo.closeout("hook pre-commit --format json").receipt());
    repo.commit("Add files");
    assert_eq!(verdicts(repo.dry_push("origin topic").receipt()), staged);

    // The pre-commit hook sees one commit at a time, so it has no say about a range.
    let mut has_moved = false;
    for (number, path) in paths.iter().enumerate() {
        match dice.usize(..5) {
            0 => drop(repo.commit_removal(path)),
            1 => drop(repo.commit_file(path, "fixed\n")),
            2 => {
                repo.git([
                    "mv",
                    path.split('/').next().unwrap(),
                    &format!("moved{number}"),
                ]);
                repo.commit("Move it");
                has_moved = true;
                break;
            }
            _ => {}
        }
    }
    let pushed = verdicts(repo.dry_push("origin topic").receipt());
    assert_eq!(verdicts(repo.gate("").receipt()), pushed, "gate");
    assert_eq!(verdicts(&from_the_server(&repo)), pushed, "server");
    let audited = verdicts(repo.closeout("audit --format json").receipt());
    if has_moved {
        // An audit reports a file that was moved once, and a push at each of its paths.
        let kinds = |all: &Verdicts| {
            BTreeSet::from_iter(all.iter().map(|one| (one.0.clone(), one.2.clone())))
        };
        assert!(audited.is_subset(&pushed), "{audited:?}\n{pushed:?}");
        assert_eq!(kinds(&audited), kinds(&pushed), "audit");
    } else {
        assert_eq!(audited, pushed, "audit");
    }
    let job = Job::pull_request(&repo, Depth::Full);
    assert_eq!(verdicts(job.ci("").receipt()), pushed, "ci");
}

#[test]
fn the_hooks_the_gate_ci_the_server_and_an_audit_agree() {
    let failed = seeds(25).filter(|seed| std::panic::catch_unwind(|| check(*seed)).is_err());
    assert_eq!(Vec::from_iter(failed), [0; 0], "these seeds fail");
}
