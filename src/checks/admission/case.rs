//! Paths that differ only in case, which macOS and Windows cannot hold side by side.

use std::collections::{HashMap, HashSet};

use crate::checks::{Answer, Draft, GitContext, quoted};
use crate::codes::Code;
use crate::git::{self, BString, ByteSlice, Snapshot};

/// The names in one folder that collide, each with one of its twins.
type Twins = HashMap<BString, BString>;

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let store = context.target.repo.store();
    let Some(tree) = context.target.tree()? else {
        return Ok(());
    };
    let tip = store.snapshot(tree);
    let mut folders: HashMap<&[u8], Twins> = HashMap::new();
    let mut reported = HashSet::new();
    for change in context.additions_at_tip(|_| true)? {
        let mut start = 0;
        for name in change.path.split_str("/") {
            let (folder, path) = (&change.path[..start], &change.path[..start + name.len()]);
            start += name.len() + 1;
            if !folders.contains_key(folder) {
                folders.insert(folder, twins_in(&tip, folder)?);
            }
            let Some(twin) = folders[folder].get(name.as_bstr()) else {
                continue;
            };
            let twin: BString = [folder, twin].concat().into();
            if !reported.insert(path.to_lowercase()) || existed_together(context, path, &twin)? {
                continue;
            }
            let draft = Draft::new(
                Code::CaseCollision,
                format!("{} and {twin} differ only in case", path.as_bstr()),
                format!("rename one of them: git mv -- {} NEW_NAME", quoted(path)),
            );
            answer.add(context.place(draft, change, answer)?);
        }
    }
    Ok(())
}

fn twins_in(tip: &Snapshot<'_>, folder: &[u8]) -> git::Result<Twins> {
    let listing = tip.list(folder)?;
    let mut folded: Vec<_> = listing
        .keys()
        .map(|name| (name.to_lowercase(), name))
        .collect();
    folded.sort_unstable();
    let mut twins = Twins::new();
    for pair in folded.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
        twins.insert(pair[0].1.clone(), pair[1].1.clone());
        twins.insert(pair[1].1.clone(), pair[0].1.clone());
    }
    Ok(twins)
}

/// A collision that was there before the range is not charged to it.
fn existed_together(context: &GitContext<'_>, one: &[u8], other: &[u8]) -> git::Result<bool> {
    let store = context.target.repo.store();
    for tree in context.target.starting_trees()? {
        if store.lookup(tree, one)?.is_some() && store.lookup(tree, other)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
