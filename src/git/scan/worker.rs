//! One thread's part in a scan: it decodes the objects that it is given.

use std::rc::Rc;

use gix::odb::loose;

use super::catalog::Catalog;
use super::delta_chains::DeltaChains;
use super::graph::Object;
use super::ids::{NONE, Number};
use super::pack::{self, Pack};
use super::reach::NeededObjects;
use super::shard::{Builder, DeltaBase, Layout};
use crate::git::error::causes;
use crate::git::objects::delta::{self, Copied};
use crate::git::objects::inflate::{Inflate, MAX_DECODED_BYTES};
use crate::git::{ObjectKind, Result};
use crate::support::parallel;

/// A family is a full object with all the deltas that derive from it. Families differ greatly in
/// size, so they are split into many batches to keep the threads evenly loaded.
const BATCHES: usize = 256;

/// Decodes these objects, with the deltas of them that are needed.
pub(super) fn read_families(
    workers: &mut [Worker<'_>],
    starts: &[(Number, ObjectKind)],
    reach: &NeededObjects,
) -> Result<()> {
    let batches = starts.chunks(starts.len() / BATCHES + 1);
    let busy = workers.iter_mut().take(batches.len());
    let outcomes = parallel::map(busy, batches, |worker, batch| {
        (batch.iter()).try_for_each(|(start, kind)| worker.read_family(*start, *kind, reach))
    });
    outcomes.into_iter().collect()
}

struct DecodedBase {
    data: Vec<u8>,
    layout: Layout,
}

pub(super) struct Worker<'a> {
    packs: &'a [Pack],
    catalog: &'a Catalog,
    chains: &'a DeltaChains,
    zlib: Inflate,
    instructions: Vec<u8>,
    copies: Vec<Copied>,
    pub builder: Builder,
}

impl<'a> Worker<'a> {
    pub fn new(packs: &'a [Pack], catalog: &'a Catalog, chains: &'a DeltaChains) -> Self {
        Self {
            packs,
            catalog,
            chains,
            zlib: Inflate::new(),
            instructions: Vec::new(),
            copies: Vec::new(),
            builder: Builder::default(),
        }
    }

    pub fn measure(
        &mut self,
        number: Number,
        object: &mut Object,
        reach: &NeededObjects,
    ) -> Result<()> {
        match object.kind {
            // An object that was not needed is marked unreadable. A walk from other roots than the
            // scan's then fails, instead of counting what was never read.
            _ if !reach.contains(number) => object.kind = None,
            Some(ObjectKind::Blob) if self.chains.bases[number as usize] != NONE => {
                let pack = pack::containing(self.packs, number);
                object.bytes = pack.size_after_delta(number, &mut self.zlib)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Decodes an object and those of its deltas that are needed. A base stays in memory only until
    /// its last delta has been applied.
    fn read_family(&mut self, root: Number, kind: ObjectKind, reach: &NeededObjects) -> Result<()> {
        let mut waiting: Vec<(Number, Rc<DecodedBase>)> = Vec::new();
        let mut next = Some((root, None::<Rc<DecodedBase>>));
        while let Some((number, base)) = next {
            let pack = pack::containing(self.packs, number);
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
            let layout = self.builder.add(ids, reach, number, kind, &data, base);
            let decoded = Rc::new(DecodedBase { data, layout });
            let deltas = self.chains.deltas_of(number);
            let needed = deltas.filter(|delta| kind != ObjectKind::Tree || reach.is_due(*delta));
            waiting.extend(needed.map(|delta| (delta, decoded.clone())));
            next = waiting.pop().map(|(number, base)| (number, Some(base)));
        }
        Ok(())
    }

    /// Reads a loose object, or the empty tree. Damage is only recorded here, and becomes an error
    /// if a walk reaches the object.
    pub fn read_unpacked(&mut self, number: Number, object: &mut Object, reach: &NeededObjects) {
        let Some(folder) = self.catalog.folder_of(number) else {
            object.kind = Some(ObjectKind::Tree);
            let ids = &self.catalog.ids;
            self.builder
                .add(ids, reach, number, ObjectKind::Tree, &[], None);
            return;
        };
        if let Err(cause) = self.read_loose(folder, number, object, reach) {
            object.kind = None;
            self.builder.faults.push((number, cause));
        }
    }

    fn read_loose(
        &mut self,
        folder: &loose::Store,
        number: Number,
        object: &mut Object,
        reach: &NeededObjects,
    ) -> std::result::Result<(), String> {
        const GONE: &str = "its file was removed during the scan";
        let ids = &self.catalog.ids;
        let id = ids.id(number);
        let file = folder.object_path(&id);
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
            self.builder.add(ids, reach, number, kind, found.data, None);
        }
        Ok(())
    }
}
