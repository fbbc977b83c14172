//! Folders that a tool made.

use super::{exception, force, push};
use crate::support::{Repo, big};

const CODE: &str = "generated_folder";
const PACKAGE: [&str; 2] = [
    "web/node_modules/a/package.json",
    "web/node_modules/a/index.js",
];

#[test]
fn each_kind_is_told_by_what_is_in_it() {
    let repo = Repo::topic();
    repo.write(
        "out/CACHEDIR.TAG",
        "Signature: 8a477f597d28d172789f06886806bc55\n",
    );
    force(
        &repo,
        [
            "node_modules/@a/b/package.json",
            "node_modules/@a/b/node_modules/c/package.json",
            "any name/pyvenv.cfg",
            "any name/lib/site-packages/a-1.dist-info/RECORD",
            "a/__pycache__/a.pyc",
            "b/__pycache__/b.pyc",
            "php/vendor/composer/installed.json",
            "vendor/bundle/ruby/3.3.0/specifications/a.gemspec",
            ".terraform/providers/a",
        ],
    );
    let run = push(&repo);
    let folders = [
        ".terraform",
        "a/__pycache__",
        "any name",
        "node_modules",
        "out",
        "php/vendor",
        "vendor/bundle",
    ];
    run.has_only(&[CODE]).has_paths(CODE, &folders);
}

#[test]
fn what_projects_commit_on_purpose_passes() {
    let repo = Repo::topic();
    force(
        &repo,
        [
            "vendor/modules.txt",
            "vendor/example.org/a/a.go",
            "src/node_modules/store.js",
            "tests/fixtures/app/node_modules/a/package.json",
            "venv/__init__.py",
            "templates/pyvenv.cfg",
            "docs/CACHEDIR.TAG",
            "target/main.c",
        ],
    );
    push(&repo).is_clean();
}

#[test]
fn one_that_the_base_tracks_is_left_alone_even_when_it_moves() {
    let repo = Repo::topic();
    repo.inherit(PACKAGE[0], "{}");
    force(&repo, ["web/node_modules/b/package.json"]);
    push(&repo).is_clean();
    repo.git("reset --hard main");
    repo.git("mv web site");
    repo.commit("Move");
    push(&repo).is_clean();
}

#[test]
fn the_step_takes_it_out_of_every_commit_and_leaves_it_on_disk() {
    for later in [
        "true",
        "git commit --allow-empty -m Later",
        "git rm -r --cached web/node_modules && git commit -m Oops",
    ] {
        let repo = Repo::topic();
        force(&repo, [PACKAGE[0], PACKAGE[1], "web/app.js"]);
        repo.shell(later).exits(0);
        repo.follow(push(&repo).exits(1), CODE);
        push(&repo).is_clean();
        assert_eq!(repo.read(PACKAGE[1]), PACKAGE[1]);
        assert_eq!(repo.git("ls-files web"), "web/app.js");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a name that Windows refuses")]
fn its_files_raise_nothing_else_unless_it_is_let_through() {
    let others = [
        "file_too_large",
        "ignored_file_committed",
        "unportable_name",
    ];
    let softened = "[severity]\ngenerated_folder = 'warn'";
    for policy in [
        "",
        softened,
        &exception(CODE, "'node_modules/'"),
        &exception(CODE, "'web/node_modules/**'"),
    ] {
        let repo = Repo::topic_with_policy(policy);
        repo.write(".gitignore", "node_modules/\n");
        repo.write("web/node_modules/a/aux.node", big());
        force(&repo, PACKAGE);
        let run = push(&repo);
        let mut expected = Vec::from_iter(others.into_iter().filter(|_| !policy.is_empty()));
        expected.extend((policy.is_empty() || policy == softened).then_some(CODE));
        run.exits(1).has_only(&expected);
    }
}

#[test]
fn the_folders_of_many_packages_are_one_finding_before_the_commit_and_after() {
    for is_committed in [false, true] {
        let repo = Repo::topic();
        for package in 0..6 {
            repo.write(format!("p{package}/package.json"), "own");
            repo.write(format!("p{package}/node_modules/a/package.json"), "{}");
        }
        repo.git("add --all");
        if is_committed {
            repo.commit("Packages");
        }
        let judge = || {
            repo.gate(if is_committed {
                "--stage push"
            } else {
                "--staged"
            })
        };
        repo.follow(judge().has_paths(CODE, &["p0/node_modules"]), CODE);
        judge().exits(0).lacks(CODE);
        assert_eq!(repo.git("ls-files p*").lines().count(), 6);
    }
}
