//! Tracks which objects a scan needs to decode. A store can contain far more than the roots reach,
//! such as the objects of other forks.

use std::sync::atomic::{AtomicU8, Ordering};

use super::graph::Object;
use super::ids::{NONE, Number};
use super::shard::Link;
use crate::git::ObjectKind;

/// Each round decodes one level of folders. Deeper trees are rare, so this round decodes all that
/// remain, needed or not.
const MAX_ROUNDS: usize = 32;

const UNSEEN: u8 = 0;
const NEEDED: u8 = 1;
/// The tree is decoded in this round, because it is needed or is the delta base of one that is.
const DUE: u8 = 2;
const DONE: u8 = 3;

/// The state of each object. It may include too much, since the entries of a tree that was decoded
/// only as a delta base count as needed too.
pub(super) struct NeededObjects {
    states: Vec<AtomicU8>,
    due: Vec<Number>,
    rounds: usize,
}

impl NeededObjects {
    pub fn new(objects: usize) -> Self {
        Self {
            states: (0..objects).map(|_| AtomicU8::new(UNSEEN)).collect(),
            due: Vec::new(),
            rounds: 0,
        }
    }

    fn state(&self, link: Link) -> Option<u8> {
        Some(self.states.get(link as usize)?.load(Ordering::Relaxed))
    }

    /// Marks an object as needed. Racing threads all store the same value, because every other
    /// state is set between the rounds.
    pub fn mark_needed(&self, link: Link) {
        if self.state(link) == Some(UNSEEN) {
            self.states[link as usize].store(NEEDED, Ordering::Relaxed);
        }
    }

    pub fn contains(&self, number: Number) -> bool {
        self.state(number) != Some(UNSEEN)
    }

    pub fn is_due(&self, number: Number) -> bool {
        self.state(number) == Some(DUE)
    }

    /// Starts a round: marks the packed trees that have become needed as due, and returns the
    /// starts of their delta chains. `None` when no trees are left.
    pub fn next_round(
        &mut self,
        objects: &[Object],
        bases: &[Number],
    ) -> Option<Vec<(Number, ObjectKind)>> {
        for number in self.due.drain(..) {
            *self.states[number as usize].get_mut() = DONE;
        }
        self.rounds += 1;
        let mut starts = Vec::new();
        for (needed, object) in objects.iter().enumerate().take(bases.len()) {
            let state = self.states[needed].get_mut();
            if *state != NEEDED && (*state != UNSEEN || self.rounds < MAX_ROUNDS) {
                continue;
            }
            *state = DONE;
            let is_tree = object.kind == Some(ObjectKind::Tree);
            let mut link = if is_tree { needed as Number } else { NONE };
            while link != NONE
                && std::mem::replace(self.states[link as usize].get_mut(), DUE) != DUE
            {
                self.due.push(link);
                if bases[link as usize] == NONE {
                    starts.push((link, ObjectKind::Tree));
                }
                link = bases[link as usize];
            }
        }
        Some(starts).filter(|starts| !starts.is_empty())
    }
}
