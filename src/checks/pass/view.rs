//! One target's share of the pass.

use std::cell::OnceCell;
use std::marker::PhantomData;

use super::ChangeSet;
use crate::git::{self, Change};

/// The change sets in one scope of one target, oldest first.
pub(super) struct Route {
    pub sets: Vec<usize>,
    readable: OnceCell<git::Result<()>>,
    /// Each change's set and its place there, sorted by path.
    by_path: OnceCell<Vec<(usize, usize)>>,
}

impl Route {
    pub fn new(sets: Vec<usize>) -> Self {
        Self {
            sets,
            readable: OnceCell::new(),
            by_path: OnceCell::new(),
        }
    }
}

impl ChangeSet<'_> {
    pub(super) fn list(&self) -> &[Change] {
        self.changes.as_ref().map_or(&[], |changes| &changes.list)
    }
}

/// Changes, oldest first.
#[derive(Clone, Copy)]
pub struct Changed<'a> {
    all: &'a [ChangeSet<'a>],
    route: &'a Route,
}

impl<'a> Changed<'a> {
    /// A commit that could not be compared fails only the refs that hold it.
    pub(super) fn new(all: &'a [ChangeSet<'a>], route: &'a Route) -> git::Result<Self> {
        let changed = Self { all, route };
        let readable = route.readable.get_or_init(|| {
            let fault = changed.sets().find_map(|set| set.changes.as_ref().err());
            fault.cloned().map_or(Ok(()), Err)
        });
        readable.clone().map(|()| changed)
    }

    fn sets(self) -> impl Iterator<Item = &'a ChangeSet<'a>> {
        self.route.sets.iter().map(|set| &self.all[*set])
    }

    pub fn iter(self) -> impl Iterator<Item = &'a Change> {
        self.sets().flat_map(ChangeSet::list)
    }

    pub fn is_abridged(self) -> bool {
        (self.sets()).any(|set| set.changes.as_ref().is_ok_and(|all| all.is_abridged))
    }

    /// The changes at one path. The first call sorts them all: ask only to confirm an offender.
    pub fn at(self, path: &[u8]) -> impl DoubleEndedIterator<Item = &'a Change> + use<'a> {
        let change = move |(set, at): &(usize, usize)| &self.all[*set].list()[*at];
        let places = self.route.by_path.get_or_init(|| {
            let places_in =
                |set: &usize| std::iter::repeat(*set).zip(0..self.all[*set].list().len());
            let mut places = Vec::from_iter(self.route.sets.iter().flat_map(places_in));
            places.sort_by_key(|place| &change(place).path);
            places
        });
        let start = places.partition_point(|place| change(place).path.as_slice() < path);
        let end = places.partition_point(|place| change(place).path.as_slice() <= path);
        places[start..end].iter().map(change)
    }

    pub(super) fn hits<H>(self, rule: usize) -> Hits<'a, H> {
        Hits {
            among: self,
            rule,
            hit: PhantomData,
        }
    }
}

/// The changes at which one rule found something, or failed to read what it needed.
pub struct Hits<'a, H> {
    /// All that the rule was shown of this target.
    pub among: Changed<'a>,
    rule: usize,
    hit: PhantomData<H>,
}

impl<'a, H: 'static> Hits<'a, H> {
    pub fn iter(&self) -> impl Iterator<Item = (&'a Change, git::Result<&'a H>)> + use<'a, H> {
        let rule = self.rule;
        let sets = self.among.sets().filter(|set| !set.hits.is_empty());
        sets.flat_map(move |set| {
            let own = set.hits.iter().filter(move |found| found.rule == rule);
            own.filter_map(|found| {
                let hit = match &found.hit {
                    Ok(hit) => Ok(hit.downcast_ref()?),
                    Err(error) => Err(error.clone()),
                };
                Some((&set.list()[found.change], hit))
            })
        })
    }

    /// For a rule that reads nothing, and so cannot fail.
    pub fn changes(&self) -> impl Iterator<Item = &'a Change> + use<'a, H> {
        self.iter().map(|(change, _)| change)
    }
}
