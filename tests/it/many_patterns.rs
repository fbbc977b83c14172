//! Long lists of patterns, scopes and exceptions are looked up in an index. git is the judge.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::{KIB, Repo, Run, filler, seeds};

const NAMES: [&str; 6] = ["a", "ab", "build", "b1", "a-rather-long-name", "x[1]"];
const ENDINGS: [&str; 3] = [".log", ".txt", ".tar.gz"];

fn path(random: &mut Rng) -> String {
    let names = Vec::from_iter((0..random.usize(1..4)).map(|_| random.choice(NAMES).unwrap()));
    names.join("/") + random.choice(ENDINGS).unwrap()
}

fn pattern(random: &mut Rng) -> String {
    let (name, ending) = (
        random.choice(NAMES).unwrap().replace('[', "\\["),
        random.choice(ENDINGS).unwrap(),
    );
    let other = random.choice(&NAMES[..5]).unwrap();
    match random.u8(..12) {
        0 => format!("{name}{ending}"),
        1 => format!("/{name}{ending}"),
        2 => format!("{other}/{name}/"),
        3 => format!("**/{name}{ending}"),
        4 => format!("{other}/**/{name}{ending}"),
        5 => format!("{other}/*{ending}"),
        6 => format!("[ab]{}{ending}", &name[1..]),
        7 => format!("?{}{ending}", &name[1..]),
        8 => format!("{other}/{name}/**"),
        9 => format!("{other}/[!b]*{ending}"),
        10 => format!("**/{other}/{name}"),
        _ => format!("{other}*[[:alpha:]]{ending}"),
    }
}

/// A branch that adds random files of 2 KiB.
fn with_files(random: &mut Rng) -> (Repo, BTreeSet<String>) {
    let repo = Repo::topic();
    let paths = BTreeSet::from_iter((0..120).map(|_| path(random)));
    paths
        .iter()
        .for_each(|path| repo.write(path, filler(path, 2 * KIB)));
    repo.commit("Add files");
    (repo, paths)
}

fn ignored_by_git(repo: &Repo, patterns: &[String], paths: &BTreeSet<String>) -> BTreeSet<String> {
    repo.write(".git/info/exclude", patterns.join("\n") + "\n");
    let input = String::from_iter(paths.iter().map(|path| format!("{path}\n")));
    let run = repo
        .command("git")
        .args("check-ignore --no-index --stdin")
        .stdin(input)
        .run();
    let ignored = BTreeSet::from_iter(run.stdout.lines().map(str::to_owned));
    assert!(!ignored.is_empty() && ignored != *paths, "{patterns:?}");
    ignored
}

fn paths_in(run: &Run, list: &str, code: &str) -> BTreeSet<String> {
    let findings = run
        .list(list)
        .iter()
        .filter(|finding| finding["code"] == code);
    findings
        .map(|finding| finding["path"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_last_match_decides_in_a_long_list() {
    for seed in seeds(8) {
        let random = &mut Rng::with_seed(seed);
        let (repo, paths) = with_files(random);
        let signed = |_| ["", "", "!"][random.usize(..3)].to_owned() + &pattern(random);
        let patterns = Vec::from_iter((0..60).map(signed));
        repo.write_policy(&format!("[budget]\nforbid = {patterns:?}\n"));
        let found = paths_in(&repo.gate("--stage push"), "findings", "forbidden_path");
        assert_eq!(
            found,
            ignored_by_git(&repo, &patterns, &paths),
            "seed {seed}"
        );
    }
}

#[test]
fn each_of_many_scopes_and_exceptions_covers_what_git_would_match() {
    for seed in seeds(4) {
        let random = &mut Rng::with_seed(seed);
        let (repo, paths) = with_files(random);
        let [scopes, exceptions] =
            [(); 2].map(|()| Vec::from_iter((0..40).map(|_| pattern(random))));
        let terms =
            "code = 'file_too_large'\nowner = 'art'\nreason = 'old'\nexit_condition = 'LFS'";
        let scope = |one| format!("[[budget.scope]]\npaths = [{one:?}]\nmax_file_size = '1 KiB'\n");
        let exception = |one| format!("[[exception]]\npaths = [{one:?}]\n{terms}\n");
        repo.write_policy(&String::from_iter(
            scopes
                .iter()
                .map(scope)
                .chain(exceptions.iter().map(exception)),
        ));
        let run = repo.gate("--stage push");
        let [over, excused] = [scopes, exceptions].map(|list| ignored_by_git(&repo, &list, &paths));
        assert_eq!(
            paths_in(&run, "findings", "file_too_large"),
            &over - &excused,
            "seed {seed}"
        );
        assert_eq!(
            paths_in(&run, "excepted", "file_too_large"),
            &over & &excused,
            "seed {seed}"
        );
    }
}
