//! A worktree has the digest of the commit that git makes from it.

use super::*;
use crate::support::skip;

fn digest(repo: &Repo, flags: &str) -> String {
    let run = repo.gate(format!("--check unit {flags}"));
    run.check("unit")["facts"]["content"]
        .as_str()
        .unwrap_or_else(|| panic!("{run}"))
        .to_owned()
}

#[track_caller]
fn shell(repo: &Repo, script: &str) {
    repo.command("sh").args(["-ec", script]).run().exits(0);
}

/// With default inputs, git's own tree id is the expected value.
#[track_caller]
fn agrees_with_git_after(repo: &Repo, script: &str) {
    shell(repo, script);
    let before = repo.snapshot();
    let ours = digest(repo, "");
    before.assert_unchanged();
    repo.commit("Next");
    assert_eq!(
        [ours, digest(repo, "")],
        [0; 2].map(|_| repo.id("HEAD^{tree}")),
        "after: {script}"
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs links and file modes")]
fn files_of_every_kind_and_state() {
    let repo = project("true", "");
    for script in [
        "mkdir -p a/b empty; echo 1 >a/b/c; echo 2 >a.b; echo 3 >a0; : >nil; echo 4 >\"$(printf 'x\\377')\"",
        "chmod +x a0; ln -s nowhere link; rm a.b; echo x >run; chmod +x run",
        "echo staged >a0; git add a0; echo later >a0; echo new >n; git add -N n; git rm -q --cached nil",
        "echo '*.log' >.gitignore; echo x >no.log; echo x >forced.log; git add -f forced.log",
        "rm a0; mkdir a0; echo x >a0/x; rm -r docs; echo x >docs; rm link; echo x >link",
        "mv a moved; ln -s moved a",
        "git config core.fileMode false; chmod -x run; chmod +x n; echo x >m; chmod +x m",
        "git config core.symlinks false; rm a; printf elsewhere >a",
        "git switch -qc side; echo a >n; git commit -qam a; git switch -q topic; echo b >n; git commit -qam b; ! git merge side",
    ] {
        agrees_with_git_after(&repo, script);
    }
}

#[test]
fn line_endings_and_encodings() {
    let repo = project("true", "");
    for script in [
        r"printf 'a\r\n' >kept",
        r"git config core.autocrlf true; printf 'b\r\n' >kept; printf 'a\r\nb\n' >new; printf '\0\r\n' >binary",
        r"printf '*.bat eol=crlf\n*.id ident\n*.w working-tree-encoding=UTF-16LE\n' >.gitattributes
          printf 'a\r\n' >a.bat; printf '$Id: x $\n' >a.id; printf 'a\0' >a.w",
    ] {
        agrees_with_git_after(&repo, script);
    }
}

#[test]
fn sparse_checkouts() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let repo = project("true", "");
        repo.commit_file("docs/deep/page.md", "page\n");
        agrees_with_git_after(
            &repo,
            &format!("git sparse-checkout set {index} src; test ! -e docs; echo 2 >src/lib.rs"),
        );
    }
}

#[test]
fn sha256_repositories() {
    let repo = Repo::plain_folder();
    repo.git("init --template= --object-format=sha256");
    repo.commit_policy(&unit("true", ""));
    agrees_with_git_after(&repo, "mkdir src; echo 1 >src/a");
    repo.write_policy(&unit("true", "inputs = ['src/']"));
    repo.write("src/a", "2");
    repo.closeout("record unit").exits(0);
    repo.commit("Next");
    has_outcome(&repo, "--target HEAD", "pass");
}

#[test]
fn lfs_files_count_as_their_pointers() {
    let repo = project("true", "");
    if repo.try_git("lfs version").status != 0 {
        return skip("git-lfs is not installed");
    }
    for script in [
        "git lfs install --local --skip-repo; git lfs track '*.bin'; echo 1 >a.bin; : >empty.bin",
        "echo 2 >a.bin; git show HEAD:a.bin >pointer.bin",
        "touch a.bin",
    ] {
        agrees_with_git_after(&repo, script);
    }
}

#[test]
fn no_filter_runs() {
    let repo = project("true", "");
    repo.git(["config", "filter.up.clean", "touch ../ran; tr a-z A-Z"]);
    repo.write(".gitattributes", "*.up filter=up\n");
    repo.write("a.up", "text\n");
    repo.closeout("record unit")
        .exits(0)
        .says("(a submodule): a.up");
    assert!(!repo.path("../ran").exists());
    agrees_with_git_after(&repo, "git add a.up");
}

#[test]
fn submodules_count_by_commit_unless_they_hold_changes() {
    let repo = project("true", "");
    for script in [
        "git submodule -q add ../origin.git lib; git clone -q ../origin.git nested",
        "cd lib; echo 2 >README.md; git commit -qam Two; touch untracked",
        "rm -rf nested; mkdir nested",
    ] {
        agrees_with_git_after(&repo, script);
    }
    repo.commit_policy(&unit("true", "inputs = ['lib/README.md']"));
    repo.closeout("record unit").exits(0);
    has_outcome(&repo, "--target HEAD", "pass");
    repo.write("lib/README.md", "uncommitted\n");
    has_outcome(&repo, "", "unknown");
}

#[test]
fn a_change_that_git_is_told_to_overlook_is_not_credited_to_the_commit() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let repo = project("true", "");
        repo.git(["update-index", flag, "src/lib.rs"]);
        repo.write("src/lib.rs", "two\n");
        repo.closeout("record unit").exits(0);
        has_outcome(&repo, "--target HEAD", "unknown");
    }
}

/// git says which files the patterns name. A record must count exactly while those are the same.
#[test]
fn random_edits_void_a_record_exactly_when_they_touch_an_input() {
    const PATHS: [&str; 8] = [
        "a.rs",
        "src/a.rs",
        "src/gen/b.c",
        "src.rs",
        "app/src/c.c",
        "app/x/lib/d.rs",
        "app/x/e.c",
        "docs/f.md",
    ];
    let pattern_lists: [&[&str]; 4] = [
        &["src/"],
        &["*.rs", "!src.rs"],
        &["app/*/lib", "/src/**/*.c"],
        &["/*", "!/docs/", "!/app"],
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for patterns in pattern_lists {
        let repo = project(
            "true",
            &format!("inputs = {:?}", [patterns, &["/README.md"]].concat()),
        );
        let mut edit = |count| {
            for _ in 0..count {
                let path = PATHS[random.usize(..PATHS.len())];
                match random.u8(..3) {
                    0 => drop(std::fs::remove_file(repo.path(path))),
                    version => repo.write(path, [version]),
                }
            }
        };
        let excludes: Vec<_> = patterns
            .iter()
            .map(|pattern| format!("--exclude={pattern}"))
            .collect();
        let inputs = || {
            repo.git(format!(
                "ls-files --stage --cached --ignored {}",
                excludes.join(" ")
            ))
        };
        let mut recorded = Vec::new();
        for round in 0..8 {
            edit(if round == 0 { 12 } else { 1 });
            let of_worktree = digest(&repo, "");
            let is_recording = round % 4 == 1;
            if is_recording {
                repo.closeout("record unit").exits(0);
            }
            repo.commit("Edit");
            recorded.extend(is_recording.then(inputs));
            let outcome = if recorded.contains(&inputs()) {
                "pass"
            } else {
                "unknown"
            };
            let run = has_outcome(&repo, "--target HEAD", outcome);
            assert_eq!(
                run.check("unit")["facts"]["content"],
                of_worktree,
                "{patterns:?}"
            );
        }
    }
}

#[test]
fn another_worktree_below_the_top_is_no_input_but_another_repository_is() {
    let repo = project("true", "");
    repo.git("worktree add --quiet .agent/worktrees/one");
    assert_eq!(digest(&repo, ""), repo.id("HEAD^{tree}"));
    repo.git("clone --quiet . vendor");
    assert_ne!(digest(&repo, ""), repo.id("HEAD^{tree}"));
}
