//! What a conflict leaves behind.

use crate::support::{MIB, Repo};

const CODE: &str = "conflict_markers";

/// The effect on a push of each file, by its name.
#[track_caller]
fn assert_effects(effect: &str, files: &[(&str, &str)]) {
    let repo = Repo::topic();
    for (path, content) in files {
        repo.write(path, content);
    }
    repo.commit("Add files");
    let run = repo.dry_push("origin topic");
    let paths = files.iter().map(|(path, _)| *path);
    run.has_paths(CODE, &Vec::from_iter(paths.filter(|_| effect != "-")));
    for finding in run.findings(CODE) {
        assert_eq!(finding["convergence"], effect, "{run}");
    }
}

#[test]
fn the_wider_markers_of_a_rename_conflict_block() {
    let body: String = (0..20).map(|n| format!("line {n}\n")).collect();
    let repo = Repo::topic();
    repo.inherit("old.txt", format!("{body}0\n"));
    for (branch, name) in [("main", "theirs"), ("topic", "mine")] {
        repo.git(["switch", branch]);
        repo.git(format!("mv old.txt {name}.txt"));
        repo.commit_file(&format!("{name}.txt"), format!("{body}{name}\n"));
    }
    repo.publish("origin main");
    repo.try_git("merge main").exits(1);
    repo.commit("Merge");
    assert!(repo.read("mine.txt").contains("<<<<<<<< HEAD"));
    repo.dry_push("origin topic")
        .exits(1)
        .has_effect(CODE, "block");
}

#[test]
fn nested_reflowed_and_jj_markers_block() {
    assert_effects(
        "block",
        &[
            (
                "nested.txt",
                "<<<<<<<<< Temporary merge branch 1\na\n=========\nb\n>>>>>>>>> Temporary merge branch 2\n",
            ),
            (
                "wide.txt",
                "<<<<<<<<<<<<<<<<<<<< Ours\na\n====================\nb\n>>>>>>>>>>>>>>>>>>>> Theirs\n",
            ),
            (
                "quote.md",
                "<<<<<<< HEAD\n\n# ours\n\ntheirs\n\n> > > > > > > topic\n",
            ),
            (
                "heading.md",
                "# <<<<<<< HEAD\n\ntheirs\n\n> > > > > > > topic\n",
            ),
            (
                "list.md",
                "- one\n  <<<<<<< HEAD\n- # two\n- three\n  > > > > > > > topic\n",
            ),
            (
                "indented.yml",
                "<<<<<<< HEAD\na: 1\n=======\na: 2\n    >>>>>>> topic\n",
            ),
            (
                "shifts.js",
                "<< << << < HEAD\na\n=== === =\nb\n  >>> >>> > topic\n",
            ),
            (
                "jj.txt",
                "<<<<<<< conflict 1 of 1\n%%%%%%% diff from: a\n-a\n+b\n+++++++ c\nc\n>>>>>>> conflict 1 of 1 ends\n",
            ),
            (
                "jj-long.txt",
                "<<<<<<<<<<<<<<< Conflict 1 of 1\n+++++++++++++++ a\n=======\n>>>>>>>>>>>>>>> Conflict 1 of 1 ends\n",
            ),
        ],
    );
}

#[test]
fn a_lone_marker_warns() {
    assert_effects(
        "warn",
        &[
            ("opener.txt", "a\n<<<<<<< HEAD\nb\n"),
            ("closer.txt", "a\n=======\n>>>>>>> 1a2b3c4 (Add b)\n"),
            ("base.txt", "- one\n||||||| 1a2b3c4\n- two\n"),
            ("bare.txt", "a\n|||||||"),
            ("wide.txt", ">>>>>>>> main:theirs.txt\n"),
            ("quote.md", "text\n\n> > > > > > > topic\n"),
            ("backwards.txt", ">>>>>>> topic\n<<<<<<< HEAD\n"),
        ],
    );
}

#[test]
fn rulers_art_and_examples_are_no_markers() {
    assert_effects(
        "-",
        &[
            ("heading.rst", "Heading\n=======\n"),
            (
                "rulers.txt",
                "<<<<<<<<<<<<\n============\n>>>>>>>>>>>>\n||||||||||||\n",
            ),
            ("banner.txt", "<<<<<<< NOTES >>>>>>>\n>>>>>>> end <<<<<<<\n"),
            (
                "run.log",
                "<<<<<<<<<< Starting the test\nok\n>>>>>>>>>> Test done\n",
            ),
            (
                "art.txt",
                "||||||| ||||||| |||||||\n  |||||||\n> > > > > > > > >\n<<<<<<<<>>>>>>>>\n",
            ),
            ("table.md", "|a|b|c|d|e|f|\n|-|-|-|-|-|-|\n|||||||\n"),
            ("mail.txt", "> > > > > > > thanks\n"),
            (
                "example.rs",
                "let text = \"\n    <<<<<<< HEAD\n    =======\n    >>>>>>> topic\n\";\n",
            ),
        ],
    );
}

#[test]
fn a_lone_marker_of_the_base_is_not_charged_but_a_new_conflict_is() {
    let repo = Repo::topic();
    repo.inherit("a.txt", ">>>>>>> old\n");
    repo.commit_file("a.txt", ">>>>>>> old\nmore\n");
    repo.dry_push("origin topic").is_clean();
    repo.commit_file("a.txt", "<<<<<<< HEAD\n>>>>>>> old\nmore\n");
    repo.dry_push("origin topic").has_effect(CODE, "block");
}

#[test]
fn a_file_too_large_to_load_is_searched_all_the_same() {
    let repo = Repo::topic_with_policy("[budget]\nmax_file_size = '1 GiB'");
    let text = "x".repeat(65 * MIB) + "\n<<<<<<< HEAD\n=======\n>>>>>>> topic\n";
    repo.write("data.bin", format!("\0{text}"));
    repo.commit_file("dump.sql", text);
    let run = repo.dry_push("origin topic");
    assert_eq!(run.exits(1).finding(CODE)["line"], 2);
}

#[test]
fn the_folders_of_a_jj_conflict_block_once_even_below_the_tip() {
    let repo = Repo::topic();
    for folder in ["base-0", "side-0", "side-1"] {
        repo.write(format!(".jjconflict-{folder}/a.txt"), folder);
    }
    let conflicted = repo.commit("Rebase");
    repo.git("rm -r .jjconflict-*");
    repo.commit_file("docs/.jjconflict-side-0/a.txt", "not at the top");
    let run = repo.dry_push("origin topic");
    assert_eq!(run.exits(1).finding(CODE)["commit"], conflicted);
}

#[test]
fn the_header_of_a_jj_conflict_blocks_and_a_message_about_it_does_not() {
    let repo = Repo::topic();
    let tree = repo.id("HEAD^{tree}");
    let header = format!("jj:trees {tree} {tree} {tree}");
    repo.commit(&header);
    repo.dry_push("origin topic").is_clean();

    let text = repo
        .git("cat-file commit HEAD")
        .replacen("\n\n", &format!("\n{header}\n\n"), 1);
    let writer = repo.command("git").args("hash-object -w -t commit --stdin");
    let commit = writer.stdin(text).run().stdout;
    repo.git(["reset", commit.trim()]);
    repo.dry_push("origin topic")
        .exits(1)
        .has_effect(CODE, "block");
}
