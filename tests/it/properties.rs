//! Generated histories, with the receipt's facts held against git2.
//!
//! A failure names its seed. `CLOSEOUT_TEST_SEEDS=0..1000` tries more of them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, ObjectType, Oid, Repository, Signature, Time, TreeWalkMode, TreeWalkResult};

use crate::support::{Repo, Run, filler, seeds};

const COMMITS: usize = 30;
const PAIRS: usize = 4;
const FILE_LIMIT: usize = 1000;

type Files = BTreeMap<String, Oid>;

/// A random history with one root, in a repository that both closeout and git2 read.
struct History {
    repo: Repo,
    git: Repository,
    rng: Rng,
    commits: Vec<Oid>,
}

/// Generation.
impl History {
    fn generate(seed: u64) -> Self {
        let repo = Repo::empty();
        let mut history = Self {
            git: Repository::open(repo.root()).unwrap(),
            repo,
            rng: Rng::with_seed(seed),
            commits: Vec::new(),
        };
        // With no step every commit has the same time, so dates cannot order a walk.
        let longest_step = [0, 1, 100][seed as usize % 3];
        let mut time = 1_700_000_000;
        for _ in 0..COMMITS {
            time += history.rng.i64(0..=longest_step);
            history.add_commit(time);
        }
        history.set_ref("refs/heads/main", history.commits[0]);
        history
    }

    fn add_commit(&mut self, time: i64) {
        let parents = self.pick_parents();
        let mut files = Files::new();
        for &parent in &parents {
            for (path, blob) in self.files(parent) {
                if !files.contains_key(&path) || self.rng.bool() {
                    files.insert(path, blob);
                }
            }
        }
        for _ in 0..self.rng.usize(0..4) {
            self.change(&mut files);
        }
        let commit = self.write_commit(&files, &parents, time);
        self.commits.push(commit);
    }

    /// Mostly one recent commit; sometimes two or three, for a merge.
    fn pick_parents(&mut self) -> Vec<Oid> {
        let recent = self.commits.iter().rev().take(5).copied();
        let count = self.rng.choice([1, 1, 1, 1, 1, 2, 2, 3]).unwrap();
        let mut parents = self.rng.choose_multiple(recent, count);
        self.rng.shuffle(&mut parents);
        parents
    }

    fn change(&mut self, files: &mut Files) {
        let folder = self.rng.choice(["", "a/", "a/b/", "c/"]).unwrap();
        let path = format!("{folder}file{}", self.rng.u8(..6));
        let known = self.rng.choice(files.clone());
        let earlier = self.rng.choice(&self.commits).copied();
        match (self.rng.u8(..10), known, earlier) {
            (0, Some((deleted, _)), _) => {
                files.remove(&deleted);
            }
            (1, Some((renamed, blob)), _) => {
                files.remove(&renamed);
                files.insert(path, blob);
            }
            (2, Some((_, copied)), _) => {
                files.insert(path, copied);
            }
            (3, _, Some(reverted_to)) => *files = self.files(reverted_to),
            _ => {
                let tag = self.rng.u64(..).to_string();
                let content = filler(&tag, self.rng.usize(..FILE_LIMIT * 11 / 10));
                files.insert(path, self.git.blob(&content).unwrap());
            }
        }
    }

    fn write_commit(&self, files: &Files, parents: &[Oid], time: i64) -> Oid {
        let git = &self.git;
        let empty = git.treebuilder(None).unwrap().write().unwrap();
        let mut update = TreeUpdateBuilder::new();
        for (path, blob) in files {
            update.upsert(path, *blob, FileMode::Blob);
        }
        let tree = update.create_updated(git, &git.find_tree(empty).unwrap());
        let tree = git.find_tree(tree.unwrap()).unwrap();
        let parents: Vec<_> = parents
            .iter()
            .map(|id| git.find_commit(*id).unwrap())
            .collect();
        let parents: Vec<_> = parents.iter().collect();
        let author = Signature::new("Test", "user@example.invalid", &Time::new(time, 0)).unwrap();
        let subject = format!("Commit {}", self.commits.len());
        git.commit(None, &author, &author, &subject, &tree, &parents)
            .unwrap()
    }

    fn set_ref(&self, name: &str, commit: Oid) {
        self.git.reference(name, commit, true, "").unwrap();
    }
}

/// The expected answers, by their definitions and with no shortcuts.
impl History {
    fn files(&self, commit: Oid) -> Files {
        let mut files = Files::new();
        let tree = self.git.find_commit(commit).unwrap().tree().unwrap();
        tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
            if entry.kind() == Some(ObjectType::Blob) {
                files.insert(format!("{folder}{}", entry.name().unwrap()), entry.id());
            }
            TreeWalkResult::Ok
        })
        .unwrap();
        files
    }

    fn size(&self, blob: &Oid) -> usize {
        self.git.find_blob(*blob).unwrap().size()
    }

    fn ancestors(&self, commit: Oid) -> BTreeSet<Oid> {
        let mut walk = self.git.revwalk().unwrap();
        walk.push(commit).unwrap();
        walk.map(Result::unwrap).collect()
    }

    fn range(&self, base: Oid, target: Oid) -> BTreeSet<Oid> {
        &self.ancestors(target) - &self.ancestors(base)
    }

    /// Blobs of the range's commits that neither its boundary nor the base's tip holds.
    fn new_blobs(&self, base: Oid, target: Oid) -> BTreeSet<Oid> {
        let range = self.range(base, target);
        let mut known = BTreeSet::from([base]);
        for commit in &range {
            let commit = self.git.find_commit(*commit).unwrap();
            known.extend(commit.parent_ids().filter(|parent| !range.contains(parent)));
        }
        let blobs = |commits: &BTreeSet<Oid>| -> BTreeSet<Oid> {
            commits
                .iter()
                .flat_map(|id| self.files(*id).into_values())
                .collect()
        };
        &blobs(&range) - &blobs(&known)
    }
}

/// Calls `check` with a history, a base and a target, and a name for that case.
fn for_each_case(policy: &str, check: impl Fn(&History, Oid, Oid, &str)) {
    for seed in seeds(6) {
        let mut history = History::generate(seed);
        history.repo.write_policy(policy);
        for _ in 0..PAIRS {
            let target = history.commits[history.rng.usize(COMMITS / 2..COMMITS)];
            let others = history.commits.iter().filter(|commit| **commit != target);
            let base = history
                .rng
                .choice(others.copied().collect::<Vec<_>>())
                .unwrap();
            check(
                &history,
                base,
                target,
                &format!("seed {seed}, {base}..{target}"),
            );
        }
    }
}

fn gate(history: &History, base: Oid, target: Oid) -> Run {
    history
        .repo
        .gate(format!("--base {base} --target {target}"))
}

#[test]
fn ranges_totals_and_growth_match_git2() {
    let policy = "[budget]\nmax_tree_size = '1 GiB'\nmax_files = 1000\nmax_growth = '1 GiB'";
    for_each_case(policy, |history, base, target, case| {
        let run = gate(history, base, target);
        let ahead = history.range(base, target).len();
        let files = history.files(target);
        let new_blobs = history.new_blobs(base, target);
        let size = |blob| history.size(blob);
        for (check, fact, expected) in [
            ("admission", "commits", ahead),
            ("admission", "ahead", ahead),
            ("admission", "behind", history.range(target, base).len()),
            ("budget", "files", files.len()),
            ("budget", "tree_bytes", files.values().map(size).sum()),
            ("budget", "new_blobs", new_blobs.len()),
            ("budget", "growth_bytes", new_blobs.iter().map(size).sum()),
        ] {
            assert_eq!(run.fact(check, fact), expected, "{fact}, {case}\n{run}");
        }
    });
}

#[test]
fn large_files_are_found_exactly_when_the_range_brings_one() {
    let policy = format!("[budget]\nmax_file_size = '{FILE_LIMIT} B'");
    for_each_case(&policy, |history, base, target, case| {
        let run = gate(history, base, target);
        let mut offenders = history.new_blobs(base, target);
        offenders.retain(|blob| history.size(blob) > FILE_LIMIT);
        let findings = run.findings("file_too_large");
        assert_eq!(findings.is_empty(), offenders.is_empty(), "{case}\n{run}");
        for finding in findings {
            let commit = finding["commit"].as_str().unwrap().parse().unwrap();
            let blob = history.files(commit)[finding["path"].as_str().unwrap()];
            let in_range = history.range(base, target).contains(&commit);
            assert!(in_range && offenders.contains(&blob), "{case}\n{run}");
        }
    });
}

#[test]
fn a_push_is_judged_on_what_neither_the_base_nor_the_old_tip_holds() {
    for_each_case("", |history, base, target, case| {
        let old = history.commits[COMMITS / 2];
        history.repo.git("config remote.origin.url ../origin.git");
        history.set_ref("refs/remotes/origin/main", base);
        let run = history
            .repo
            .pre_push(format!("topic {target} refs/heads/topic {old}\n"));
        let expected = &history.range(base, target) - &history.ancestors(old);
        assert_eq!(
            run.exits(0).fact("admission", "commits"),
            expected.len(),
            "{case}"
        );
    });
}
