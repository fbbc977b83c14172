//! The pre-receive hook: beside the client's on the same push, under load, and on a tree bomb.

use std::fmt::Write;
use std::process::Command;

use crate::hook::{hook_over, our_hook};
use crate::scratch::{CLOSEOUT, Place, Scratch};
use crate::timing::{Comparison, Contender};
use crate::{Prepare, Result};

const MANY_REFS: usize = 100_000;
const PUSHERS: usize = 16;
const CLIENT: &str = "the client's hook";

pub const COMPARISONS: &[(&str, Prepare)] = &[
    ("server", one_commit),
    ("server-20", twenty_commits),
    ("server-refs", beside_many_refs),
    ("server-stacked", on_another_branch),
    ("server-16", during_a_repack),
    ("server-bomb", tree_bomb),
];

/// A bare repository and its clone, each with its hook.
struct Pair {
    server: Place,
    client: Place,
}

impl Pair {
    fn new(scratch: &Scratch, name: &str) -> Result<Self> {
        let (top, bare) = (scratch.place("."), format!("{name}.git"));
        top.git(&["clone", "--bare", "remote.git", &bare])?;
        top.git(&["clone", &bare, name])?;
        let (server, client) = (scratch.place(&bare), scratch.place(name));
        server.run(CLOSEOUT, &["install", "--server"])?;
        client.run(CLOSEOUT, &["install"])?;
        Ok(Self { server, client })
    }

    /// Branches on the server, spread over its history.
    fn add_many_refs(&self) -> Result<()> {
        let commits = self.server.git(&["rev-list", "HEAD"])?;
        let mut packed = String::new();
        for (number, commit) in commits.lines().cycle().take(MANY_REFS).enumerate() {
            writeln!(packed, "{commit} refs/heads/many/{number:06}")?;
        }
        let format = "--format=%(objectname) %(refname)";
        packed += &self.server.git(&["for-each-ref", format])?;
        self.server.write("packed-refs", packed + "\n")?;
        // git marks the file as sorted only when it rewrites it, and on a real server it is sorted.
        self.server.git(&["branch", "last", "HEAD"])?;
        self.server.git(&["pack-refs", "--all"]).map(drop)
    }

    fn commit(&self, commits: usize) -> Result<String> {
        for _ in 0..commits {
            let name = format!("added/{}.txt", self.client.git(&["rev-parse", "HEAD"])?);
            self.client.write(&name, name.repeat(30))?;
            self.client.commit("Add a file")?;
        }
        self.client.git(&["rev-parse", "HEAD"])
    }

    /// The server's hook as git starts it, with what the server lacks in quarantine.
    fn receiving(&self, old: &str, new: &str, name: &str) -> Result<Command> {
        let objects = self.server.path.join("objects");
        let quarantine = objects.join("tmp_objdir-incoming");
        std::fs::create_dir(&quarantine)?;
        let in_quarantine = [
            ("GIT_QUARANTINE_PATH", &quarantine),
            ("GIT_OBJECT_DIRECTORY", &quarantine),
            ("GIT_ALTERNATE_OBJECT_DIRECTORIES", &objects),
        ];
        let send = "git rev-list --objects \"$0\" --not --remotes | git pack-objects -q --stdout |
            GIT_OBJECT_DIRECTORY=\"$1\" git unpack-objects -q";
        let folder = quarantine.to_string_lossy();
        self.client.run("sh", &["-c", send, new, &folder])?;
        self.server
            .write("input", format!("{old} {new} {name}\n"))?;
        let mut hook = (self.server).command("git", &["hook", "run", "--to-stdin=input"]);
        hook.arg("pre-receive").envs(in_quarantine);
        Ok(hook)
    }

    /// A push of the client's branch with this many new commits, over `old`.
    fn compare(&self, task: &'static str, old: &str, commits: usize) -> Result<Comparison> {
        let new = self.commit(commits)?;
        let branch = self.client.git(&["symbolic-ref", "HEAD"])?;
        Ok(Comparison {
            task,
            peer_name: CLIENT.into(),
            closeout: our_hook(self.receiving(old, &new, &branch)?),
            peer: our_hook(hook_over(&self.client, old)?),
        })
    }
}

fn one_commit(scratch: &Scratch) -> Result<Comparison> {
    let pair = Pair::new(scratch, "server-1")?;
    pair.compare("server's hook, 1 commit", &pair.commit(0)?, 1)
}

fn twenty_commits(scratch: &Scratch) -> Result<Comparison> {
    let pair = Pair::new(scratch, "server-20")?;
    pair.compare("server's hook, 20 commits", &pair.commit(0)?, 20)
}

fn beside_many_refs(scratch: &Scratch) -> Result<Comparison> {
    let pair = Pair::new(scratch, "server-refs")?;
    pair.add_many_refs()?;
    let task = "server's hook, 1 commit, 100,000 refs that the client lacks";
    pair.compare(task, &pair.commit(0)?, 1)
}

/// A branch on top of another. The hook must list all refs to learn that the server has already
/// accepted the lower one.
fn on_another_branch(scratch: &Scratch) -> Result<Comparison> {
    let pair = Pair::new(scratch, "server-stacked")?;
    pair.add_many_refs()?;
    pair.client.git(&["switch", "--create", "below"])?;
    let absent = "0".repeat(pair.commit(1)?.len());
    pair.client.git(&["push", "origin", "below"])?;
    // A clone writes its refs as one file, where a fetch would write 100,000.
    let name = "server-stacked-all";
    (scratch.place(".")).git(&["clone", "--branch=below", "server-stacked.git", name])?;
    let client = scratch.place(name);
    client.git(&["switch", "--create", "above"])?;
    client.run(CLOSEOUT, &["install"])?;
    let task = "server's hook, a new branch on another, 100,000 refs on both sides";
    Pair { client, ..pair }.compare(task, &absent, 1)
}

/// Each push has new objects. The odd ones hold a file that is too large.
const PUSHES_AT_ONCE: &str = r#"
git -C "$0" repack -adq &
for n in $(seq "$1"); do
    (
        blob=$( (echo "$$ $n"; head -c $((n % 2 * 6000000)) /dev/zero) | git hash-object -w --stdin)
        tree=$( (git ls-tree HEAD; printf '100644 blob %s\tpushed.bin\n' "$blob") | git mktree)
        commit=$(git commit-tree -m Add -p HEAD "$tree")
        said=$(git push --no-verify origin "+$commit:refs/heads/pusher-$n" 2>&1)
        case "$? $((n % 2)) $said" in
            "1 1 "*file_too_large* | "0 0 "*"convergence pass"*) echo right ;;
            "0 "*) echo stored ;;
            *) echo "$said" ;;
        esac
    ) &
done
wait
"#;

fn during_a_repack(scratch: &Scratch) -> Result<Comparison> {
    let pushes = |pair: &Pair| {
        let server = pair.server.path.to_string_lossy();
        let arguments = ["-c", PUSHES_AT_ONCE, &server, &PUSHERS.to_string()];
        pair.client.command("sh", &arguments)
    };
    let (ours, bare) = (
        Pair::new(scratch, "busy")?,
        Pair::new(scratch, "busy-bare")?,
    );
    bare.server.run(CLOSEOUT, &["uninstall"])?;
    Ok(Comparison {
        task: "16 pushes at once during a repack, each answered rightly",
        peer_name: "the same with no hook".into(),
        closeout: Contender {
            command: pushes(&ours),
            did_the_work: |output| output.lines().filter(|l| *l == "right").count() == PUSHERS,
        },
        peer: Contender {
            command: pushes(&bare),
            did_the_work: |output| output.lines().filter(|l| *l == "stored").count() == PUSHERS,
        },
    })
}

/// Nine trees, each of which names the next ten times.
const BILLION_PATHS: &str = r#"
entry="100644 blob $(echo bomb | git hash-object -w --stdin)"
for _ in $(seq 9); do
    tree=$(for n in $(seq 10); do printf '%s\t%s\n' "$entry" "$n"; done | git mktree)
    entry="040000 tree $tree"
done
git commit-tree -m Repeat -p HEAD "$tree"
"#;

fn tree_bomb(scratch: &Scratch) -> Result<Comparison> {
    let pair = Pair::new(scratch, "bombed")?;
    let commit = pair.client.run("sh", &["-c", BILLION_PATHS])?;
    // A run that exceeds the limit does not count.
    pair.server.git(&["config", "closeout.maxMemory", "256m"])?;
    let refused = |flag: &str| Contender {
        command: pair.client.command(
            "sh",
            &[
                "-c",
                &format!("! git push {flag} origin {commit}:refs/heads/bomb"),
            ],
        ),
        did_the_work: |output| output.contains("too_many_files"),
    };
    Ok(Comparison {
        task: "a push of a billion paths, refused within 256 MiB",
        peer_name: CLIENT.into(),
        closeout: refused("--no-verify"),
        peer: refused("--verify"),
    })
}
