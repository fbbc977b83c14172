//! Adds each kind of mistake to real commits, and checks that the hook reports it.

use base64::Engine;

use crate::Result;
use crate::scratch::{Commit, Scratch};

const FILE: &str = "100644";
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// A mode, a path and the content; for a submodule, its commit.
type Entry = (&'static str, &'static str, String);

/// The finding's code, and the entries. The finding must be at or above the first one's path.
fn mistakes(unpushed: &str) -> Vec<(&'static str, Vec<Entry>)> {
    let file = |path, content: &str| (FILE, path, content.to_owned());
    let random =
        |length| String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(length));
    let key = Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(480));
    let key = base64::engine::general_purpose::STANDARD.encode(key);
    let edge = |word| format!("-----{word} RSA PRIVATE KEY-----");
    let key = format!("key: |\n  {}\n  {key}\n  {}\n", edge("BEGIN"), edge("END"));
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        "ab".repeat(32)
    );
    let [open, middle, close] = ["<", "=", ">"].map(|sign| sign.repeat(7));
    let module = "[submodule \"planted\"]\npath = planted/lib\nurl = ../lib.git\n";
    let link = (SUBMODULE, "planted/lib", unpushed.to_owned());
    let policy = "version = 1\n[budget]\nforbid_in_history = ['*.dump']\n";
    vec![
        (
            "secret_exposed",
            vec![file(
                "planted/ci.py",
                &format!("TOKEN = \"ghp_{}\"\n", random(36)),
            )],
        ),
        ("secret_exposed", vec![file("planted/values.yml", &key)]),
        (
            "visibility_unknown",
            vec![file(
                "planted/.env",
                &format!("DB_PASSWORD={}\n", random(24)),
            )],
        ),
        (
            "generated_folder",
            vec![file("planted/node_modules/a/package.json", &random(9))],
        ),
        (
            "generated_folder",
            vec![
                file("planted/env/pyvenv.cfg", &random(9)),
                file("planted/env/bin/activate", ""),
            ],
        ),
        (
            "generated_folder",
            vec![file("planted/__pycache__/a.pyc", &random(9))],
        ),
        (
            "ignored_file_committed",
            vec![
                file("planted/dev.db", &random(9)),
                file("planted/.gitignore", "*.db"),
            ],
        ),
        (
            "ignored_file_committed",
            vec![file("planted/.DS_Store", &random(9))],
        ),
        (
            "forbidden_path",
            vec![
                file("planted/db.dump", "rows"),
                file(".closeout.toml", policy),
            ],
        ),
        (
            "file_too_large",
            vec![file("planted/video", &"\0".repeat(6 << 20))],
        ),
        ("submodule_undeclared", vec![link.clone()]),
        (
            "submodule_unpushed",
            vec![link, file(".gitmodules", module)],
        ),
        (
            "unicode_collision",
            vec![file("planted/e\u{301}", "a"), file("planted/\u{e9}", "b")],
        ),
        (
            "case_collision",
            vec![file("planted/A", "a"), file("planted/a", "b")],
        ),
        ("unportable_name", vec![file("planted/aux.ts", "a")]),
        (
            "link_leaves_tree",
            vec![(LINK, "planted/link", "/opt/shared".to_owned())],
        ),
        ("lfs_pointer_stray", vec![file("planted/art", &pointer)]),
        (
            "conflict_markers",
            vec![file(
                "planted/a.c",
                &format!("{open} a\n1\n{middle}\n2\n{close} b\n"),
            )],
        ),
    ]
}

/// Returns how many mistakes went unreported. The commits are spread evenly over the history.
pub fn plant(scratch: &Scratch, commits: &[Commit], samples: usize) -> Result<usize> {
    let unpushed = unpushed_commit(scratch)?;
    let (mut planted, mut missed) = (0, 0);
    for commit in commits
        .iter()
        .step_by(commits.len().div_ceil(samples.max(1)).max(1))
    {
        for (code, entries) in mistakes(&unpushed) {
            let (amended, path) = (amend(scratch, commit, &entries)?, entries[0].1);
            let findings = scratch.push(&amended, commit.parent.as_deref())?;
            let mut alike = findings.iter().filter(|finding| finding.code == code);
            planted += 1;
            if !alike.any(|one| one.path.as_ref().is_some_and(|at| path.starts_with(at))) {
                missed += 1;
                println!("{}\t{}\tmissed\t{code}\t{path}", scratch.name, commit.id);
            }
        }
    }
    println!("{}: {planted} planted, {missed} missed", scratch.name);
    Ok(missed)
}

fn unpushed_commit(scratch: &Scratch) -> Result<String> {
    let folder = ".git/modules/planted";
    scratch.git(&["init", "--quiet", "--bare", folder], b"")?;
    let tree = scratch.git(&["--git-dir", folder, "mktree"], b"")?;
    scratch.git(&["--git-dir", folder, "commit-tree", &tree], b"Work")
}

fn amend(scratch: &Scratch, commit: &Commit, entries: &[Entry]) -> Result<String> {
    let mut lines = String::new();
    for (mode, path, content) in entries {
        let id = match *mode {
            SUBMODULE => content.clone(),
            _ => scratch.git(&["hash-object", "-w", "--stdin"], content.as_bytes())?,
        };
        lines += &format!("{mode} {id}\t{path}\n");
    }
    scratch.git(&["read-tree", &commit.id], b"")?;
    scratch.git(&["update-index", "--index-info"], lines.as_bytes())?;
    let tree = scratch.git(&["write-tree"], b"")?;
    let mut arguments = vec!["commit-tree", &tree];
    arguments.extend(commit.parent.iter().flat_map(|parent| ["-p", parent]));
    scratch.git(&arguments, b"Work")
}
