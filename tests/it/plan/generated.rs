//! Random histories with planted mistakes. The plan must let the push through, and change nothing else.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{POLICY, edited, large, reasons};
use crate::secrets::token;
use crate::support::{Repo, seeds};

const CONFLICT: &str = concat!(
    "<<<<",
    "<<< ours\nours\n===",
    "====\ntheirs\n>>>>",
    ">>> theirs\n"
);

type Files = BTreeMap<String, String>;

/// What one commit holds, and what it should hold once the mistakes are gone.
#[derive(Clone, Default)]
struct Content {
    committed: Files,
    wanted: Files,
}

struct History {
    repo: Repo,
    dice: Rng,
    content: Content,
    /// The other branches and tags, with what each held when it was made.
    refs: BTreeMap<String, Content>,
    /// The commits that brought something which must not enter history.
    tainted: Vec<String>,
    serial: usize,
}

impl History {
    fn new(seed: u64) -> Self {
        let mut history = Self {
            repo: Repo::topic_with_policy(POLICY),
            dice: Rng::with_seed(seed),
            content: Content::default(),
            refs: BTreeMap::new(),
            tainted: Vec::new(),
            serial: 0,
        };
        for path in ["settings.py", "data.bin", "notes.txt"] {
            history.put(path, format!("first {path}\nof the base\n"), true);
        }
        history.repo.commit("Base");
        history.repo.publish("origin topic:main");
        history.repo.git("branch -f main");
        history
    }

    fn name(&mut self, pattern: &str) -> String {
        self.serial += 1;
        pattern.replace('#', &self.serial.to_string())
    }

    /// Writes a file. One that is not to be kept leaves what is wanted at its path as it was.
    fn put(&mut self, path: &str, text: String, is_kept: bool) {
        self.repo.write(path, &text);
        if is_kept {
            self.content.wanted.insert(path.to_owned(), edited(&text));
        }
        self.content.committed.insert(path.to_owned(), text);
    }

    fn commit(&mut self) -> String {
        let subject = self.name("Change number #.");
        self.repo.commit(&subject)
    }

    fn work(&mut self) {
        let path = self.name("src/work#.txt");
        self.put(&path, format!("{path}\n"), true);
    }

    fn plant(&mut self) {
        let large = String::from_utf8(large(&self.name("#"))).unwrap();
        let secret = format!("T = '{}'\n", token());
        let kind = self.dice.usize(..9);
        let (path, text, is_kept) = match kind {
            0 => ("media/a video #.mp4", large, false),
            1 => ("data.bin", large, false),
            2 => (
                "api#/.env",
                format!("PORT=80\n{}", secret.replace(' ', "")),
                false,
            ),
            3 => ("src/app#.py", format!("import os\n{secret}main()\n"), true),
            4 => (
                "settings.py",
                format!("{}{secret}", self.content.committed["settings.py"]),
                true,
            ),
            5 => (
                "web#/node_modules/.package-lock.json",
                self.name("{#}"),
                false,
            ),
            6 => ("db#.dump", self.name("dump #"), false),
            7 => ("debug#.log", self.name("log #"), false),
            _ => (
                "merged#.txt",
                format!("{}{CONFLICT}", self.name("top #\n")),
                true,
            ),
        };
        let path = self.name(path);
        self.put(&path, text, is_kept);
        self.work();
        let commit = self.commit();
        self.tainted.extend((kind < 7).then_some(commit));
    }

    /// Deletes, fixes, moves or extends one of the files that contain a mistake.
    fn touch_a_mistake(&mut self) {
        let Content { committed, wanted } = self.content.clone();
        let mistakes = committed
            .iter()
            .filter(|(path, text)| wanted.get(*path) != Some(text));
        let Some((path, text)) = self.dice.choice(Vec::from_iter(mistakes)) else {
            return;
        };
        let is_movable = path.starts_with("src/") || path.starts_with("media/");
        match (self.dice.usize(..3), wanted.get(path)) {
            (0, _) if is_movable => {
                let moved = path.replace('/', "/moved-");
                self.repo.git(["mv", path, &moved]);
                self.content.committed.remove(path);
                let is_kept = self.content.wanted.remove(path).is_some();
                self.put(&moved, text.clone(), is_kept);
            }
            (1, Some(_)) if path.ends_with(".py") => {
                self.put(path, format!("more()\n{text}"), true)
            }
            (_, Some(good)) => self.put(path, format!("{good}fixed\n"), true),
            (_, None) => {
                self.repo.git(["rm", "-q", path]);
                self.content.committed.remove(path);
            }
        }
        self.commit();
    }

    fn merge_the_base(&mut self) {
        let path = self.name("theirs#.txt");
        self.repo.land(&path, &path);
        self.repo.git("merge --no-edit main");
        self.put(&path, path.clone(), true);
    }

    fn merge_a_side_branch(&mut self) {
        self.repo.git("switch -c side");
        if self.dice.bool() {
            self.plant();
        } else {
            self.work();
            self.commit();
        }
        self.repo.git("switch topic");
        self.repo
            .git(["commit", "--allow-empty", "-m", "Meanwhile"]);
        self.repo.git("merge --no-edit side");
        self.repo.git("branch -D side");
    }

    fn leave_a_ref(&mut self) {
        let (name, content) = (self.name("ref#"), self.content.clone());
        match self.dice.usize(..4) {
            0 => self.repo.git(["tag", &name]),
            1 => self.repo.git(["tag", "-m", "Annotated", &name]),
            _ => self.repo.git(["branch", &name]),
        };
        self.refs.insert(name, content);
    }

    fn stack_a_branch(&mut self) {
        let (name, below) = (self.name("upper#"), self.content.clone());
        self.repo.git(["switch", "-c", &name]);
        self.work();
        self.commit();
        self.repo.git("switch topic");
        self.refs
            .insert(name, std::mem::replace(&mut self.content, below));
    }

    fn dirty(&mut self) {
        let repo = &self.repo;
        repo.write(".git/info/exclude", "*.cache\n");
        repo.write("build.cache", "ignored");
        repo.write("untracked.txt", "untracked");
        let tracked = repo.git("ls-files").replace(".closeout.toml", "README.md");
        for _ in 0..self.dice.usize(..3) {
            let path = self.dice.choice(Vec::from_iter(tracked.lines())).unwrap();
            repo.write(path, "uncommitted\n");
            match self.dice.usize(..5) {
                0 => drop(repo.git(["update-index", "--assume-unchanged", path])),
                1 => drop(repo.git(["update-index", "--skip-worktree", path])),
                2 if repo.try_git(["add", path]).status == 0 => {
                    repo.write(path, "uncommitted again\n")
                }
                _ => {}
            }
        }
    }
}

/// The files of a revision, apart from those that every test repository has.
fn files_of(repo: &Repo, revision: &str) -> Files {
    let listing = repo.git([
        "grep",
        "-a",
        "-z",
        "",
        revision,
        "--",
        ":!.closeout.toml",
        ":!README.md",
    ]);
    let mut files = Files::new();
    for (name, line) in listing.lines().filter_map(|line| line.split_once('\0')) {
        let text = files
            .entry(name[revision.len() + 1..].to_owned())
            .or_default();
        *text += &format!("{line}\n");
    }
    files
}

fn check(seed: u64) {
    let mut history = History::new(seed);
    let is_signed = history.dice.usize(..4) == 0;
    if is_signed {
        history.repo.add_signing_key();
        history.repo.git("config commit.gpgSign true");
    }
    let (steps, mut has_merged_base) = (history.dice.usize(1..7), false);
    let planted_at = history.dice.usize(..steps);
    for step in 0..steps {
        match history.dice.usize(..8) {
            _ if step == planted_at => history.plant(),
            0 => history.plant(),
            1 | 2 => history.touch_a_mistake(),
            3 => {
                has_merged_base |= history.repo.id("topic") != history.repo.id("main");
                history.merge_the_base();
            }
            4 => history.merge_a_side_branch(),
            5 => history.leave_a_ref(),
            6 => history.stack_a_branch(),
            _ => {
                history.work();
                history.commit();
            }
        }
    }
    if is_signed && history.dice.bool() {
        history.repo.git("config --unset commit.gpgSign");
    }
    if history.dice.usize(..4) == 0 {
        history.repo.git("switch main");
    }
    history.dirty();
    let History {
        repo,
        mut dice,
        content,
        refs,
        tainted,
        ..
    } = history;
    let (mut pushed, unpushed): (BTreeMap<_, _>, BTreeMap<_, _>) =
        refs.into_iter().partition(|_| dice.bool());
    pushed.insert("topic".to_owned(), content);
    let push = format!(
        "origin {}",
        Vec::from_iter(pushed.keys().cloned()).join(" ")
    );

    let run = repo.dry_push(&push);
    if run.status == 0 {
        let is_fixed = |one: &Content| one.committed == one.wanted;
        return assert!(tainted.is_empty() && pushed.values().all(is_fixed), "{run}");
    }
    let old = BTreeMap::from_iter(
        pushed
            .keys()
            .chain(unpushed.keys())
            .map(|name| (name, repo.id(name))),
    );
    let (mut files, head) = (repo.working_files(), repo.git("symbolic-ref HEAD"));
    let staged_edits = || repo.try_git("grep --cached uncommitted").stdout;
    let (staged, base) = (staged_edits(), repo.id("main"));
    let staged_paths = repo.git("diff --cached --name-only");
    for file in repo.carry_out(&run) {
        files
            .entry(file)
            .and_modify(|text| *text = edited(str::from_utf8(text).unwrap()).into());
    }

    let again = repo.dry_push(&push);
    assert!(again.status == 0, "{run}\n{again}");
    assert_eq!(repo.working_files(), files, "{run}");
    assert_eq!(staged_edits(), staged, "{run}");
    assert_eq!(repo.git("diff --cached --name-only"), staged_paths, "{run}");
    assert_eq!(
        [repo.git("symbolic-ref HEAD"), repo.id("main")],
        [head, base],
        "{run}"
    );
    assert_eq!(repo.git("worktree list").lines().count(), 1, "{run}");
    for (name, content) in &pushed {
        let mut wanted = content.wanted.clone();
        wanted
            .values_mut()
            .for_each(|text| *text = format!("{}\n", text.trim_end()));
        assert_eq!(files_of(&repo, name), wanted, "{name}\n{run}");
        assert_eq!(
            repo.git(["diff", "main", name, "--", "README.md"]),
            "",
            "{run}"
        );
        let messages = repo.git(["log", "--format=%B", name]);
        for subject in repo.git(["log", "--format=%s", &old[name]]).lines() {
            assert!(messages.contains(subject), "{name} lost {subject}\n{run}");
        }
    }
    assert_eq!(repo.is_signed("topic"), is_signed, "{run}");
    if has_merged_base {
        assert!(repo.contains("topic", "main"), "{run}");
        assert_ne!(repo.git("rev-list --merges main..topic"), "", "{run}");
    }
    let named = reasons(&run);
    for name in unpushed.keys() {
        assert_eq!(repo.id(name), old[name], "{run}");
        let is_named = [',', '.']
            .iter()
            .any(|end| named.contains(&format!(" {name}{end}")));
        let is_affected = tainted.iter().any(|commit| repo.contains(name, commit));
        assert_eq!(is_named, is_affected, "{name}\n{run}");
    }
}

#[test]
fn the_plan_lets_the_push_through_and_changes_nothing_else() {
    let failed = seeds(40).filter(|seed| std::panic::catch_unwind(|| check(*seed)).is_err());
    assert_eq!(Vec::from_iter(failed), [0; 0], "these seeds fail");
}
