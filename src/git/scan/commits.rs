//! Follows commits and tags from the roots, and decodes them as they are reached.

use std::ops::Range;

use super::delta_chains::DeltaChains;
use super::graph::Object;
use super::ids::{NONE, Number};
use super::reach::NeededObjects;
use super::worker::{self, Worker};
use crate::git::{ObjectKind, Result};

/// Commits are decoded in blocks of this many neighbouring pack entries. git packs the commits of
/// one history together, so this gives every thread work even if the history is linear.
const BLOCK: usize = 8192;

/// Marks as needed every commit and tag that `pending` leads to, and their root trees.
pub(super) fn follow(
    mut pending: Vec<Number>,
    workers: &mut [Worker<'_>],
    (objects, chains): (&[Object], &DeltaChains),
    reach: &NeededObjects,
) -> Result<()> {
    let mut links = LinkIndex::new(objects.len(), workers.len());
    links.update(workers, objects);
    let mut is_decoded = vec![false; objects.len().div_ceil(BLOCK)];
    while let Some(link) = pending.pop() {
        reach.mark_needed(link);
        if linking_kind(objects, link).is_none() {
            continue;
        }
        if let Some(block) = chains
            .start_of_chain(link)
            .map(|start| start as usize / BLOCK)
            && !std::mem::replace(&mut is_decoded[block], true)
        {
            let numbers = block * BLOCK..chains.bases.len().min((block + 1) * BLOCK);
            let starts = numbers.filter(|number| chains.bases[*number] == NONE);
            let starts = starts.map(|number| number as Number);
            let starts = starts.filter_map(|start| Some((start, linking_kind(objects, start)?)));
            worker::read_families(workers, &Vec::from_iter(starts), reach)?;
            links.update(workers, objects);
        }
        let (worker, list) = links.take(link);
        pending.extend(&workers[worker].builder.shard.lists[list]);
    }
    Ok(())
}

fn linking_kind(objects: &[Object], number: Number) -> Option<ObjectKind> {
    let kind = objects.get(number as usize)?.kind;
    kind.filter(|kind| matches!(kind, ObjectKind::Commit | ObjectKind::Tag))
}

/// Where to find the links of each decoded commit and tag: a worker, and a range of its lists.
struct LinkIndex {
    /// For each object, its position in `lists`. Position 0 is an empty list.
    places: Vec<u32>,
    lists: Vec<(usize, Range<usize>)>,
    /// How many of each worker's objects have been indexed so far.
    indexed: Vec<usize>,
}

impl LinkIndex {
    fn new(objects: usize, workers: usize) -> Self {
        Self {
            places: vec![0; objects],
            lists: vec![Default::default()],
            indexed: vec![0; workers],
        }
    }

    fn update(&mut self, workers: &[Worker<'_>], objects: &[Object]) {
        for (at, worker) in workers.iter().enumerate() {
            let bodies = &worker.builder.bodies;
            for body in &bodies[std::mem::replace(&mut self.indexed[at], bodies.len())..] {
                if linking_kind(objects, body.object).is_some() {
                    self.places[body.object as usize] = self.lists.len() as u32;
                    self.lists.push((at, body.list.clone()));
                }
            }
        }
    }

    /// Returns an object's links the first time, and an empty list after that, so no commit is
    /// followed twice.
    fn take(&mut self, number: Number) -> (usize, Range<usize>) {
        self.lists[std::mem::take(&mut self.places[number as usize]) as usize].clone()
    }
}
