//! Generated pushes, with the commits that the hook judges held against `git rev-list`.
//!
//! Every commit adds one oversized file, so the findings name exactly the commits that were judged.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

use crate::support::{PRE_PUSH, Repo, seeds};

const COMMITS: usize = 14;
const SEEDS_A_REPOSITORY: usize = 20;
const POLICY: &str = "[repository]\nprotected = ['main', 'release']\n[budget]\nmax_file_size = 1";
const BRANCHES: [&str; 5] = ["main", "release", "one", "three", "two"];

struct History {
    seed: u64,
    rng: Rng,
    parents: Vec<Vec<usize>>,
    ids: Vec<String>,
}

impl History {
    /// With wrong clocks git itself lists too much, so such a history has a looser test.
    fn has_wrong_clocks(&self) -> bool {
        self.seed % 4 == 3
    }

    fn generate(seed: u64, stream: &mut String, first_mark: usize) -> Self {
        let (rng, parents, ids) = (Rng::with_seed(seed), Vec::new(), Vec::new());
        let mut history = Self {
            seed,
            rng,
            parents,
            ids,
        };
        let steps = [0..=0, 0..=1, 1..=100, -100..=100][seed as usize % 4].clone();
        let mut time = 1_700_000_000;
        for number in 0..COMMITS {
            let rng = &mut history.rng;
            time += rng.i64(steps.clone());
            let count = rng.choice([0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3]).unwrap();
            let mut parents = rng.choose_multiple(number.saturating_sub(5)..number, count);
            rng.shuffle(&mut parents);
            let mark = first_mark + number;
            let header = format!("committer T <t@example.invalid> {time} +0000\ndata 0");
            writeln!(
                stream,
                "reset refs/scratch\ncommit refs/scratch\nmark :{mark}\n{header}"
            )
            .unwrap();
            for (position, parent) in parents.iter().enumerate() {
                let word = if position == 0 { "from" } else { "merge" };
                writeln!(stream, "{word} :{}", first_mark + parent).unwrap();
            }
            writeln!(
                stream,
                "M 644 inline f{number}\ndata <<END\n{seed} {number}\nEND"
            )
            .unwrap();
            writeln!(stream, "get-mark :{mark}").unwrap();
            history.parents.push(parents);
        }
        history
    }

    fn ancestors(&self, tips: &[usize]) -> BTreeSet<String> {
        let (mut found, mut pending) = (BTreeSet::new(), tips.to_vec());
        while let Some(commit) = pending.pop() {
            if found.insert(self.ids[commit].clone()) {
                pending.extend(&self.parents[commit]);
            }
        }
        found
    }

    /// Returns the number of refs and of commits that were judged.
    fn check_a_push(&mut self, repo: &Repo) -> (usize, usize) {
        let rng = &mut self.rng;
        let tracked =
            BRANCHES.map(|name| (name == "main" || rng.bool()).then(|| rng.usize(..COMMITS - 2)));
        let mut refs = String::new();
        for (name, tip) in BRANCHES.iter().zip(tracked) {
            refs.extend(tip.map(|tip| format!("{} refs/remotes/origin/{name}\n", self.ids[tip])));
        }
        repo.write(".git/packed-refs", refs);
        let count = rng.usize(1..=2);
        let pushed = rng.choose_multiple(0..BRANCHES.len(), count);
        let pushed: Vec<_> = pushed
            .into_iter()
            .map(|at| (at, rng.usize(4..COMMITS)))
            .collect();
        let mut input = String::new();
        for (at, new) in &pushed {
            let old = tracked[*at].map_or("0".repeat(40), |old| self.ids[old].clone());
            writeln!(
                input,
                "HEAD {} refs/heads/{} {old}",
                self.ids[*new], BRANCHES[*at]
            )
            .unwrap();
        }
        let hook = repo
            .command(PRE_PUSH)
            .args("--format json --policy .closeout.toml");
        let run = hook.args("origin ../origin.git").stdin(input).run();

        let mut total = 0;
        for (at, new) in &pushed {
            let counted = if *at < 2 { &tracked[..2] } else { &tracked[..] };
            let hidden: Vec<_> = counted.iter().flatten().copied().collect();
            let name = format!("refs/heads/{}", BRANCHES[*at]);
            let findings = run.findings("file_too_large").into_iter();
            let judged: BTreeSet<_> = findings
                .filter(|finding| finding["ref"] == name)
                .map(|finding| finding["commit"].as_str().unwrap().to_owned())
                .collect();
            let case = format!("seed {}, {name}", self.seed);
            if self.has_wrong_clocks() {
                let sent = &self.ancestors(&[*new]) - &self.ancestors(&hidden);
                assert!(judged.is_superset(&sent), "{case}\n{run}");
            } else {
                let hidden: Vec<_> = hidden.iter().map(|id| self.ids[*id].as_str()).collect();
                let listed = repo.git(format!(
                    "rev-list {} --not {}",
                    self.ids[*new],
                    hidden.join(" ")
                ));
                let listed: BTreeSet<_> = listed.lines().map(str::to_owned).collect();
                assert_eq!(judged, listed, "{case}\n{run}");
            }
            total += judged.len();
        }
        (pushed.len(), total)
    }
}

#[test]
#[expect(clippy::print_stdout, reason = "a long run reports its counts")]
fn the_hook_judges_what_rev_list_lists() {
    let seeds: Vec<_> = seeds(60).collect();
    let (mut refs, mut commits) = (0, 0);
    for (batch, seeds) in seeds.chunks(SEEDS_A_REPOSITORY).enumerate() {
        let repo = Repo::empty();
        repo.git("remote add origin ../origin.git");
        repo.write_policy(POLICY);
        let mut stream = String::new();
        let generate =
            |(at, seed): (usize, &u64)| History::generate(*seed, &mut stream, 1 + at * COMMITS);
        let mut histories: Vec<_> = seeds.iter().enumerate().map(generate).collect();
        // In turn: loose objects, a pack, and a pack with a commit graph.
        let limit = if batch % 3 == 0 { 1_000_000 } else { 1 };
        let import = format!("-c fastimport.unpackLimit={limit} fast-import --quiet --force");
        let imported = repo.command("git").args(import).stdin(stream).run();
        let ids: Vec<_> = imported
            .exits(0)
            .stdout
            .lines()
            .map(str::to_owned)
            .collect();
        if batch % 3 == 2 {
            repo.git("commit-graph write");
        }
        for (history, ids) in histories.iter_mut().zip(ids.chunks(COMMITS)) {
            history.ids = ids.to_vec();
            let judged = history.check_a_push(&repo);
            (refs, commits) = (refs + judged.0, commits + judged.1);
        }
    }
    println!(
        "{} pushes, {refs} refs, {commits} commits judged",
        seeds.len()
    );
    assert!(commits > 0);
}
