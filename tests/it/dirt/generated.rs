//! Seeded worktrees under seeded settings, compared with `git status`.
//!
//! A seed copies one of a few prepared repositories, so that it starts few processes.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use walkdir::WalkDir;

use super::agrees_with_git;
use crate::support::{Repo, seeds};

const FILES: [(&str, &[u8]); 14] = [
    (".gitignore", b"*.log\n"),
    (
        ".gitattributes",
        b"*.auto text=auto\n*.crlf eol=crlf\n*.id ident\n*.rot filter=rot\n\
          *.wide working-tree-encoding=UTF-16LE\n",
    ),
    ("plain", b"one\ntwo\n"),
    ("empty", b""),
    ("in/dos", b"one\r\ntwo\r\n"),
    ("in/a.auto", b"one\r\ntwo\r\n"),
    ("in/b.crlf", b"one\r\ntwo\r\n"),
    ("in/c.id", b"$Id: one $\n"),
    ("in/d.rot", b"one\r\n"),
    ("in/e.wide", b"o\0n\0e\0\n\0"),
    ("out/.gitignore", b"*.tmp\n"),
    ("out/a", b"one\n"),
    ("out/deep/b.auto", b"one\n"),
    ("sub/a", b"one\n"),
];

const NEW_FILES: [&str; 12] = [
    "new",
    "new.log",
    "new.bak",
    "in/new",
    "fresh/deep/new",
    "logs/only.log",
    "out/new",
    "out/new.tmp",
    "out/deep/new",
    "out/fresh/new",
    "sub/new",
    "sub/new.bak",
];

const LAYOUTS: [&str; 6] = [
    "true",
    "git sparse-checkout set --no-sparse-index in",
    "git sparse-checkout set --sparse-index in",
    "git sparse-checkout set --no-cone '/*' '!/out/' '!/plain' '!/.gitattributes'",
    "git update-index --split-index",
    "git update-index --index-version 4 --untracked-cache",
];

const SETTINGS: [(&str, &str, &[&str]); 14] = [
    ("core", "autocrlf", &["true", "input"]),
    ("core", "eol", &["crlf", "lf"]),
    ("core", "safecrlf", &["true", "warn"]),
    ("core", "fileMode", &["false"]),
    ("core", "symlinks", &["false"]),
    ("core", "ignoreCase", &["true"]),
    (
        "core",
        "excludesFile",
        &["", "../home/rules", "~/rules", "missing"],
    ),
    ("core", "attributesFile", &["", "../home/attributes"]),
    // With these, a copy's files do not all look touched.
    ("core", "checkStat", &["minimal\ntrustCtime = false"]),
    (
        "diff",
        "ignoreSubmodules",
        &["all", "dirty", "untracked", "none"],
    ),
    (
        "submodule \"module\"",
        "ignore",
        &["all", "dirty", "untracked", "none"],
    ),
    ("status", "showUntrackedFiles", &["no", "all"]),
    ("sparse", "expectFilesOutsideOfPatterns", &["true"]),
    ("filter \"rot\"", "clean", &["", "cat"]),
];

const COMMANDS: [&str; 7] = [
    "add --sparse --force",
    "add --sparse --force --intent-to-add",
    "rm --sparse --cached --force -r",
    "update-index --assume-unchanged",
    "update-index --skip-worktree",
    "update-index --chmod=+x",
    "update-index --force-remove",
];

fn prepare(repo: &Repo, layout: usize, is_packed: bool) {
    for (path, content) in FILES {
        repo.write(path, content);
    }
    repo.write(
        ".gitmodules",
        "[submodule \"module\"]\npath = sub\nurl = ../sub\n",
    );
    repo.write("in/run", "true\n");
    let pack = if is_packed {
        "git repack -adq; git -C sub repack -adq"
    } else {
        ""
    };
    repo.shell(&format!(
        "set -e; git init -q --template=; git init -q --template= sub
         git -C sub add a; git -C sub commit -qm One
         git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
         chmod +x in/run; ln -s plain link; git add --all; git commit -qm One
         {}; {pack}",
        LAYOUTS[layout]
    ))
    .exits(0);
}

fn copy(from: &Repo, to: &Repo) {
    for entry in WalkDir::new(from.root()) {
        let entry = entry.unwrap();
        let name = entry.path().strip_prefix(from.root()).unwrap();
        let (source, target) = (entry.path(), to.path(name));
        if entry.file_type().is_dir() {
            fs::create_dir(target).unwrap();
        } else if entry.file_type().is_symlink() {
            symlink(fs::read_link(source).unwrap(), target).unwrap();
        } else if name.iter().any(|part| part == "objects") {
            fs::hard_link(source, target).unwrap();
        } else {
            fs::copy(source, &target).unwrap();
            let time = entry.metadata().unwrap().modified().unwrap();
            File::open(target).unwrap().set_modified(time).unwrap();
        }
    }
}

fn remove(repo: &Repo, path: &str) {
    let _ = fs::remove_file(repo.path(path)).or_else(|_| fs::remove_dir_all(repo.path(path)));
}

/// Writes a file in place of whatever is in its way.
fn put(repo: &Repo, path: &str, content: &[u8]) {
    for (end, _) in path.match_indices('/') {
        let _ = fs::remove_file(repo.path(&path[..end]));
    }
    remove(repo, path);
    repo.write(path, content);
}

/// Makes one change, and says which.
fn change(repo: &Repo, rng: &mut Rng) -> String {
    let (path, content) = FILES[rng.usize(..FILES.len())];
    let new = NEW_FILES[rng.usize(..NEW_FILES.len())];
    let other = ["link", "in/run", "sub", "out", "in", "out/deep"][rng.usize(..6)];
    let any = [path, path, new, other][rng.usize(..4)];
    let text = String::from_utf8_lossy(content);
    let kind = rng.usize(..16);
    match kind {
        0 | 1 => put(repo, path, content),
        2 => put(repo, path, text.replace('e', "a").as_bytes()),
        3 => put(repo, path, text.replace("\r\n", "\n").as_bytes()),
        4 => put(repo, path, text.replace("one\r\n", "one\n\n").as_bytes()),
        5 | 6 => put(repo, new, b"new\n"),
        7 => remove(repo, any),
        8 => put(repo, any, b"plain"),
        9 => {
            let mode = Permissions::from_mode(if any == "in/run" { 0o644 } else { 0o755 });
            let _ = fs::set_permissions(repo.path(any), mode);
        }
        // git refuses a link in a submodule's place, and reads a folder as empty attributes.
        10 if ["sub", ".gitattributes"].contains(&any) => {}
        10 => {
            remove(repo, any);
            let _ = if rng.bool() {
                symlink("plain", repo.path(any))
            } else {
                fs::create_dir(repo.path(any))
            };
        }
        11 => drop(repo.try_git("--git-dir sub/.git commit --allow-empty -m Two")),
        12 => {
            let rule = ["all", "dirty", "untracked"][rng.usize(..3)];
            let text =
                format!("[submodule \"module\"]\npath = sub\nurl = ../sub\nignore = {rule}\n");
            repo.write(".gitmodules", text);
        }
        _ => {
            let command = format!("{} {any}", COMMANDS[rng.usize(..COMMANDS.len())]);
            repo.try_git(command.as_str());
            return command;
        }
    }
    format!("change {kind} of {path}, {new} or {any}")
}

#[test]
fn dirt_is_what_git_status_lists() {
    let repo = Repo::plain_folder();
    let home = repo.sibling("home");
    home.write(".config/git/ignore", "*.bak\n");
    home.write(".config/git/attributes", "dos text\n");
    home.write("rules", "new\n");
    home.write("attributes", "plain eol=crlf\n");
    let mut prepared = HashMap::new();
    let (mut disagreeing, mut dirty) = (Vec::new(), 0);
    for seed in seeds(24) {
        let rng = &mut Rng::with_seed(seed);
        let (layout, is_packed) = ((seed / 2) as usize % LAYOUTS.len(), seed % 2 == 1);
        let original = prepared.entry((layout, is_packed)).or_insert_with(|| {
            let original = repo.sibling(&format!("original-{layout}-{is_packed}"));
            prepare(&original, layout, is_packed);
            original
        });
        fs::remove_dir_all(repo.root()).unwrap();
        copy(original, &repo);
        let mut settings = String::new();
        for (section, key, values) in SETTINGS {
            if rng.usize(..4) == 0 {
                settings += &format!(
                    "[{section}]\n{key} = {}\n",
                    values[rng.usize(..values.len())]
                );
            }
        }
        // With all three, git itself lists a tracked folder as untracked.
        if LAYOUTS[layout].contains("--sparse-index") && settings.contains("expectFiles") {
            settings = settings.replace("ignoreCase = true", "");
        }
        repo.write(".git/config", repo.read(".git/config") + &settings);
        let changes: Vec<_> = (0..rng.usize(..6)).map(|_| change(&repo, rng)).collect();
        let context = format!(
            "seed {seed}: {}, {settings:?}, {changes:?}",
            LAYOUTS[layout]
        );
        match catch_unwind(AssertUnwindSafe(|| agrees_with_git(&repo, &context))) {
            Ok(run) => dirty += usize::from(run.codes().contains(&"dirty_worktree")),
            Err(_) => disagreeing.push(seed),
        }
    }
    assert!(
        disagreeing.is_empty(),
        "{disagreeing:?} disagree; {dirty} others were dirty"
    );
}
