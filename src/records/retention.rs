//! Which of a check's records are kept, when there are too many.
//!
//! Each signing key has its share, as have unsigned records and those dated ahead, so that a flood
//! of one sort does not push out another.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::Timestamp;

use super::entry::Entry;
use super::record::{CLOCK_SKEW_SECONDS, Record};

pub(super) const KEPT_RUNS: usize = 200;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Quota {
    Signed(String),
    Unsigned,
    Ahead,
}

impl Quota {
    pub fn of(entry: &Entry, record: Option<&Record>) -> Self {
        if entry.time.duration_since(Timestamp::now()).as_secs() > CLOCK_SKEW_SECONDS {
            return Self::Ahead;
        }
        record
            .filter(|record| entry.is_dated_as(record))
            .and_then(Record::signing_key)
            .map_or(Self::Unsigned, Self::Signed)
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, Self::Signed(_))
    }
}

/// For each record, whether it stays. No more than twice `KEPT_RUNS` do.
pub(super) fn kept(records: &[(&Entry, &Quota)]) -> Vec<bool> {
    let mut order: Vec<_> = (0..records.len()).collect();
    order.sort_by_key(|at| Reverse((records[*at].0.time, &records[*at].0.name)));
    let (mut sizes, mut ranks) = (HashMap::new(), vec![0; records.len()]);
    for at in &order {
        let size = sizes.entry(records[*at].1).or_insert(0_usize);
        (ranks[*at], *size) = (*size, *size + 1);
    }
    order.sort_by_key(|at| ranks[*at]);
    let (within, beyond) = order.split_at(order.len().min(KEPT_RUNS));
    let mut stays = vec![false; records.len()];
    for at in within {
        stays[*at] = true;
        // No pass outlasts the failure that followed it.
        let pass = records[*at].0;
        let refutations = beyond
            .iter()
            .filter(|other| records[**other].0.refutes(pass));
        let weight = |other: &&usize| (records[**other].1.is_signed(), records[**other].0.time);
        if let Some(failure) = refutations.max_by_key(weight) {
            stays[*failure] = true;
        }
    }
    stays
}

/// A full store may have dropped failures from before this time, so it takes no pass as old.
/// Only signed failures bear on a signed pass.
pub(super) fn horizon(records: &[(&Entry, &Quota)], is_signed: bool) -> Option<Timestamp> {
    let mut shares: HashMap<&Quota, (usize, Timestamp)> = HashMap::new();
    for (entry, share) in records.iter().filter(|_| records.len() >= KEPT_RUNS) {
        let (size, oldest) = shares.entry(*share).or_insert((0, entry.time));
        (*size, *oldest) = (*size + 1, entry.time.min(*oldest));
    }
    let largest = shares.values().map(|(size, _)| *size).max()?;
    let trimmed = shares.iter().filter(|(share, (size, _))| {
        size + 1 >= largest && ***share != Quota::Ahead && (share.is_signed() || !is_signed)
    });
    trimmed.map(|(_, (_, oldest))| *oldest).max()
}
