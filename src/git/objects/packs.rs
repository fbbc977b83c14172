//! Reads packed objects for runs that need thousands of them.
//!
//! gix caches only the object that was asked for, so neighbouring trees decode the same chain of
//! deltas again and again. This reader caches every step of a chain, which makes it about three
//! times as fast on trees as gix with its pack cache. On any problem it returns `None`, and the
//! caller asks gix, which reports the error.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use gix::odb::pack::data::entry::Header;
use gix::odb::pack::{data, index};

use super::delta;
use super::inflate::{Inflate, MAX_DECODED_BYTES};
use crate::git::{ObjectId, ObjectKind};

/// The size of one generation of each cache. A cache keeps two generations.
const TREE_BYTES: usize = 32 << 20;
const BLOB_BYTES: usize = 16 << 20;
/// The most that `git pack-objects --depth` allows.
const MAX_CHAIN: usize = 4095;

/// A pack, and an offset in it.
type PackPosition = (usize, u64);
type Decoded = (ObjectKind, Arc<Vec<u8>>);

/// Every pack of a repository, for all threads.
pub(in crate::git) struct Packs {
    packs: Vec<(index::File, data::File)>,
    cache: Mutex<Caches>,
}

/// Trees and blobs are cached separately, so that large files do not evict the trees.
#[derive(Default)]
struct Caches {
    trees: Cache<TREE_BYTES>,
    blobs: Cache<BLOB_BYTES>,
}

impl Caches {
    fn get(&mut self, place: PackPosition) -> Option<Decoded> {
        self.trees.get(place).or_else(|| self.blobs.get(place))
    }
}

#[derive(Default)]
struct Cache<const GENERATION_BYTES: usize> {
    young: HashMap<PackPosition, Decoded>,
    young_bytes: usize,
    old: HashMap<PackPosition, Decoded>,
}

impl<const GENERATION_BYTES: usize> Cache<GENERATION_BYTES> {
    fn get(&mut self, place: PackPosition) -> Option<Decoded> {
        if let Some(decoded) = self.old.remove(&place) {
            self.put(place, decoded);
        }
        self.young.get(&place).cloned()
    }

    fn put(&mut self, place: PackPosition, decoded: Decoded) {
        if self.young_bytes > GENERATION_BYTES {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += decoded.1.len();
        self.young.insert(place, decoded);
    }
}

impl Packs {
    pub fn open(indexes: impl Iterator<Item = PathBuf>, hash: gix::hash::Kind) -> Self {
        let open = |path: PathBuf| {
            let index = index::File::at(&path, hash).ok()?;
            let data = data::File::at(path.with_extension("pack"), hash).ok()?;
            (data.checksum() == index.pack_checksum()).then_some((index, data))
        };
        let mut packs: Vec<_> = indexes.filter_map(open).collect();
        packs.sort_by_key(|(index, _)| std::cmp::Reverse(index.num_objects()));
        let cache = Mutex::default();
        Self { packs, cache }
    }

    fn locate(&self, id: ObjectId) -> Option<PackPosition> {
        let mut indices = self.packs.iter().map(|(index, _)| index).enumerate();
        indices
            .find_map(|(pack, index)| Some((pack, index.pack_offset_at_index(index.lookup(id)?))))
    }

    pub fn size(&self, id: ObjectId, zlib: &mut Inflate) -> Option<u64> {
        self.size_at(self.locate(id)?, zlib)
    }

    /// The sizes of those objects that are in the largest pack, as most are. The others are `None`.
    pub fn sizes(&self, ids: &[ObjectId], zlib: &mut Inflate) -> Option<Vec<Option<u64>>> {
        let offsets = offsets(&self.packs.first()?.0, ids).into_iter();
        Some(
            offsets
                .map(|offset| self.size_at((0, offset?), zlib))
                .collect(),
        )
    }

    fn size_at(&self, (pack, offset): PackPosition, zlib: &mut Inflate) -> Option<u64> {
        let data = &self.packs[pack].1;
        let entry = data.entry(offset).ok()?;
        if entry.header.is_base() {
            return Some(entry.decompressed_size);
        }
        delta::result_size(compressed(data, &entry)?, zlib)
    }

    pub fn read(&self, id: ObjectId, zlib: &mut Inflate) -> Option<Decoded> {
        let mut place = self.locate(id)?;
        let mut deltas = Vec::new();
        let (kind, mut content) = loop {
            if let Some(decoded) = self.cache.lock().ok()?.get(place) {
                break decoded;
            }
            let (data, here) = (&self.packs[place.0].1, place);
            let entry = data.entry(place.1).ok()?;
            if entry.decompressed_size > MAX_DECODED_BYTES || deltas.len() > MAX_CHAIN {
                return None;
            }
            let mut bytes = vec![0; usize::try_from(entry.decompressed_size).ok()?];
            zlib.whole(compressed(data, &entry)?, &mut bytes)
                .then_some(())?;
            place = match entry.header {
                Header::OfsDelta { base_distance } => {
                    (place.0, entry.checked_base_pack_offset(base_distance)?)
                }
                Header::RefDelta { base_id } => self.locate(base_id)?,
                base => {
                    let decoded = (base.as_kind()?, Arc::new(bytes));
                    break self.keep(here, decoded, !deltas.is_empty())?;
                }
            };
            deltas.push((here, bytes));
        };
        let mut copies = Vec::new();
        for (place, delta) in deltas.into_iter().rev() {
            let result = delta::apply(&content, &delta, &mut copies)?;
            content = self.keep(place, (kind, Arc::new(result)), true)?.1;
        }
        Some((kind, content))
    }

    fn keep(&self, place: PackPosition, decoded: Decoded, is_in_chain: bool) -> Option<Decoded> {
        match decoded.0 {
            ObjectKind::Tree => self.cache.lock().ok()?.trees.put(place, decoded.clone()),
            // A file is rarely read twice, but its next version is often a delta of it.
            ObjectKind::Blob if is_in_chain && decoded.1.len() <= BLOB_BYTES / 4 => {
                self.cache.lock().ok()?.blobs.put(place, decoded.clone());
            }
            _ => {}
        }
        Some(decoded)
    }
}

/// An entry's compressed bytes, and whatever follows them in the pack.
fn compressed<'a>(pack: &'a data::File, entry: &data::Entry) -> Option<&'a [u8]> {
    pack.entry_slice(entry.data_offset..pack.pack_end() as u64)
}

/// The offset of each id in the pack, or `None` if it is not there.
///
/// Ids are evenly distributed, so an id's value predicts its position in the index. Most of the
/// time is spent waiting for memory. Taking each step for all ids before the next step lets those
/// waits overlap.
fn offsets(index: &index::File, ids: &[ObjectId]) -> Vec<Option<u64>> {
    const STEPS: usize = 3;
    let count = i64::from(index.num_objects().min(i32::MAX.unsigned_abs()));
    if count == 0 {
        return vec![None; ids.len()];
    }
    let value = |id: &gix::oid| {
        id.as_bytes()
            .first_chunk()
            .map_or(0, |bytes| i64::from(u32::from_be_bytes(*bytes)))
    };
    let value_at = |at: i64| value(index.oid_at_index(at as u32));
    let mut guesses: Vec<_> = ids
        .iter()
        .map(|id| (value(id), (value(id) * count) >> 32))
        .collect();
    for _ in 0..STEPS {
        for (wanted, at) in &mut guesses {
            *at = (*at + (*wanted - value_at(*at)) * count / (1 << 32)).clamp(0, count - 1);
        }
    }
    let position = |(id, (wanted, guess)): (&ObjectId, (i64, i64))| {
        let step = (wanted - value_at(guess)).signum();
        let mut near = (0..16)
            .map(|steps| guess + steps * step)
            .take_while(|at| (0..count).contains(at));
        let found = near.find(|at| value_at(*at) == wanted).map(|at| at as u32);
        found
            .filter(|at| index.oid_at_index(*at) == *id)
            .or_else(|| index.lookup(id))
    };
    let positions: Vec<_> = ids.iter().zip(guesses).map(position).collect();
    positions
        .into_iter()
        .map(|at| Some(index.pack_offset_at_index(at?)))
        .collect()
}
