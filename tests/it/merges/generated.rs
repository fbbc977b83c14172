//! Many small histories in one repository, made by one `git fast-import`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::support::{Repo, Run, seeds};

const SEEDS_A_REPOSITORY: u64 = 25;

/// A mode and a content for each path.
pub type Files = BTreeMap<String, (&'static str, String)>;

#[derive(Default)]
pub struct Import {
    stream: String,
    marks: usize,
}

impl Import {
    /// Returns the commit's mark.
    pub fn commit(&mut self, parents: &[usize], files: &Files) -> usize {
        self.marks += 1;
        let (mark, out) = (self.marks, &mut self.stream);
        let time = 1_700_000_000 + mark;
        *out += "reset refs/heads/main\ncommit refs/heads/main\n";
        writeln!(
            out,
            "mark :{mark}\ncommitter T <t@example.invalid> {time} +0000\ndata 0"
        )
        .unwrap();
        for (position, parent) in parents.iter().enumerate() {
            writeln!(
                out,
                "{} :{parent}",
                if position == 0 { "from" } else { "merge" }
            )
            .unwrap();
        }
        *out += "deleteall\n";
        for (path, (mode, content)) in files {
            match *mode {
                "160000" => writeln!(out, "M {mode} {content} {path}"),
                _ => writeln!(
                    out,
                    "M {mode} inline {path}\ndata {}\n{content}",
                    content.len()
                ),
            }
            .unwrap();
        }
        mark
    }

    pub fn name_sides(&mut self, seed: u64, base: usize, topic: usize) {
        for (name, mark) in [("base", base), ("topic", topic)] {
            writeln!(self.stream, "reset refs/heads/{name}{seed}\nfrom :{mark}\n").unwrap();
        }
    }
}

/// What `git merge-tree` says of one seed.
pub struct Merge {
    pub is_clean: bool,
    /// `None` where no other run of git would give the same tree.
    pub tree: Option<String>,
    pub paths: Vec<String>,
}

/// Generates each seed's history, and hands `check` the gate's answer and git's. Repositories are
/// loose and packed in turn, and go through `settings`. Prints how often each label was returned.
#[allow(clippy::print_stdout)]
pub fn for_each_seed<T>(
    count: u64,
    settings: &[&str],
    generate: impl Fn(u64, &mut Import) -> T,
    check: impl Fn(u64, T, &Run, &Merge) -> String,
) {
    let seeds: Vec<_> = seeds(count).collect();
    let mut tally = BTreeMap::<String, usize>::new();
    for batch in seeds.chunk_by(|a, b| a / SEEDS_A_REPOSITORY == b / SEEDS_A_REPOSITORY) {
        let number = (batch[0] / SEEDS_A_REPOSITORY) as usize;
        let repo = Repo::empty();
        repo.git(format!("config {}", settings[number / 2 % settings.len()]));
        let mut import = Import::default();
        let cases: Vec<_> = batch
            .iter()
            .map(|seed| generate(*seed, &mut import))
            .collect();
        let unpack_limit = format!("fastimport.unpackLimit={}", [1_000_000, 0][number % 2]);
        let command = repo
            .command("git")
            .args(["-c", &unpack_limit, "fast-import", "--quiet"]);
        command.stdin(import.stream).run().exits(0);

        // The gate goes first, so that it cannot find git's results in the repository.
        let gate = |seed| {
            repo.gate(format!(
                "--check admission --base base{seed} --target topic{seed}"
            ))
        };
        let runs: Vec<_> = batch.iter().map(gate).collect();
        let mut merges = merge_all(&repo, batch);
        for (merge, run) in merges.iter_mut().zip(&runs) {
            // git can call a merge clean and yet write markers, which hold the names of the sides.
            let own = run.check("admission")["facts"]["merged_tree"].as_str();
            merge.tree.take_if(|tree| {
                own.is_some_and(|own| own != tree)
                    && repo.try_git(["grep", "-q", "^<<* base", tree]).status == 0
            });
        }
        for (position, case) in cases.into_iter().enumerate() {
            let label = check(batch[position], case, &runs[position], &merges[position]);
            *tally.entry(label).or_default() += 1;
        }
    }
    println!("{tally:#?}");
}

fn merge_all(repo: &Repo, seeds: &[u64]) -> Vec<Merge> {
    let pairs = seeds.iter().map(|seed| format!("base{seed} topic{seed}\n"));
    let command = repo
        .command("git")
        .args("merge-tree --stdin --name-only --no-messages");
    let run = command.stdin(pairs.collect::<String>()).run();
    let records = run.exits(0).stdout.split_terminator("\0\0");
    let merges = records.map(|record| {
        let fields: Vec<_> = record.split('\0').collect();
        let paths = fields[2..]
            .iter()
            .map(|path| path.split('~').next().unwrap().to_owned());
        let mut paths: Vec<_> = paths.collect();
        paths.sort();
        paths.dedup();
        Merge {
            is_clean: fields[0] == "1",
            tree: Some(fields[1].to_owned()),
            paths,
        }
    });
    merges.collect()
}
