//! Many repositories against a loop of `git status`, and a large mirror against `diff -rq`.

use std::process::Command;

use crate::scratch::{CLOSEOUT, Place, Scratch};
use crate::timing::{Comparison, Contender, transcript};
use crate::{Prepare, Result};

const REPOSITORIES: usize = 50;
const FILES_A_REPOSITORY: usize = 20;
const MIRROR_FILES: usize = 100_000;
const FILES_A_FOLDER: usize = 100;

const STATUS_LOOP: &str = r#"for repo in repo*; do git -C "$repo" status; done"#;
const MIRROR_POLICY: &str = "\
[checks.backup]
kind = 'mirror'
source = 'source'
copies = 'copy'
required = 'merge'
";

pub const COMPARISONS: &[(&str, Prepare)] = &[("repositories", repositories), ("mirror", mirror)];

fn repositories(scratch: &Scratch) -> Result<Comparison> {
    let desk = plain_folder(scratch, "repositories");
    for file in 0..FILES_A_REPOSITORY {
        desk.write(
            &format!("origin/part{}/{file}.txt", file % 4),
            content(file),
        )?;
    }
    for step in ["init", "add --all", "commit --message Start"] {
        desk.git(&Vec::from_iter(
            ["-C", "origin"].into_iter().chain(step.split(' ')),
        ))?;
    }
    let mut policy = String::new();
    for name in (0..REPOSITORIES).map(|number| format!("repo{number}")) {
        desk.git(&["clone", "origin", &name])?;
        policy += &format!("[checks.{name}]\nkind = 'admission'\npath = '{name}'\n");
    }
    desk.write(".closeout.toml", policy)?;
    // A file as young as its index is hashed by every status. Clones in real use are older.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    desk.run("sh", &["-c", STATUS_LOOP])?;

    let mut ours = desk.command(CLOSEOUT, &["gate"]);
    let mut theirs = desk.command("sh", &["-c", STATUS_LOOP]);
    desk.write("repo7/benchmark-control", "")?;
    both_name_the_control([&mut ours, &mut theirs])?;
    std::fs::remove_file(desk.path.join("repo7/benchmark-control"))?;
    Ok(Comparison {
        task: "50 small repositories",
        peer_name: "a shell loop of `git status`".to_owned(),
        closeout: Contender {
            command: ours,
            did_the_work: |output| output.matches(": main").count() == REPOSITORIES,
        },
        peer: Contender {
            command: theirs,
            did_the_work: |output| output.matches("working tree clean").count() == REPOSITORIES,
        },
    })
}

fn mirror(scratch: &Scratch) -> Result<Comparison> {
    let desk = plain_folder(scratch, "mirror");
    desk.write(".closeout.toml", MIRROR_POLICY)?;
    for top in ["source", "copy"] {
        for file in 0..MIRROR_FILES {
            desk.write(
                &format!("{top}/{}/{file}.txt", file / FILES_A_FOLDER),
                content(file),
            )?;
        }
        desk.write(&format!("{top}/benchmark-control"), &top[..4])?;
    }
    let mut ours = desk.command(CLOSEOUT, &["gate"]);
    let mut theirs = desk.command("diff", &["-rq", "source", "copy"]);
    both_name_the_control([&mut ours, &mut theirs])?;
    for top in ["source", "copy"] {
        std::fs::remove_file(desk.path.join(top).join("benchmark-control"))?;
    }
    Ok(Comparison {
        task: "a mirror of 100,000 files",
        peer_name: "`diff -rq`".to_owned(),
        closeout: Contender {
            command: ours,
            did_the_work: |output| output.contains("100000 files"),
        },
        // It prints nothing for equal trees, so only the control run shows that it compares them.
        peer: Contender {
            command: theirs,
            did_the_work: str::is_empty,
        },
    })
}

/// A folder of the scratch space that is in no repository.
fn plain_folder(scratch: &Scratch, name: &str) -> Place {
    let mut place = scratch.remote();
    place.path.set_file_name(name);
    place
}

/// From 20 bytes to about 4 KiB.
fn content(file: usize) -> String {
    format!("Line of file {file:06}\n").repeat(1 + file % 200)
}

fn both_name_the_control(commands: [&mut Command; 2]) -> Result<()> {
    for command in commands {
        let text = transcript(&command.output()?);
        if !text.contains("benchmark-control") {
            return Err(format!("{command:?} missed the planted difference:\n{text}").into());
        }
    }
    Ok(())
}
