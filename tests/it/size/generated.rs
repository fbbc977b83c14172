//! Random histories, with wide folders so that trees are stored as deltas of each other.

use std::fmt::Write;

use fastrand::Rng;

use super::feed;
use crate::support::Repo;

const COMMITS: usize = 24;
const FOLDERS: [&str; 5] = ["", "wide/", "wide/inner/", "a/b/c/", "wide.d/"];

/// Adds branches, merges, links, submodules, tags of every kind, and objects that no ref reaches.
pub fn history(repo: &Repo, rng: &mut Rng) {
    let id_digits = feed(repo, "hash-object --stdin", "").len();
    let mut stream = String::new();
    for commit in 1..=COMMITS {
        let branch = ["main", "side", "other"][commit % 3];
        let branch = if commit == COMMITS { "dropped" } else { branch };
        // Dates are in any order, as with wrong clocks.
        let time = 1_600_000_000 + rng.u64(..20_000_000);
        let message = "Words of a message. ".repeat(rng.usize(10..20));
        let _ = write!(
            stream,
            "commit refs/heads/{branch}\nmark :{commit}\n\
             committer T <t@example.invalid> {time} +0000\ndata <<END\n{message}{commit}\nEND\n"
        );
        let mut earlier: Vec<_> = (commit.saturating_sub(5).max(1)..commit).collect();
        rng.shuffle(&mut earlier);
        let parents = earlier.iter().take([1, 1, 1, 2, 3][rng.usize(..5)]);
        for (position, parent) in parents.enumerate() {
            let word = if position == 0 { "from" } else { "merge" };
            let _ = writeln!(stream, "{word} :{parent}");
        }
        let changes = if commit == 1 { 200 } else { rng.usize(0..8) };
        (0..changes).for_each(|_| stream += &change(rng, id_digits));
        if commit % 7 == 0 && commit % 2 == 1 {
            let _ = writeln!(
                stream,
                "M 100644 inline keep/file\ndata <<END\n{commit}\nEND"
            );
            let _ = writeln!(stream, "C keep copy{commit}");
        }
    }
    feed(repo, "fast-import --quiet", stream);
    repo.git("update-ref -d refs/heads/dropped");
    repo.git("tag -a -m First v1 main~1");
    repo.git("tag -a -m Nested v1-again v1");
    let blob = feed(repo, "hash-object -w --stdin", "only a tag names this");
    repo.git(format!("tag -a -m Blob key {blob}"));
    repo.git("update-ref refs/trees/wide side:wide");
}

fn change(rng: &mut Rng, id_digits: usize) -> String {
    let name = rng.usize(..70);
    let folder = FOLDERS[[0, 1, 1, 1, 2, 3, 4][rng.usize(..7)]];
    let path = format!("{folder}f{name}{}", "x".repeat(name % 9));
    let text = "A line that many files share.\n".repeat(rng.usize(..30));
    let mode = match rng.u8(..20) {
        0..3 => return format!("D {path}\n"),
        3 => return format!("M 160000 {} {path}\n", "7".repeat(id_digits)),
        4 => "120000",
        5 => "100755",
        _ => "100644",
    };
    let last = rng.u8(..8);
    format!("M {mode} inline {path}\ndata <<END\n{text}{last}\nEND\n")
}
