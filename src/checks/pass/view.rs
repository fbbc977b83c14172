//! One target's share of the pass.

use std::cell::OnceCell;
use std::marker::PhantomData;

use super::{ChangeSet, RuleSet};
use crate::git::{self, Change, ObjectId};

/// The change sets in one scope of one target, oldest first.
pub(super) struct Route {
    pub sets: Vec<usize>,
    summary: OnceCell<git::Result<Summary>>,
    /// Each change's set and its place there, sorted by path.
    by_path: OnceCell<Vec<(usize, usize)>>,
}

impl Route {
    pub fn new(sets: Vec<usize>) -> Self {
        Self {
            sets,
            summary: OnceCell::new(),
            by_path: OnceCell::new(),
        }
    }
}

/// What holds for a route as a whole, so that a rule with no hits need not follow it.
#[derive(Clone, Copy, Default)]
struct Summary {
    hit_by: RuleSet,
    is_abridged: bool,
}

/// Changes, oldest first.
#[derive(Clone, Copy)]
pub struct Changed<'a> {
    all: &'a [ChangeSet<'a>],
    route: &'a Route,
    summary: Summary,
}

impl<'a> Changed<'a> {
    /// A commit that could not be compared fails only the refs that hold it.
    pub(super) fn new(all: &'a [ChangeSet<'a>], route: &'a Route) -> git::Result<Self> {
        let summary = route.summary.get_or_init(|| {
            let mut summary = Summary::default();
            for set in &route.sets {
                summary.is_abridged |= all[*set]
                    .changes
                    .as_ref()
                    .map_err(Clone::clone)?
                    .is_abridged;
                summary.hit_by |= all[*set].hit_by;
            }
            Ok(summary)
        });
        summary.clone().map(|summary| Self {
            all,
            route,
            summary,
        })
    }

    fn sets(self) -> impl Iterator<Item = &'a ChangeSet<'a>> {
        self.route.sets.iter().map(|set| &self.all[*set])
    }

    pub fn iter(self) -> impl Iterator<Item = &'a Change> {
        self.sets().flat_map(ChangeSet::list)
    }

    pub fn is_abridged(self) -> bool {
        self.summary.is_abridged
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
    fn sets(&self) -> impl Iterator<Item = &'a ChangeSet<'a>> + use<'a, H> {
        let bit = 1 << self.rule;
        let sets = (self.among.summary.hit_by & bit != 0).then(|| self.among.sets());
        sets.into_iter()
            .flatten()
            .filter(move |set| set.hit_by & bit != 0)
    }

    pub fn commits(&self) -> impl Iterator<Item = git::Result<ObjectId>> {
        let picks = self.sets().flat_map(|set| &set.picks);
        picks
            .filter(|(rule, _)| *rule == self.rule)
            .map(|(_, commit)| commit.clone())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a Change, git::Result<&'a H>)> + use<'a, H> {
        let rule = self.rule;
        self.sets().flat_map(move |set| {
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

    /// The changes of the rule's hits, whichever of the run's refs hold them.
    pub fn of_all_refs(&self) -> impl Iterator<Item = &'a Change> {
        self.among.all.iter().flat_map(|set| {
            let own = set.hits.iter().filter(|found| found.rule == self.rule);
            own.map(|found| &set.list()[found.change])
        })
    }

    /// For a rule that reads nothing, and so cannot fail.
    pub fn changes(&self) -> impl Iterator<Item = &'a Change> + use<'a, H> {
        self.iter().map(|(change, _)| change)
    }
}
