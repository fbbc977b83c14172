//! Broken repositories and malformed input: each has its own message, and none passes.

use std::fs;

use crate::support::{PRE_PUSH, Repo, Run};

/// Health blocks with this code, whose finding holds `word` and a next step.
#[track_caller]
fn assert_refused(run: &Run, code: &str, word: &str) {
    run.exits(3).has_verdicts("block", "block").has(code);
    let finding = run.findings(code)[0];
    assert!(
        finding.to_string().contains(word),
        "expected {word:?}\n{run}"
    );
    assert_ne!(finding["next"], "");
}

fn remove_object(repo: &Repo, id: &str) -> String {
    let path = format!(".git/objects/{}/{}", &id[..2], &id[2..]);
    fs::remove_file(repo.path(&path)).unwrap();
    path
}

#[test]
fn no_repository() {
    let folder = Repo::plain_folder();
    assert_refused(
        &folder.gate(""),
        "repository_unreadable",
        "no Git repository",
    );
    folder.closeout("").exits(3).says("repository_unreadable");
    for command in ["init", "install", "uninstall"] {
        let run = folder.closeout(command);
        assert_ne!(run.says("no Git repository").status, 0);
    }
    assert_eq!(fs::read_dir(folder.root()).unwrap().count(), 0);
}

#[test]
fn a_folder_that_does_not_exist_is_not_replaced_by_the_current_one() {
    let run = Repo::local().gate("-C absent");
    assert!(matches!(run.says("absent").status, 2 | 3), "{run}");
}

#[test]
fn an_empty_repository() {
    let repo = Repo::empty();
    for stage in ["push", "merge", "release"] {
        assert_refused(
            &repo.gate(["--stage", stage]),
            "target_not_found",
            "no commit",
        );
    }
}

#[cfg(unix)]
#[test]
fn dubious_ownership() {
    use std::os::unix::fs::chown;

    use crate::support::skip;

    const ANOTHER_USER: u32 = 54321;
    let repo = Repo::local();
    for folder in [".", ".git"] {
        if chown(repo.path(folder), Some(ANOTHER_USER), None).is_err() {
            return skip("only root can give a repository to another user");
        }
    }
    assert_refused(&repo.gate(""), "repository_unreadable", "safe.directory");

    let home = repo.sibling("home");
    home.git(["config", "--global", "safe.directory", repo.location()]);
    repo.gate("").is_clean();
}

#[test]
fn a_corrupt_object() {
    for revision in ["HEAD", "HEAD~", "HEAD~^{tree}", "HEAD:a.txt"] {
        let repo = Repo::topic();
        repo.commit_file("a.txt", "a");
        let tip = repo.commit_file("b.txt", "b");
        let id = repo.id(revision);
        repo.write(remove_object(&repo, &id), "not zlib");

        let line = format!("topic {tip} refs/heads/topic {}\n", "0".repeat(40));
        for run in [repo.gate(""), repo.pre_push(line)] {
            assert_refused(&run, "repository_unreadable", &id[..7]);
        }
    }
}

#[test]
fn a_missing_object() {
    let repo = Repo::topic();
    repo.commit_file("a.txt", "a");
    let id = repo.id("HEAD:a.txt");
    remove_object(&repo, &id);
    assert_refused(&repo.gate(""), "repository_unreadable", &id[..7]);
}

#[test]
fn a_corrupt_index_stops_only_what_needs_it() {
    let repo = Repo::topic_with_policy("[budget]\nforbid = ['*.log']");
    repo.commit_file("a.log", "a");
    for garbage in ["short".to_owned(), "not an index ".repeat(20)] {
        repo.write(".git/index", garbage);
        let run = repo.gate("");
        assert_refused(run.has("forbidden_path"), "repository_unreadable", "index");
    }
}

#[test]
fn a_bad_revision() {
    let repo = Repo::topic();
    for revision in [
        "absent",
        "HEAD~9",
        "HEAD:README.md",
        "main..topic",
        &"1".repeat(40),
    ] {
        for flag in ["--target", "--base"] {
            assert_refused(&repo.gate([flag, revision]), "target_not_found", revision);
        }
    }
}

#[test]
fn malformed_hook_input() {
    let repo = Repo::topic();
    let (tip, zero) = (repo.commit_file("a.txt", "a"), "0".repeat(40));
    let good = format!("refs/heads/topic {tip} refs/heads/topic {zero}\n");
    repo.pre_push(&good).is_clean();
    for input in [
        "nonsense\n".to_owned(),
        format!("refs/heads/topic {tip} refs/heads/topic\n"),
        good.replace(&tip, &tip[..12]),
        good.replace(&zero, &"z".repeat(40)),
        format!("{good}a good line does not excuse a bad one\n"),
    ] {
        let run = repo.pre_push(input);
        assert!(run.exits(2).stderr.contains("line"), "{run}");
    }
    repo.pre_push(b"\xff\xfe\0\n").exits(2);
}

#[test]
fn a_pushed_object_that_does_not_exist() {
    let line = format!("x {} refs/heads/x {}\n", "1".repeat(40), "0".repeat(40));
    Repo::topic()
        .pre_push(line)
        .exits(3)
        .has_verdicts("block", "block");
}

#[test]
fn the_hook_without_the_arguments_of_git() {
    let run = Repo::topic().command(PRE_PUSH).run();
    assert_ne!(run.exits(2).stderr, "");
}
