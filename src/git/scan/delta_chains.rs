//! Records which packed objects are deltas of which, so that a base can be decoded once for all of
//! its deltas.

use super::graph::Object;
use super::ids::{NONE, Number};
use super::pack::{self, Pack};
use crate::git::{ObjectKind, Result};

pub(super) struct DeltaChains {
    pub bases: Vec<Number>,
    first_delta: Vec<Number>,
    next_delta: Vec<Number>,
}

impl DeltaChains {
    /// `bases` has each packed object's delta base, or [`NONE`]. This also sets each delta's kind
    /// in `objects` to that of the full object that its chain starts from.
    pub fn new(packs: &[Pack], objects: &mut [Object], bases: Vec<Number>) -> Result<Self> {
        let mut first_delta = vec![NONE; bases.len()];
        let mut next_delta = vec![NONE; bases.len()];
        let mut chain = Vec::new();
        for (number, base) in bases.iter().enumerate() {
            let mut end = number;
            while objects[end].kind.is_none() {
                chain.push(end);
                end = bases[end] as usize;
                if end >= bases.len() || chain.len() > bases.len() {
                    let (number, fault) = (number as Number, "is a delta with no base");
                    return Err(pack::containing(packs, number).damaged_at(number, fault));
                }
            }
            let kind = objects[end].kind;
            chain.drain(..).for_each(|link| objects[link].kind = kind);
            if *base != NONE && kind != Some(ObjectKind::Blob) {
                next_delta[number] = first_delta[*base as usize];
                first_delta[*base as usize] = number as Number;
            }
        }
        Ok(Self {
            bases,
            first_delta,
            next_delta,
        })
    }

    /// The full object that this object's chain of deltas starts from. `None` if it is not packed.
    pub fn start_of_chain(&self, mut number: Number) -> Option<Number> {
        while *self.bases.get(number as usize)? != NONE {
            number = self.bases[number as usize];
        }
        Some(number)
    }

    pub fn deltas_of(&self, base: Number) -> impl Iterator<Item = Number> {
        let some = |number: Number| (number != NONE).then_some(number);
        let first = some(self.first_delta[base as usize]);
        std::iter::successors(first, move |delta| some(self.next_delta[*delta as usize]))
    }
}
