//! Tells which objects a scan needs. A store can hold far more than the roots reach, such as the
//! objects of other forks.

use std::sync::atomic::{AtomicU8, Ordering};

use super::graph::Object;
use super::ids::{NONE, Number};
use super::shard::Link;
use crate::git::ObjectKind;

/// A round decodes one level of folders. Deeper ones are rare, and are all taken in one round.
const MAX_ROUNDS: usize = 32;

const UNSEEN: u8 = 0;
const NAMED: u8 = 1;
/// To be decoded in this round, for its own sake or as the base of a delta.
const DUE: u8 = 2;
const SETTLED: u8 = 3;

/// It errs towards too much: what the base of a delta names counts too.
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

    /// Threads can only race to store the same, as every other state is set between the rounds.
    pub fn name(&self, link: Link) {
        if self.state(link) == Some(UNSEEN) {
            self.states[link as usize].store(NAMED, Ordering::Relaxed);
        }
    }

    pub fn holds(&self, number: Number) -> bool {
        self.state(number) != Some(UNSEEN)
    }

    pub fn is_due(&self, number: Number) -> bool {
        self.state(number) == Some(DUE)
    }

    /// Makes the newly named trees of the packs due, and returns where their chains of deltas start.
    pub fn next_round(
        &mut self,
        objects: &[Object],
        bases: &[Number],
    ) -> Option<Vec<(Number, ObjectKind)>> {
        for number in self.due.drain(..) {
            *self.states[number as usize].get_mut() = SETTLED;
        }
        self.rounds += 1;
        let mut starts = Vec::new();
        for (named, object) in objects.iter().enumerate().take(bases.len()) {
            let state = self.states[named].get_mut();
            if *state != NAMED && (*state != UNSEEN || self.rounds < MAX_ROUNDS) {
                continue;
            }
            *state = SETTLED;
            let is_tree = object.kind == Some(ObjectKind::Tree);
            let mut link = if is_tree { named as Number } else { NONE };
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
