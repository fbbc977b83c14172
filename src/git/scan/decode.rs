//! Turns the stored objects into a graph, on every core.

use super::catalog::{Catalog, Inventory};
use super::checksums::Checksums;
use super::commits;
use super::delta_chains::DeltaChains;
use super::graph::{Graph, Object};
use super::ids::{NONE, Number};
use super::pack::{self, BASE_BY_ID};
use super::reach::NeededObjects;
use super::shard::Builder;
use super::worker::{self, Worker};
use crate::git::{ObjectId, Result};
use crate::support::parallel;
use crate::support::progress::Activity;

/// How many objects a thread takes at a time.
const BATCH: usize = 512;

pub(super) fn graph(
    listing: Inventory,
    roots: &[ObjectId],
    activity: &Activity<'_>,
) -> Result<Graph> {
    let decoded = decode(&listing, roots, activity);
    let checksums = Checksums::start(listing.packs);
    // If a pack is damaged, that is reported instead of the decoding error that it caused.
    let (catalog, objects, builders) = decoded.or_else(|e| checksums.wait().and(Err(e)))?;
    let stored = catalog.ids.distinct() - u64::from(catalog.lacks_empty_tree);
    Ok(Graph::assemble(
        catalog.ids,
        stored,
        objects,
        builders,
        checksums,
    ))
}

fn decode(
    listing: &Inventory,
    roots: &[ObjectId],
    activity: &Activity<'_>,
) -> Result<(Catalog, Vec<Object>, Vec<Builder>)> {
    let packs = &listing.packs[..];
    let (catalog, headers) =
        parallel::join(|| listing.number(), || read_headers(listing, activity));
    let (mut objects, mut bases) = headers?;
    objects.truncate(catalog.ids.count());
    for (number, base) in (0..)
        .zip(&mut bases)
        .filter(|(_, base)| **base == BASE_BY_ID)
    {
        *base = pack::containing(packs, number).base_by_id(number, &catalog.ids)?;
    }
    let chains = DeltaChains::new(packs, &mut objects, bases)?;

    let mut reach = NeededObjects::new(objects.len());
    let mut workers: Vec<_> = (0..parallel::cores().min(objects.len().div_ceil(BATCH)))
        .map(|_| Worker::new(packs, &catalog, &chains))
        .collect();

    let packed = chains.bases.len();
    activity.count("reading loose objects", objects.len() - packed);
    let loose = &mut objects[packed..];
    each_object(&mut workers, loose, activity, |worker, at, object| {
        worker.read_unpacked(packed as Number + at, object, &reach);
        Ok(())
    })?;

    activity.update("reading commits");
    let roots = roots
        .iter()
        .filter_map(|id| catalog.ids.find(id.as_bytes()));
    commits::follow(roots.collect(), &mut workers, (&objects, &chains), &reach)?;
    activity.update("reading folders");
    while let Some(starts) = reach.next_round(&objects, &chains.bases) {
        worker::read_families(&mut workers, &starts, &reach)?;
    }

    activity.count("measuring files", packed);
    each_object(
        &mut workers,
        &mut objects[..packed],
        activity,
        |worker, number, object| worker.measure(number, object, &reach),
    )?;
    let builders = workers.into_iter().map(|worker| worker.builder).collect();
    Ok((catalog, objects, builders))
}

fn each_object<'a>(
    workers: &mut [Worker<'a>],
    objects: &mut [Object],
    activity: &Activity<'_>,
    work: impl Fn(&mut Worker<'a>, Number, &mut Object) -> Result<()> + Sync,
) -> Result<()> {
    let batches = objects.chunks_mut(BATCH).enumerate();
    let busy = workers.iter_mut().take(batches.len());
    let outcomes = parallel::map(busy, batches, |worker, (batch, objects)| {
        activity.advance(objects.len());
        let mut numbered = ((batch * BATCH) as Number..).zip(objects);
        numbered.try_for_each(|(number, object)| work(worker, number, object))
    });
    outcomes.into_iter().collect()
}

/// Reads the header of every pack entry. Returns the objects, with what the headers say about them,
/// and each packed object's delta base.
fn read_headers(
    listing: &Inventory,
    activity: &Activity<'_>,
) -> Result<(Vec<Object>, Vec<Number>)> {
    let mut objects = vec![Object::default(); listing.room()];
    let mut bases = vec![NONE; listing.packed as usize];
    activity.count("checking packs", bases.len());
    let threads = vec![(); parallel::cores().min(objects.len().div_ceil(BATCH))];
    let batches = objects.chunks_mut(BATCH).zip(bases.chunks_mut(BATCH));
    let outcomes = parallel::map(threads, batches.enumerate(), |(), (batch, slices)| {
        activity.advance(slices.1.len());
        let first = (batch * BATCH) as Number;
        if !slices.1.is_empty() {
            pack::containing(&listing.packs, first).fetch_headers(first, BATCH);
        }
        for (number, (object, base)) in (first..).zip(slices.0.iter_mut().zip(slices.1)) {
            let stored = pack::containing(&listing.packs, number).stored(number)?;
            (object.kind, *base) = (stored.kind, stored.base);
            (object.bytes, object.disk_bytes) = (stored.bytes, stored.disk_bytes);
        }
        Ok(())
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    Ok((objects, bases))
}
