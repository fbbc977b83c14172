//! Generated histories: conflicts against `git merge-tree`, and "integrated" against a model.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::generated::{Files, Import, Merge, for_each_seed};
use crate::support::Run;

const FILE: &str = "100644";
const FOLDERS: [&str; 5] = ["", "a/", "a/b/", "c/", "d/"];

#[track_caller]
fn assert_agrees_with_git(seed: u64, run: &Run, merge: &Merge) {
    let findings = run.findings("merge_conflict");
    let paths: Vec<_> = findings
        .iter()
        .map(|f| f["path"].as_str().unwrap())
        .collect();
    assert_eq!(run.receipt()["status"], "pass", "seed {seed}\n{run}");
    assert_eq!(paths.is_empty(), merge.is_clean, "seed {seed}\n{run}");
    if !merge.paths.is_empty() {
        let mut paths = paths;
        paths.sort_unstable();
        assert_eq!(paths, merge.paths, "seed {seed}\n{run}");
    }
    let has_diverged = run.fact("admission", "ahead") * run.fact("admission", "behind") > 0;
    if let (true, Some(expected)) = (merge.is_clean && has_diverged, &merge.tree) {
        let tree = &run.check("admission")["facts"]["merged_tree"];
        assert_eq!(*tree, **expected, "seed {seed}\n{run}");
    }
}

fn add(files: &mut Files, path: String, file: (&'static str, String)) {
    let is_inside = |inner: &str, outer: &str| inner.starts_with(&format!("{outer}/"));
    files.retain(|other, _| !is_inside(other, &path) && !is_inside(&path, other));
    files.insert(path, file);
}

fn edited(rng: &mut Rng, content: &str) -> String {
    let mut lines: Vec<_> = content.lines().map(str::to_owned).collect();
    let at = rng.usize(..lines.len());
    match rng.u8(..4) {
        0 if lines.len() > 1 => drop(lines.remove(at)),
        1 => lines.insert(at, "}".to_owned()),
        _ => lines[at] = format!("edit {}", rng.u8(..3)),
    }
    lines.join("\n") + "\n"
}

fn change(rng: &mut Rng, files: &mut Files) {
    let folder = rng.choice(FOLDERS).unwrap();
    let new = format!(
        "{folder}{}",
        rng.choice(["f", "g", "h", "i", "j", "b"]).unwrap()
    );
    let known = rng.choice(files.clone());
    match (rng.u8(..20), known) {
        (0..6, Some((path, (mode, content)))) if mode != "160000" => {
            add(files, path, (mode, edited(rng, &content)))
        }
        (6..8, Some((path, _))) => drop(files.remove(&path)),
        (kind @ 8..12, Some((path, (mode, content)))) => {
            files.remove(&path);
            let is_exact = kind < 10 || mode == "160000";
            let content = if is_exact {
                content
            } else {
                edited(rng, &content)
            };
            add(files, new, (mode, content));
        }
        (12, _) => {
            let old = rng.choice(&FOLDERS[1..]).unwrap();
            let moved: Vec<_> = files
                .extract_if(.., |path, _| path.starts_with(old))
                .collect();
            for (path, file) in moved {
                add(files, path.replacen(old, folder, 1), file);
            }
        }
        (13, Some((path, (FILE, content)))) => add(
            files,
            path,
            (rng.choice(["100755", "120000"]).unwrap(), content),
        ),
        (14, _) => add(files, new, ("160000", rng.u8(1..4).to_string().repeat(40))),
        (15, _) => add(files, new, (FILE, format!("\0binary {}\n", rng.u8(..3)))),
        _ => {
            let tag = rng.u8(..40);
            add(
                files,
                new,
                (FILE, (0..10).map(|n| format!("{tag} line {n}\n")).collect()),
            );
        }
    }
}

/// Three lines of work that merge one another now and then. Returns whether two crossed.
fn tangle(seed: u64, import: &mut Import) -> bool {
    let rng = &mut Rng::with_seed(seed);
    let mut files = Files::new();
    (0..14).for_each(|_| change(rng, &mut files));
    let mut lines = vec![(import.commit(&[], &files), files); 3];
    let mut is_crossed = false;
    for round in 0..rng.usize(1..5) {
        let before = lines.clone();
        let crosses = round > 0 && rng.bool();
        is_crossed |= crosses;
        for (position, (mark, files)) in lines.iter_mut().enumerate() {
            let mut parents = vec![*mark];
            for (other, (other_mark, theirs)) in before.iter().enumerate() {
                if crosses && other != position && (other < 2 || rng.bool()) {
                    parents.push(*other_mark);
                    for (path, file) in theirs.clone() {
                        if rng.bool() {
                            add(files, path, file);
                        }
                    }
                }
            }
            (0..rng.usize(..3)).for_each(|_| change(rng, files));
            *mark = import.commit(&parents, files);
        }
    }
    import.name_sides(seed, lines[0].0, lines[1].0);
    is_crossed
}

#[test]
fn conflicts_and_merged_trees_are_those_of_git() {
    let settings = [
        "merge.directoryRenames conflict",
        "merge.directoryRenames true",
        "merge.renames false",
        "merge.directoryRenames false",
        "merge.renameLimit 1",
    ];
    for_each_seed(75, &settings, tangle, |seed, is_crossed, run, merge| {
        assert_agrees_with_git(seed, run, merge);
        format!("criss-cross: {is_crossed}, clean: {}", merge.is_clean)
    });
}

/// A value for each slot of each file that exists. The last slot is the file's mode.
type Model = BTreeMap<(u8, u8), u8>;
const SLOTS: u8 = 4;

/// The slots look alike, so that an edit of one can be mistaken for an edit of another.
fn render(model: &Model) -> Files {
    let mut files = Files::new();
    for ((file, slot), value) in model {
        let entry = files.entry(format!("dir{}/file{file}", file % 2));
        let (mode, content) = entry.or_insert((FILE, String::new()));
        if *slot == SLOTS - 1 {
            *mode = [FILE, "100755"][usize::from(*value)]
        } else {
            *content += &format!("file {file} block {slot}\n{{\n  value {value}\n}}\n\n")
        }
    }
    files
}

fn edit(rng: &mut Rng, model: &mut Model, values: std::ops::Range<u8>) {
    let (file, slot) = (rng.u8(..4), rng.u8(..SLOTS));
    if !model.contains_key(&(file, 0)) {
        model.extend((0..SLOTS).map(|slot| ((file, slot), 0)));
    } else if rng.u8(..8) == 0 {
        model.retain(|key, _| key.0 != file);
    } else {
        model.insert(
            (file, slot),
            if slot == SLOTS - 1 {
                rng.u8(..2)
            } else {
                rng.u8(values)
            },
        );
    }
}

/// Makes in `model` the change from `old` to `new`.
fn apply(model: &mut Model, old: &Model, new: &Model) {
    model.retain(|key, _| new.contains_key(key) || !old.contains_key(key));
    for (key, value) in new {
        if old.get(key) != Some(value) && (model.contains_key(key) || !old.contains_key(key)) {
            model.insert(*key, *value);
        }
    }
}

/// Each side's states from the fork on, and whether the base plainly took all of the topic.
struct Story {
    topic: Vec<Model>,
    base: Vec<Model>,
    is_plain: bool,
}

fn story(seed: u64, import: &mut Import) -> Story {
    let rng = &mut Rng::with_seed(seed);
    let fork: Model = (0..3)
        .flat_map(|file| (0..SLOTS).map(move |slot| ((file, slot), 0)))
        .collect();
    let mut topic = vec![fork.clone()];
    for _ in 0..rng.usize(1..4) {
        let mut next = topic[topic.len() - 1].clone();
        match &topic[..] {
            [.., before, last] if rng.u8(..3) == 0 => {
                let file = rng.u8(..4);
                next = last
                    .clone()
                    .into_iter()
                    .filter(|(key, _)| key.0 != file)
                    .collect();
                next.extend(before.iter().filter(|(key, _)| key.0 == file));
            }
            _ => (0..rng.usize(1..3)).for_each(|_| edit(rng, &mut next, 1..3)),
        }
        topic.push(next);
    }
    let tip = &topic[topic.len() - 1];
    let (mut base, mut is_plain) = (vec![fork.clone()], false);
    for round in 0..rng.usize(1..5) {
        let mut next = base[round].clone();
        let (kind, slot) = (rng.u8(..8), (rng.u8(..4), rng.u8(..SLOTS - 1)));
        is_plain = is_plain && kind >= 6 || round == 0 && kind < 3;
        match kind {
            0..3 => apply(&mut next, &fork, tip),
            3 => apply(&mut next, &fork, rng.choice(&topic).unwrap()),
            4 => apply(&mut next, rng.choice(&topic).unwrap(), &fork),
            5 => edit(rng, &mut next, 0..3),
            _ => drop(
                next.entry(slot)
                    .and_modify(|value| *value = 10 + round as u8),
            ),
        }
        base.push(next);
    }
    let root = import.commit(&[], &render(&fork));
    // A merge commit can do work too.
    let side = import.commit(&[root], &render(&fork));
    let topic_tip = topic[1..].iter().fold(root, |parent, state| {
        import.commit(
            &[parent, side][..rng.choice([1, 1, 1, 2]).unwrap()],
            &render(state),
        )
    });
    let base_tip = (base[1..].iter()).fold(root, |parent, state| {
        import.commit(&[parent], &render(state))
    });
    import.name_sides(seed, base_tip, topic_tip);
    is_plain &= *tip != fork;
    Story {
        topic,
        base,
        is_plain,
    }
}

impl Story {
    /// Wherever the topic changed something, the base has had its last value, and has not gone
    /// back to one that the topic gave up.
    fn base_holds_the_work(&self) -> bool {
        let (tip, now) = (self.topic.last().unwrap(), self.base.last().unwrap());
        let mut slots = (0..4).flat_map(|file| (0..SLOTS).map(move |slot| (file, slot)));
        slots.all(|slot| {
            let mut given_up: BTreeSet<_> =
                self.topic.iter().map(|state| state.get(&slot)).collect();
            given_up.remove(&tip.get(&slot));
            let had_it = self
                .base
                .iter()
                .any(|state| state.get(&slot) == tip.get(&slot));
            had_it && !given_up.contains(&now.get(&slot))
        })
    }
}

#[test]
fn integrated_work_is_really_in_the_base() {
    for_each_seed(
        75,
        &["merge.renames true"],
        story,
        |seed, story, run, merge| {
            assert_agrees_with_git(seed, run, merge);
            let is_integrated = run.codes().contains(&"already_integrated");
            let is_held = story.base_holds_the_work();
            let (topic, base) = (&story.topic, &story.base);
            assert!(
                is_held || !is_integrated,
                "seed {seed} loses work: {topic:?}\n{base:?}\n{run}"
            );
            assert!(
                is_integrated || !story.is_plain,
                "seed {seed} was squashed: {topic:?}\n{base:?}\n{run}"
            );
            let has_work = topic.first() != topic.last();
            format!(
                "held: {}, integrated: {is_integrated}, clean: {}",
                is_held && has_work,
                merge.is_clean
            )
        },
    );
}
