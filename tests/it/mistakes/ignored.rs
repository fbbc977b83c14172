//! Files that were committed although they are ignored.

use super::{force, push};
use crate::support::{Repo, seeds};

const CODE: &str = "ignored_file_committed";

#[test]
fn an_ignored_file_and_litter_warn_until_they_are_untracked() {
    for (path, words) in [
        ("db/dev.sqlite", "`*.sqlite` (.gitignore:2)"),
        ("a/.DS_Store", "macOS"),
    ] {
        let repo = Repo::topic();
        repo.inherit(".gitignore", "tmp/\n*.sqlite\n");
        force(&repo, [path, "tmp/.gitkeep"]);
        let run = push(&repo);
        run.exits(0)
            .has_paths(CODE, &[path])
            .has_effect(CODE, "warn");
        assert!(
            run.finding(CODE)["message"]
                .as_str()
                .unwrap()
                .contains(words),
            "{run}"
        );
        repo.follow(&run, CODE);
        push(&repo).is_clean();
    }
}

#[test]
fn old_files_private_rules_and_corrected_rules_are_quiet() {
    let repo = Repo::topic();
    repo.inherit("old.log", "old");
    repo.write(".git/info/exclude", "*.txt\n");
    repo.write(".gitignore", "*.log\n*.lock\n");
    force(&repo, ["old.log", "a.txt", "a.lock"]);
    repo.commit_file(".gitignore", "*.log\n");
    push(&repo).is_clean();
}

#[test]
fn the_rules_are_read_as_git_reads_them() {
    let patterns = [
        "*.a", "!*.a", "/x", "x/", "!x/", "y/*", "!y/x", "**/y/f.b", "f.*", "!f.b", "*", "!*/",
        "x/**", "f.a ", "F.B",
    ];
    let folders = ["", "x/", "y/", "x/y/", "y/x/", "xx/"];
    for seed in seeds(12) {
        let (mut random, repo) = (fastrand::Rng::with_seed(seed), Repo::topic());
        for folder in &folders[..3] {
            let lines = random
                .choose_multiple(patterns, 3)
                .join(["\n", "\r\n"][random.usize(..2)]);
            repo.write(format!("{folder}.gitignore"), lines);
        }
        force(
            &repo,
            folders
                .iter()
                .flat_map(|folder| ["f.a", "f.b"].map(|name| format!("{folder}{name}"))),
        );
        let listed =
            repo.git("ls-files --cached --ignored --exclude-per-directory=.gitignore -- *.a *.b");
        push(&repo).has_paths(CODE, &Vec::from_iter(listed.lines()));
    }
}

/// For a push of one file, only some of the lines are parsed.
#[test]
fn each_rule_is_read_as_git_reads_it_for_a_single_file() {
    let rules = [
        "f.a",
        "/x/y/f.a",
        "other\ny/",
        "\u{feff}x\r\n",
        "f.a  ",
        "\\f\\.\\a",
        "[f].?",
        "*\n!x\n!y\n!f.a",
        "f.a\n!x/y/f.a",
        "# f.a\nxy\nf",
    ];
    let mut answers = Vec::new();
    for rule in rules {
        let repo = Repo::topic();
        repo.inherit(".gitignore", rule);
        force(&repo, ["x/y/f.a"]);
        let listed = repo.git("ls-files --cached --ignored --exclude-standard -- x");
        push(&repo).has_paths(CODE, &Vec::from_iter(listed.lines()));
        answers.push(listed.is_empty());
    }
    assert!(answers.contains(&true) && answers.contains(&false));
}
