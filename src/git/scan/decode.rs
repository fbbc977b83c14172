//! Turns the stored objects into a graph, on every core.

use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gix::odb::loose;

use super::catalog::{Catalog, Listing};
use super::checksums::Checksums;
use super::graph::{Graph, Object};
use super::ids::{NONE, Number};
use super::pack::{self, NAMED, Pack};
use super::shard::{Builder, DeltaBase, Layout};
use crate::git::delta::{self, Copied};
use crate::git::error::causes;
use crate::git::inflate::{Inflate, MAX_DECODED_BYTES};
use crate::git::{ObjectKind, Result};
use crate::support::parallel;
use crate::support::progress::Activity;

/// Objects that a thread takes at a time.
const BATCH: usize = 512;

pub(super) fn all(listing: Listing, activity: &Activity<'_>) -> Result<Graph> {
    let decoded = decode(&listing, activity);
    let checksums = Checksums::start(listing.packs);
    // A wrong checksum is the cause of whatever else is wrong.
    let (catalog, objects, builders) = decoded.or_else(|e| checksums.verdict().and(Err(e)))?;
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
    listing: &Listing,
    activity: &Activity<'_>,
) -> Result<(Catalog, Vec<Object>, Vec<Builder>)> {
    let packs = &listing.packs[..];
    let (catalog, headers) =
        parallel::join(|| listing.number(), || read_headers(listing, activity));
    let (mut objects, mut bases) = headers?;
    objects.truncate(catalog.ids.count());
    for (number, base) in (0..).zip(&mut bases).filter(|(_, base)| **base == NAMED) {
        *base = pack::holding(packs, number).named_base(number, &catalog.ids)?;
    }
    let forest = Forest::grow(packs, &mut objects, bases)?;

    let meter = Meter::new(activity, "reading objects", objects.len());
    let mut workers: Vec<_> = (0..parallel::cores().min(objects.len().div_ceil(BATCH)))
        .map(|_| Worker {
            packs,
            catalog: &catalog,
            forest: &forest,
            zlib: Inflate::new(),
            instructions: Vec::new(),
            copies: Vec::new(),
            builder: Builder::default(),
        })
        .collect();
    let batches = objects.chunks_mut(BATCH).enumerate();
    let outcomes = parallel::map(&mut workers, batches, |worker, (batch, objects)| {
        meter.advance(objects.len());
        let mut numbered = ((batch * BATCH) as Number..).zip(objects);
        numbered.try_for_each(|(number, object)| worker.read(number, object))
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    let builders = workers.into_iter().map(|worker| worker.builder).collect();
    Ok((catalog, objects, builders))
}

/// Every object, as far as the packs' headers tell, and the base of each packed one.
fn read_headers(listing: &Listing, activity: &Activity<'_>) -> Result<(Vec<Object>, Vec<Number>)> {
    let mut objects = vec![Object::default(); listing.room()];
    let mut bases = vec![NONE; listing.packed as usize];
    let meter = Meter::new(activity, "checking packs", bases.len());
    let threads = vec![(); parallel::cores().min(objects.len().div_ceil(BATCH))];
    let batches = objects.chunks_mut(BATCH).zip(bases.chunks_mut(BATCH));
    let outcomes = parallel::map(threads, batches.enumerate(), |(), (batch, slices)| {
        meter.advance(slices.1.len());
        let slots = slices.0.iter_mut().zip(slices.1);
        for (number, (object, base)) in ((batch * BATCH) as Number..).zip(slots) {
            let stored = pack::holding(&listing.packs, number).stored(number)?;
            (object.kind, *base) = (stored.kind, stored.base);
            (object.bytes, object.disk_bytes) = (stored.bytes, stored.disk_bytes);
        }
        Ok(())
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    Ok((objects, bases))
}

/// Which packed objects are deltas of which.
struct Forest {
    bases: Vec<Number>,
    first_delta: Vec<Number>,
    next_delta: Vec<Number>,
}

impl Forest {
    /// Also gives each delta the kind of the object at the end of its chain.
    fn grow(packs: &[Pack], objects: &mut [Object], bases: Vec<Number>) -> Result<Self> {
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
                    return Err(pack::holding(packs, number).damaged_at(number, fault));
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

    fn deltas_of(&self, base: Number) -> impl Iterator<Item = Number> {
        let some = |number: Number| (number != NONE).then_some(number);
        let first = some(self.first_delta[base as usize]);
        std::iter::successors(first, move |delta| some(self.next_delta[*delta as usize]))
    }
}

struct Decoded {
    data: Vec<u8>,
    layout: Layout,
}

struct Worker<'a> {
    packs: &'a [Pack],
    catalog: &'a Catalog,
    forest: &'a Forest,
    zlib: Inflate,
    instructions: Vec<u8>,
    copies: Vec<Copied>,
    builder: Builder,
}

impl Worker<'_> {
    fn read(&mut self, number: Number, object: &mut Object) -> Result<()> {
        let Some(kind) = object.kind else {
            self.read_unpacked(number, object);
            return Ok(());
        };
        match (kind, self.forest.bases[number as usize]) {
            (ObjectKind::Blob, NONE) => {}
            (ObjectKind::Blob, _) => {
                let pack = pack::holding(self.packs, number);
                object.bytes = pack.size_after_delta(number, &mut self.zlib)?;
            }
            (_, NONE) => self.read_family(number, kind)?,
            // It is decoded with its base.
            _ => {}
        }
        Ok(())
    }

    /// Decodes an object and all that are deltas of it, holding only the bases still needed.
    fn read_family(&mut self, root: Number, kind: ObjectKind) -> Result<()> {
        let mut waiting: Vec<(Number, Rc<Decoded>)> = Vec::new();
        let mut next = Some((root, None::<Rc<Decoded>>));
        while let Some((number, base)) = next {
            let pack = pack::holding(self.packs, number);
            pack.inflate(number, &mut self.zlib, &mut self.instructions)?;
            let data = match &base {
                None => self.instructions.clone(),
                Some(base) => delta::apply(&base.data, &self.instructions, &mut self.copies)
                    .ok_or_else(|| pack.damaged_at(number, "is a malformed or oversized delta"))?,
            };
            let base = base.as_ref().map(|base| DeltaBase {
                layout: &base.layout,
                copies: &self.copies,
            });
            let ids = &self.catalog.ids;
            let layout = self.builder.add(ids, number, kind, &data, base);
            let decoded = Rc::new(Decoded { data, layout });
            waiting.extend((self.forest.deltas_of(number)).map(|delta| (delta, decoded.clone())));
            next = waiting.pop().map(|(number, base)| (number, Some(base)));
        }
        Ok(())
    }

    /// A damaged loose object is an error only for a history that reaches it.
    fn read_unpacked(&mut self, number: Number, object: &mut Object) {
        let Some(folder) = self.catalog.folder_of(number) else {
            object.kind = Some(ObjectKind::Tree);
            let ids = &self.catalog.ids;
            self.builder.add(ids, number, ObjectKind::Tree, &[], None);
            return;
        };
        if let Err(cause) = self.read_loose(folder, number, object) {
            object.kind = None;
            self.builder.faults.push((number, cause));
        }
    }

    fn read_loose(
        &mut self,
        folder: &loose::Store,
        number: Number,
        object: &mut Object,
    ) -> std::result::Result<(), String> {
        const GONE: &str = "its file was removed during the scan";
        let ids = &self.catalog.ids;
        let id = ids.id(number);
        let file = crate::git::loose::path_in(folder.path(), id);
        object.disk_bytes = file.metadata().map_err(|error| error.to_string())?.len();
        let header = folder.try_header(&id).map_err(|error| causes(&error))?;
        let (bytes, kind) = header.ok_or(GONE)?;
        (object.bytes, object.kind) = (bytes, Some(kind));
        if kind != ObjectKind::Blob {
            if bytes > MAX_DECODED_BYTES {
                return Err(format!("it is a {kind} of more than 256 MiB"));
            }
            let found = folder.try_find(&id, &mut self.instructions);
            let found = found.map_err(|error| causes(&error))?.ok_or(GONE)?;
            self.builder.add(ids, number, kind, found.data, None);
        }
        Ok(())
    }
}

/// Shows how far one pass over the objects has come.
struct Meter<'a> {
    activity: &'a Activity<'a>,
    label: &'static str,
    done: AtomicUsize,
    total: usize,
}

impl<'a> Meter<'a> {
    fn new(activity: &'a Activity<'a>, label: &'static str, total: usize) -> Self {
        Self {
            activity,
            label,
            done: AtomicUsize::new(0),
            total,
        }
    }

    fn advance(&self, objects: usize) {
        let done = self.done.fetch_add(objects, Ordering::Relaxed);
        let (label, total) = (self.label, self.total);
        self.activity.update(format!("{label}: {done} of {total}"));
    }
}
