//! `overview` beside a shell loop, and beside itself on a tenth of the branches.

use std::fmt::Write;
use std::fs::File;

use crate::scratch::{CLOSEOUT, Place, Scratch};
use crate::timing::{Comparison, Contender};
use crate::{Prepare, Result};

const REPOSITORIES: usize = 200;
const BRANCHES: usize = 20;
const FILES: usize = 20;

const LOOP: &str =
    r#"for repo in repo*; do git -C "$repo" status; git -C "$repo" for-each-ref; done"#;

pub const COMPARISONS: &[(&str, Prepare)] = &[
    ("overview", beside_a_loop),
    ("growth-overview", more_branches),
];

fn beside_a_loop(scratch: &Scratch) -> Result<Comparison> {
    let desk = desk(scratch, BRANCHES)?;
    Ok(Comparison {
        task: "overview of 200 repositories with 20 branches each",
        peer_name: "a shell loop of `git status` and `git for-each-ref`".to_owned(),
        closeout: overview::<BRANCHES>(&desk),
        peer: Contender {
            command: desk.command("sh", &["-c", LOOP]),
            did_the_work: |output| {
                output.matches("refs/heads/topic").count() == REPOSITORIES * BRANCHES
                    && output.matches("working tree clean").count() == REPOSITORIES
            },
        },
    })
}

fn more_branches(scratch: &Scratch) -> Result<Comparison> {
    Ok(Comparison {
        task: "overview of 200 repositories with 200 branches each",
        peer_name: "itself on 20 each".to_owned(),
        closeout: overview::<{ 10 * BRANCHES }>(&desk(scratch, 10 * BRANCHES)?),
        peer: overview::<BRANCHES>(&desk(scratch, BRANCHES)?),
    })
}

fn overview<const BRANCHES: usize>(desk: &Place) -> Contender {
    Contender {
        command: desk.command(CLOSEOUT, &["overview"]),
        did_the_work: |output| {
            let proven = format!(", {} safe to delete", BRANCHES / 2);
            output.matches(&proven).count() == REPOSITORIES
        },
    }
}

/// A folder of identical clones. A quarter of their branches each are merged, squashed, pushed and
/// local.
fn desk(scratch: &Scratch, branches: usize) -> Result<Place> {
    let desk = scratch.place(&format!("overview-{branches}"));
    if desk.path.exists() {
        return Ok(desk);
    }
    let first = scratch.place(&format!("overview-{branches}/repo0"));
    first.write(".git/stream", history(branches)?)?;
    first.git(&["init"])?;
    first.git(&["remote", "add", "origin", "../../remote.git"])?;
    let mut import = first.command("git", &["fast-import", "--quiet"]);
    let stream = File::open(first.path.join(".git/stream"))?;
    if !import.stdin(stream).status()?.success() {
        return Err("git fast-import failed".into());
    }
    first.git(&["reset", "--hard"])?;
    for number in 1..REPOSITORIES {
        desk.run("cp", &["-R", "repo0", &format!("repo{number}")])?;
    }
    // A file as young as its index is hashed by every status. Clones in real use are older.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    desk.run("sh", &["-c", LOOP])?;
    Ok(desk)
}

fn history(branches: usize) -> Result<String> {
    let mut clock = 1_700_000_000;
    let mut commit = |branch: &str, from: &str, files: &str| {
        clock += 60;
        format!(
            "commit refs/heads/{branch}\ncommitter B <b@example.invalid> {clock} +0000\ndata 0\n{from}{files}"
        )
    };
    let file = |name: String| format!("M 644 inline {name}\ndata {}\n{name}\n", name.len());
    let files = (0..FILES).map(|number| file(format!("part{}/{number}.txt", number % 4)));
    let mut stream = commit("main", "", &files.collect::<String>());
    for number in 0..branches {
        let topic = format!("topic{number}");
        let work = file(format!("part{}/{topic}.txt", number / 4 % 4));
        stream += &commit(&topic, "from refs/heads/main\n", &work);
        match number % 4 {
            0 => stream += &commit("main", &format!("merge refs/heads/{topic}\n"), &work),
            1 => stream += &commit("main", "", &work),
            2 => writeln!(
                stream,
                "reset refs/remotes/origin/{topic}\nfrom refs/heads/{topic}"
            )?,
            _ => {}
        }
    }
    stream += &commit("main", "", &file("last.txt".to_owned()));
    Ok(stream + "reset refs/remotes/origin/main\nfrom refs/heads/main\n")
}
