//! Decides which of a check's records to keep when there are too many.
//!
//! Each signing key has its own quota, as do unsigned records and records dated in the future, so
//! that a flood of one sort does not push out the others.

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
    FutureDated,
}

impl Quota {
    pub fn of(entry: &Entry, record: Option<&Record>) -> Self {
        if entry.time.duration_since(Timestamp::now()).as_secs() > CLOCK_SKEW_SECONDS {
            return Self::FutureDated;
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

/// Says for each record whether to keep it. At most twice `KEPT_RUNS` are kept.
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
        // If a pass is kept, keep the failure that cancels it too.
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

/// The time up to which a full store may have dropped failures. A pass from that time or earlier
/// must not be added, because the failure that cancelled it may be gone. For a signed pass, only
/// signed failures matter.
pub(super) fn trimmed_until(records: &[(&Entry, &Quota)], is_signed: bool) -> Option<Timestamp> {
    let mut quotas: HashMap<&Quota, (usize, Timestamp)> = HashMap::new();
    for (entry, quota) in records.iter().filter(|_| records.len() >= KEPT_RUNS) {
        let (size, oldest) = quotas.entry(*quota).or_insert((0, entry.time));
        (*size, *oldest) = (*size + 1, entry.time.min(*oldest));
    }
    let largest = quotas.values().map(|(size, _)| *size).max()?;
    let trimmed = quotas.iter().filter(|(quota, (size, _))| {
        size + 1 >= largest && ***quota != Quota::FutureDated && (quota.is_signed() || !is_signed)
    });
    trimmed.map(|(_, (_, oldest))| *oldest).max()
}
