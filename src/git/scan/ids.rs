//! Gives each stored object a number, and finds the number of an id.

use std::hash::{BuildHasher, RandomState};

use crate::git::ObjectId;

/// An object's position among all the stored objects.
pub(super) type Number = u32;

/// Stands for no object.
pub(super) const NONE: Number = Number::MAX;

/// The top bit of a number is kept free, to mark an object that is absent.
pub(super) const MAX_OBJECTS: usize = (1 << 31) - 1;

/// A hash table from ids to numbers. Its slots store only the numbers, so it takes a fraction of
/// the memory of a `HashMap`.
pub(super) struct Ids {
    id_bytes: usize,
    /// Every id, in the order of the numbers.
    bytes: Vec<u8>,
    slots: Vec<Number>,
    /// The hash's multiplier is random, so that nobody can craft ids that all fall into one slot.
    multiplier: u64,
    distinct: u64,
}

impl Ids {
    pub fn with_room_for(count: usize, id_bytes: usize) -> Self {
        Self {
            id_bytes,
            bytes: Vec::with_capacity(count * id_bytes),
            slots: vec![NONE; (count * 3 + 1).next_power_of_two()],
            multiplier: RandomState::new().hash_one(0) | 1,
            distinct: 0,
        }
    }

    pub fn id_bytes(&self) -> usize {
        self.id_bytes
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / self.id_bytes
    }

    pub fn distinct(&self) -> u64 {
        self.distinct
    }

    /// Numbers these ids in order. A second copy of an object gets a number too, but looking up its
    /// id gives the first.
    pub fn extend<'a>(&mut self, ids: impl Iterator<Item = &'a [u8]>) {
        // The ids and their slots are both scattered in memory, and two separate loops wait less
        // for it than one.
        let first = self.count();
        ids.for_each(|id| self.bytes.extend_from_slice(id));
        for number in first as Number..self.count() as Number {
            let slot = self.slot_of(self.raw(number));
            if self.slots[slot] == NONE {
                self.slots[slot] = number;
                self.distinct += 1;
            }
        }
    }

    pub fn find(&self, id: &[u8]) -> Option<Number> {
        Some(self.slots[self.slot_of(id)]).filter(|number| *number != NONE)
    }

    /// The number that an id most likely has; see [`Self::confirms`]. Guessing for many ids before
    /// confirming any lets their cache misses overlap.
    pub fn guess(&self, id: &[u8]) -> Number {
        self.slots[self.home_of(id)]
    }

    /// Brings the ids of these guesses into the processor's cache.
    pub fn fetch(&self, guesses: impl Iterator<Item = Number>) {
        let bytes = guesses.filter_map(|guess| self.bytes.get(guess as usize * self.id_bytes));
        std::hint::black_box(bytes.fold(0, |all, byte| all ^ byte));
    }

    pub fn confirms(&self, guess: Number, id: &[u8]) -> bool {
        guess != NONE && is_same(self.raw(guess), id)
    }

    pub fn id(&self, number: Number) -> ObjectId {
        ObjectId::from_bytes_or_panic(self.raw(number))
    }

    pub fn raw(&self, number: Number) -> &[u8] {
        &self.bytes[number as usize * self.id_bytes..][..self.id_bytes]
    }

    fn home_of(&self, id: &[u8]) -> usize {
        let start = u64::from_le_bytes(id.first_chunk().copied().unwrap_or_default());
        (start.wrapping_mul(self.multiplier) >> 32) as usize & (self.slots.len() - 1)
    }

    fn slot_of(&self, id: &[u8]) -> usize {
        let mut slot = self.home_of(id);
        while self.slots[slot] != NONE && !self.confirms(self.slots[slot], id) {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }
}

/// Ids have 20 or 32 bytes, so their first and last 16 bytes cover them. That avoids a call to
/// `memcmp`.
fn is_same(a: &[u8], b: &[u8]) -> bool {
    a.first_chunk::<16>() == b.first_chunk() && a.last_chunk::<16>() == b.last_chunk()
}
