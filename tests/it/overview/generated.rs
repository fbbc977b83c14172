//! On generated histories, deleting whatever was called safe loses no change. git is the judge.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{look, run_printed};
use crate::support::{Repo, seeds};

const FILES: [&str; 3] = ["a.txt", "b.txt", "deep/c.txt"];
const BRANCHES: usize = 6;

struct World {
    repo: Repo,
    random: Rng,
    edits: usize,
}

impl World {
    /// Every edit writes a line that no other does, so the line stands for the change.
    fn edit(&mut self, place: &Repo) -> String {
        self.edits += 1;
        let line = format!("change-{}", self.edits);
        if self.random.bool() {
            place.write(format!("{line}.txt"), format!("{line}\n"));
            return line;
        }
        let file = FILES[self.random.usize(..FILES.len())];
        let text = place.read(file);
        let mut lines: Vec<_> = text.lines().collect();
        lines.insert(self.random.usize(..=lines.len()), &line);
        place.write(file, lines.join("\n") + "\n");
        line
    }

    fn work(&mut self, place: &Repo) {
        self.edit(place);
        place.commit("Work");
    }

    fn land(&mut self, name: &str) {
        let command = match self.random.usize(..6) {
            0 => format!("merge --no-ff {name}"),
            1 => format!("cherry-pick main..{name}"),
            2 => format!("cherry-pick {name}"),
            3 => format!("merge --squash {name}~"),
            _ => format!("merge --squash {name}"),
        };
        let script = format!(
            "git {command} && git commit --allow-empty -m Land || {{ git cherry-pick --abort; git reset --hard; }}"
        );
        self.repo.shell(&script).exits(0);
    }

    /// Returns the branch's worktree, if it keeps one.
    fn add_branch(&mut self, name: &str) -> Option<Repo> {
        let side = self.repo.add_worktree(name);
        for _ in 0..self.random.usize(1..3) {
            self.work(&side);
        }
        if self.random.bool() {
            self.work(&self.repo.sibling("work"));
        }
        if self.random.usize(..5) > 0 {
            self.land(name);
        }
        if self.random.usize(..4) > 0 {
            self.repo.git("push origin main");
        }
        match self.random.usize(..10) {
            0 => self.work(&side),
            1 => drop(self.edit(&side)),
            2 => {
                side.git(format!(
                    "update-index --assume-unchanged {}",
                    FILES.join(" ")
                ));
                self.edit(&side);
            }
            3 => {
                side.git("switch --detach");
                self.work(&side);
            }
            4 => side.write(".env", format!("change-of-{name}\n")),
            5 => drop(side.git("switch --detach")),
            6 => {}
            _ => {
                self.repo.git(["worktree", "remove", side.location()]);
                return None;
            }
        }
        Some(side)
    }
}

/// The changes that the remote's base holds, and those that a local branch or a file on disk does.
fn changes(repo: &Repo, worktrees: &[Repo]) -> BTreeSet<String> {
    let on_branches = "git grep -h change- $(git for-each-ref --format='%(refname)' refs/heads | grep -v heads/main)";
    let mut text = repo.shell(on_branches).stdout;
    text += &repo.origin().try_git("grep -h change- main").stdout;
    for side in worktrees.iter().filter(|side| side.root().exists()) {
        text += &side.shell("grep -rh change- .").stdout;
    }
    text.lines().map(str::to_owned).collect()
}

#[test]
fn deleting_what_was_called_safe_loses_no_change() {
    let (mut deleted, mut kept) = (0, 0);
    for seed in seeds(8) {
        let repo = Repo::published();
        for file in FILES {
            repo.write(
                file,
                String::from_iter((0..30).map(|n| format!("line {n}\n"))),
            );
        }
        repo.commit_file(".gitignore", ".env\n");
        repo.git("push origin main");
        let (random, edits) = (Rng::with_seed(seed), 0);
        let mut world = World {
            repo,
            random,
            edits,
        };
        let names = (0..BRANCHES).map(|number| format!("topic{number}"));
        let worktrees: Vec<_> = names.filter_map(|name| world.add_branch(&name)).collect();
        let repo = &world.repo;
        // What only the local main holds must not count as saved, so it is thrown away afterwards.
        let before = changes(repo, &worktrees);
        let seen = look(repo, "");
        run_printed(repo, "", "To delete");
        run_printed(repo, "", "These also");
        repo.git("reset --hard origin/main");
        let after = changes(repo, &worktrees);
        let lost: Vec<_> = before.difference(&after).collect();
        assert!(lost.is_empty(), "seed {seed} lost {lost:?}: {seen:#}");

        for branch in seen["branches"].as_array().unwrap() {
            let is_there =
                repo.has_ref(&format!("refs/heads/{}", branch["name"].as_str().unwrap()));
            assert!(is_there || branch["safe_to_delete"] == true, "seed {seed}");
            *(if is_there { &mut kept } else { &mut deleted }) += 1;
        }
    }
    assert!(deleted >= 8 && kept >= 16, "{deleted} deleted, {kept} kept");
}
