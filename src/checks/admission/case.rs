//! Paths that differ only in case, which macOS and Windows cannot hold side by side.

use std::collections::{HashMap, HashSet};

use crate::checks::{Answer, Draft, GitContext, Step, quoted};
use crate::git::{self, BString, ByteSlice, Change, ObjectId, Snapshot};
use crate::model::codes::Code;

/// The names in one folder that collide, each with one of its twins.
type Twins = HashMap<BString, BString>;

/// A path, or a folder above it, that a change adds beside its twin.
struct Collision<'a> {
    change: &'a Change,
    path: &'a [u8],
    twin: BString,
}

pub fn check(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let target = context.target;
    let Some(tree) = target.tree()? else {
        return Ok(());
    };
    let mut reported = HashSet::new();
    for collision in collisions(context, tree, context.additions_at_tip(|_| true)?)? {
        if !collision.is_in_any(context, &target.starting_trees()?)? {
            reported.insert(collision.path.to_lowercase());
            answer.add(context.place(collision.draft(""), collision.change, answer)?);
        }
    }
    let Some(merged) = target.merged()? else {
        return Ok(());
    };
    let changes = (target.repo.store()).changes(merged.tree, &[merged.base_tree])?;
    let added = changes.list.iter().filter(|c| c.previous.is_none());
    for collision in collisions(context, merged.tree, added.collect())? {
        if !reported.contains(&collision.path.to_lowercase())
            && !collision.is_in_any(context, &[merged.base_tree])?
        {
            let draft =
                collision.draft(&format!(" once this is merged into {}", merged.base_label));
            answer.add(draft.path(collision.change.path.clone()));
        }
    }
    Ok(())
}

/// One for each set of twins in `tree` that the additions have a part in.
fn collisions<'a>(
    context: &GitContext<'_>,
    tree: ObjectId,
    additions: Vec<&'a Change>,
) -> git::Result<Vec<Collision<'a>>> {
    let tree = context.target.repo.store().snapshot(tree);
    let mut folders: HashMap<&[u8], Twins> = HashMap::new();
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    for change in additions {
        let mut start = 0;
        for name in change.path.split_str("/") {
            let (folder, path) = (&change.path[..start], &change.path[..start + name.len()]);
            start += name.len() + 1;
            if !folders.contains_key(folder) {
                folders.insert(folder, twins_in(&tree, folder)?);
            }
            if let Some(twin) = folders[folder].get(name.as_bstr())
                && seen.insert(path.to_lowercase())
            {
                let twin = [folder, twin].concat().into();
                found.push(Collision { change, path, twin });
            }
        }
    }
    Ok(found)
}

fn twins_in(tree: &Snapshot<'_>, folder: &[u8]) -> git::Result<Twins> {
    let listing = tree.list(folder)?;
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

impl Collision<'_> {
    /// A collision that was there before the change is not charged to it.
    fn is_in_any(&self, context: &GitContext<'_>, trees: &[ObjectId]) -> git::Result<bool> {
        let store = context.target.repo.store();
        for tree in trees {
            if store.lookup(*tree, self.path)?.is_some()
                && store.lookup(*tree, &self.twin)?.is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn draft(&self, when: &str) -> Draft {
        let (path, twin) = (self.path.as_bstr(), &self.twin);
        let rename = format!("mv -- {} NEW_NAME", quoted(path));
        Draft::new(
            Code::CaseCollision,
            format!("{path} and {twin} differ only in case{when}"),
            Step::say("rename one of them: ").git_at_top(rename),
        )
    }
}
