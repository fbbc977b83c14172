//! Follows the roots through commits and tags, which it has decoded as it comes to them.

use std::ops::Range;

use super::forest::Forest;
use super::graph::Object;
use super::ids::{NONE, Number};
use super::reach::NeededObjects;
use super::worker::{self, Worker};
use crate::git::{ObjectKind, Result};

/// git packs the commits of one history together. So a commit is decoded with its neighbours,
/// which gives every thread work even where the history is one straight line.
const BLOCK: usize = 8192;

/// Tells `reach` of all that `pending` leads to, up to the trees.
pub(super) fn follow(
    mut pending: Vec<Number>,
    workers: &mut [Worker<'_>],
    (objects, forest): (&[Object], &Forest),
    reach: &NeededObjects,
) -> Result<()> {
    let mut links = LinkIndex::new(objects.len(), workers.len());
    links.learn(workers, objects);
    let mut is_decoded = vec![false; objects.len().div_ceil(BLOCK)];
    while let Some(link) = pending.pop() {
        reach.name(link);
        if linking_kind(objects, link).is_none() {
            continue;
        }
        if let Some(block) = forest
            .start_of_chain(link)
            .map(|start| start as usize / BLOCK)
            && !std::mem::replace(&mut is_decoded[block], true)
        {
            let numbers = block * BLOCK..forest.bases.len().min((block + 1) * BLOCK);
            let starts = numbers.filter(|number| forest.bases[*number] == NONE);
            let starts = starts.map(|number| number as Number);
            let starts = starts.filter_map(|start| Some((start, linking_kind(objects, start)?)));
            worker::read_families(workers, &Vec::from_iter(starts), reach)?;
            links.learn(workers, objects);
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

/// Where the links of each decoded commit and tag lie: a worker, and a part of its lists.
struct LinkIndex {
    /// A place in `lists` for each object. The first holds no links.
    places: Vec<u32>,
    lists: Vec<(usize, Range<usize>)>,
    /// How many of each worker's objects are in here.
    learnt: Vec<usize>,
}

impl LinkIndex {
    fn new(objects: usize, workers: usize) -> Self {
        Self {
            places: vec![0; objects],
            lists: vec![Default::default()],
            learnt: vec![0; workers],
        }
    }

    fn learn(&mut self, workers: &[Worker<'_>], objects: &[Object]) {
        for (at, worker) in workers.iter().enumerate() {
            let bodies = &worker.builder.bodies;
            for body in &bodies[std::mem::replace(&mut self.learnt[at], bodies.len())..] {
                if linking_kind(objects, body.object).is_some() {
                    self.places[body.object as usize] = self.lists.len() as u32;
                    self.lists.push((at, body.list.clone()));
                }
            }
        }
    }

    /// Gives an object's links only once.
    fn take(&mut self, number: Number) -> (usize, Range<usize>) {
        self.lists[std::mem::take(&mut self.places[number as usize]) as usize].clone()
    }
}
