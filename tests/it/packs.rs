//! Objects read straight from packs, as they are once a run has read a few hundred.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use fastrand::Rng;

use crate::support::{Repo, Run, seeds};

const POLICY: &str = "[budget]\nmax_tree_size = '1 GiB'\nmax_files = 100000\nmax_growth = '1 GiB'";
const COMMITS: usize = 300;
const FILES: usize = 400;

/// `topic`, whose commits each change a few lines, so that blobs and trees make long chains.
/// Returns the files that are left with conflict markers.
fn import(repo: &Repo, rng: &mut Rng) -> BTreeSet<String> {
    let [open, middle, close] = ["<", "=", ">"].map(|sign| sign.repeat(7));
    let conflict = format!("{open} HEAD\na\n{middle}\nb\n{close} main\n");
    let (mut stream, mut files) = (String::new(), BTreeMap::<String, String>::new());
    for commit in 0..COMMITS {
        let time = 1_800_000_000 + commit;
        write!(
            stream,
            "commit refs/heads/topic\ncommitter T <t@example.invalid> {time} +0000\ndata 1\nC\n"
        )
        .unwrap();
        if commit == 0 {
            stream += "from refs/heads/main\n";
        }
        for number in [
            0,
            rng.usize(..FILES),
            rng.usize(..FILES),
            rng.usize(..FILES),
        ] {
            let path = format!("d{}/e{}/f{number}", number % 5, number % 3);
            let content = files
                .entry(path.clone())
                .or_insert_with(|| "some shared words\n".repeat(20));
            writeln!(content, "{}", rng.u64(..) >> rng.u32(..64)).unwrap();
            if number > 0 && rng.usize(..100) == 0 {
                *content += &conflict;
            }
            write!(
                stream,
                "M 100644 inline {path}\ndata {}\n{content}\n",
                content.len()
            )
            .unwrap();
        }
    }
    repo.command("git")
        .args("fast-import --quiet")
        .stdin(stream)
        .run()
        .exits(0);
    files.retain(|_, content| content.contains(&conflict));
    files.into_keys().collect()
}

fn history(format: &str, rng: &mut Rng) -> (Repo, BTreeSet<String>) {
    let repo = Repo::plain_folder();
    repo.git(format!("init --template= --object-format={format}"));
    repo.commit_policy(POLICY);
    let marked = import(&repo, rng);
    (repo, marked)
}

fn gate(repo: &Repo) -> Run {
    repo.gate("--target topic --base heads/main")
}

/// Files and bytes at the tip, then the number and bytes of new blobs.
fn figures(run: &Run) -> [usize; 4] {
    ["files", "tree_bytes", "new_blobs", "growth_bytes"].map(|name| run.fact("budget", name))
}

fn figures_of_git(repo: &Repo, base: &str, tip: &str) -> [usize; 4] {
    let sizes = |script: &str| {
        let script = format!("{script} | git cat-file --batch-check='%(objecttype) %(objectsize)'");
        let run = repo.shell(&script);
        let blobs = run
            .exits(0)
            .stdout
            .lines()
            .filter_map(|line| line.strip_prefix("blob "));
        blobs.fold((0, 0), |(count, sum), size| {
            (count + 1, sum + size.parse::<usize>().unwrap())
        })
    };
    let (files, tree_bytes) = sizes(&format!("git ls-tree -r --object-only {tip}"));
    let (new_blobs, growth) = sizes(&format!(
        "git rev-list --objects --no-object-names {base}..{tip}"
    ));
    [files, tree_bytes, new_blobs, growth]
}

const PACKINGS: [&str; 4] = [
    "git repack -adfq --depth=4000",
    "git -c repack.useDeltaBaseOffset=false repack -adfq --depth=4000",
    // Several packs.
    "mv .git/objects/pack .git/old; mkdir -p .git/objects/pack .git/from; mv .git/old .git/from/pack
     for range in main..topic~200 topic~200..topic~100 topic~100..topic; do
         export GIT_ALTERNATE_OBJECT_DIRECTORIES=.git/from
         git rev-list --objects $range | git pack-objects -q .git/objects/pack/pack
     done",
    // Half of it is borrowed.
    "mkdir -p ../lender/pack .git/objects/info
     git rev-list --objects topic~150 | git pack-objects -q --delta-base-offset ../lender/pack/pack
     echo \"$PWD/../lender\" >.git/objects/info/alternates; git repack -adlq",
];

#[test]
fn thousands_of_packed_objects_read_as_git_reads_them() {
    for seed in seeds(5) {
        let format = if seed % 3 == 1 { "sha256" } else { "sha1" };
        let (repo, marked) = history(format, &mut Rng::with_seed(seed));
        let packing = PACKINGS[seed as usize % PACKINGS.len()];
        repo.shell(&format!("set -e; {packing}")).exits(0);
        let run = gate(&repo);
        assert_eq!(
            figures(&run),
            figures_of_git(&repo, "main", "topic"),
            "seed {seed}"
        );
        assert!(figures(&run)[2] > 1000);
        run.has_paths(
            "conflict_markers",
            &Vec::from_iter(marked.iter().map(String::as_str)),
        );
    }
}

#[test]
fn the_first_few_packed_objects_read_as_git_reads_them() {
    let wide_offsets = "git repack -adfq; cd .git/objects/pack; rm *.idx; git index-pack --index-version=2,64 *.pack";
    let old_index = "git -c pack.indexVersion=1 repack -adfq";
    for (at, packing) in PACKINGS
        .iter()
        .chain(&[wide_offsets, old_index])
        .enumerate()
    {
        let format = if at == 1 { "sha256" } else { "sha1" };
        let rng = &mut Rng::with_seed(at as u64);
        let (repo, _) = history(format, rng);
        repo.shell(&format!("set -e; {packing}")).exits(0);
        for _ in 0..3 {
            let tip = repo.id(&format!("topic~{}", rng.usize(..COMMITS - 1)));
            let run = repo.gate(format!("--target {tip} --base {tip}~"));
            assert_eq!(
                figures(&run),
                figures_of_git(&repo, &format!("{tip}~"), &tip),
                "{packing}"
            );
        }
    }
}

#[test]
fn a_damaged_pack_gives_the_right_answer_or_none() {
    let rng = &mut Rng::with_seed(0);
    let (repo, _) = history("sha1", rng);
    repo.shell(PACKINGS[0]).exits(0);
    let sound = gate(&repo);
    let pack = repo.path(repo.shell("ls .git/objects/pack/*.pack").stdout.trim());
    fs::set_permissions(&pack, fs::Permissions::from_mode(0o644)).unwrap();
    let bytes = fs::read(&pack).unwrap();
    // Where each tree lies. The gate needs every one of them.
    let listing = repo.git(["verify-pack", "-v", pack.to_str().unwrap()]);
    let base = repo.id("main^{tree}");
    let rows = listing
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()));
    let trees = rows.filter(|row| row.get(1) == Some(&"tree") && row[0] != base);
    let trees: Vec<[usize; 2]> = trees
        .map(|row| [row[4], row[3]].map(|n| n.parse().unwrap()))
        .collect();

    for seed in seeds(4) {
        let rng = &mut Rng::with_seed(seed);
        let mut damaged = bytes.clone();
        let is_in_a_tree = seed % 2 == 0;
        let [start, length] = trees[rng.usize(..trees.len())];
        if is_in_a_tree {
            damaged[start + length - rng.usize(1..8)] ^= 0x55
        } else {
            damaged[rng.usize(12..bytes.len() - 20)] ^= 0x55
        }
        fs::write(&pack, damaged).unwrap();
        let run = gate(&repo);
        if is_in_a_tree || run.codes().contains(&"repository_unreadable") {
            run.has("repository_unreadable")
                .has_verdicts("block", "block");
        } else {
            assert_eq!(figures(&run), figures(&sound), "seed {seed}");
            assert_eq!(run.list("findings"), sound.list("findings"), "seed {seed}");
        }
    }
}

/// Only the start of a packed tree is read for a name with a dot, where that can tell.
#[test]
fn a_policy_is_found_wherever_it_stands_in_a_packed_tree() {
    let repo = Repo::plain_folder();
    repo.git("init --template=");
    let file = |path: &str, text| format!("M 100644 inline {path}\ndata <<END\n{text}\nEND\n");
    let mut stream = String::new();
    for number in 0..24 {
        stream += "commit refs/heads/topic\ncommitter T <t@example.invalid> 1 +0000\ndata 0\n";
        stream += "deleteall\n";
        let names = ((0..number).map(|earlier| format!(".a{earlier}")))
            .chain((0..60).map(|later| format!("z{later}")))
            .chain([".closeout/x", ".closeout.toml-old"].map(str::to_owned));
        stream.extend(names.map(|name| file(&name, "text")));
        if number % 3 > 0 {
            stream += &file(".closeout.toml", "[budget]\nmax_files = 1");
        }
    }
    let import = repo.command("git").args("fast-import --quiet");
    import.stdin(stream).run().exits(0);
    repo.git("repack -adfq");
    for commit in repo.git("rev-list topic").lines() {
        let listed = repo.git(format!("ls-tree --name-only {commit} .closeout.toml"));
        let run = repo.gate(format!("--stage release --target {commit} --base {commit}"));
        let is_applied = !run.findings("too_many_files").is_empty();
        assert_eq!(is_applied, !listed.is_empty(), "{run}");
    }
}
