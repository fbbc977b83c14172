//! Runs the rules over the changed files, grouped by blob, so that each thread has only one blob in
//! memory at a time.

use super::rule::Inspect;
use super::{ChangeSet, File, PlacedHit};
use crate::checks::Policy;
use crate::git::{Attributes, IdMap, Store};
use crate::support::parallel;

const BLOBS_IN_A_BATCH: usize = 64;

/// The position of a change among the change sets. Sorting puts the changes of one blob together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ChangeIndex {
    blob: usize,
    set: usize,
    change: usize,
}

/// Runs the rules over the `chosen` change sets. Returns each hit with the index of its set.
pub(super) fn run(
    sets: &[ChangeSet<'_>],
    chosen: &[usize],
    rules: &[Inspect],
    store: &Store,
    policies: &[&Policy],
) -> Vec<(usize, PlacedHit)> {
    let places = places_in(sets, chosen);
    let mut blobs = Vec::from_iter(places.chunk_by(|one, other| one.blob == other.blob));
    let inspect = |store: &Store, attributes: &Attributes, blobs: &[&[ChangeIndex]]| {
        let mut all = Vec::new();
        for places in blobs {
            let mut blob = Default::default();
            for &ChangeIndex { set, change, .. } in *places {
                let file = File {
                    change: &sets[set].list()[change],
                    tree: sets[set].tree,
                    store,
                    policies,
                    attributes,
                    blob,
                };
                let wanted = sets[set].wanted(rules.len());
                all.extend(wanted.filter_map(|rule| {
                    let hit = rules[rule](&file).transpose()?;
                    Some((set, PlacedHit { rule, change, hit }))
                }));
                blob = file.blob;
            }
        }
        all
    };
    if blobs.len() <= BLOBS_IN_A_BATCH {
        return inspect(store, &Attributes::default(), &blobs);
    }
    // The versions of a file are stored as deltas of one another. Reading them consecutively means
    // that each is decoded only once.
    blobs.sort_by_key(|places| &sets[places[0].set].list()[places[0].change].path);
    let workers = (0..parallel::cores()).map(|_| (store.clone(), Attributes::default()));
    let batches = blobs.chunks(BLOBS_IN_A_BATCH);
    let found = parallel::map(workers, batches, |(store, attributes), batch| {
        inspect(store, attributes, batch)
    });
    found.into_iter().flatten().collect()
}

/// Lists the changes by blob, newest first. Packs store old blobs as deltas of newer ones, so this
/// order needs the least decoding.
fn places_in(sets: &[ChangeSet<'_>], chosen: &[usize]) -> Vec<ChangeIndex> {
    let (mut numbers, mut places) = (IdMap::default(), Vec::new());
    for &set in chosen.iter().rev() {
        for (change, file) in sets[set].list().iter().enumerate() {
            let blob = *numbers.entry(file.id).or_insert(places.len());
            places.push(ChangeIndex { blob, set, change });
        }
    }
    places.sort_unstable();
    places
}
