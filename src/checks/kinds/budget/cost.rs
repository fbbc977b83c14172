//! Measures how much a change adds to the repository, as information for reviewers. This needs no
//! limit, and produces no finding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::json;

use crate::checks::{Answer, GitContext};
use crate::git::{self, ByteSlice, IdSet};
use crate::model::cost::{Cost, FACT, Share};
use crate::model::vocabulary::Stage;
use crate::secrets::redact;

const SHARES: usize = 3;

pub fn note(context: &GitContext<'_>, answer: &mut Answer) -> git::Result<()> {
    let is_due = context.request.measures_all
        && context.target.stage == Stage::Merge
        && !super::scans_whole_tree(context);
    // A read error is ignored here. The rules that need the same objects report it.
    if let Some(Ok(cost)) = is_due.then(|| measure(context)) {
        answer.fact(FACT, json!(cost));
    }
    Ok(())
}

fn measure(context: &GitContext<'_>) -> git::Result<Cost> {
    let (target, mut seen) = (context.target, IdSet::default());
    let changes = context.changes(super::scope(context))?.iter();
    let mut new =
        Vec::from_iter(changes.filter(|file| file.kind.is_blob() && seen.insert(file.id)));
    if !new.is_empty() {
        let known = target.known_blobs()?;
        new.retain(|file| !known.contains(&file.id));
    }
    let sizes = (target.repo.store()).sizes(&Vec::from_iter(new.iter().map(|file| file.id)));
    let (mut total, mut folders, mut files) = (0_u64, BTreeMap::new(), BTreeMap::new());
    for (file, size) in new.iter().zip(sizes) {
        let size = size?;
        let add = |sum: &mut u64| *sum = sum.saturating_add(size);
        add(&mut total);
        add(files.entry(file.path.as_slice()).or_default());
        if let Some((folder, _)) = file.path.split_once_str("/") {
            add(folders.entry(folder).or_default());
        }
    }
    Ok(Cost {
        blobs: new.len() as u64,
        bytes: total,
        folders: heaviest(folders),
        files: heaviest(files),
    })
}

fn heaviest(sums: BTreeMap<&[u8], u64>) -> Vec<Share> {
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, bytes)| Reverse(*bytes));
    let share = |(path, bytes): (&[u8], u64)| Share {
        path: redact(&path.to_str_lossy()),
        bytes,
    };
    sums.into_iter().take(SHARES).map(share).collect()
}
