//! Reads the first few packed objects without mapping a pack.
//!
//! gix scans all of an index as it opens it, and each page of a mapping costs a fault. For a small
//! push that is much of the hook's time. Whatever is large, absent or damaged gives `None`,
//! and is left to gix. The formats are those of gitformat-pack(5).

use std::cell::OnceCell;
use std::fs::File;
use std::path::PathBuf;

use gix::odb::pack::data::Entry;
use gix::odb::pack::data::entry::Header;

use super::delta;
use super::inflate::Inflate;
use crate::git::{ObjectId, ObjectKind};

/// After this much work, in bytes, a mapping has paid for itself.
const ALLOWANCE: u64 = 1 << 20;
/// What a call to the system counts as.
const CALL_COST: u64 = 2 << 10;
/// git repacks by itself at 50.
const MAX_PACKS: usize = 50;
const MAX_OBJECT_BYTES: u64 = 256 << 10;
const INDEX_SIGNATURE: &[u8] = b"\xfftOc\0\0\0\x02";
const IDS_START: u64 = 8 + 256 * 4;
const IDS_AT_ONCE: u64 = 128;
/// Most commits and deltas fit.
const FIRST_READ_BYTES: u64 = 2 << 10;

pub(in crate::git) struct Peek {
    /// The largest first.
    indices: Vec<Index>,
    allowance: u64,
}

struct Index {
    path: PathBuf,
    /// How many ids start with each byte, or a smaller one.
    fanout: Vec<u64>,
    /// The index and its pack, while they are open.
    files: [OnceCell<Option<File>>; 2],
}

impl Peek {
    pub fn new(paths: impl Iterator<Item = PathBuf>) -> Self {
        let mut indices: Vec<_> = paths.take(MAX_PACKS).filter_map(Index::open).collect();
        indices.sort_by_key(|index| std::cmp::Reverse(index.count()));
        Self {
            indices,
            allowance: ALLOWANCE,
        }
    }

    /// The whole object, or only its `first` bytes, for which little of a large one is decoded.
    pub fn read(
        &mut self,
        id: ObjectId,
        first: Option<usize>,
        zlib: &mut Inflate,
    ) -> Option<(ObjectKind, Vec<u8>)> {
        // Each thread has its own files, and a process may hold only so many.
        for smaller in self.indices.iter_mut().skip(1) {
            smaller.files = Default::default();
        }
        let allowance = &mut self.allowance;
        let mut spend = |bytes: u64| {
            *allowance = allowance.saturating_sub(CALL_COST + bytes);
            (*allowance > 0).then_some(())
        };
        let (index, mut offset) = self.indices.iter().find_map(|index| {
            spend(0)?;
            Some((index, index.offset(id)?))
        })?;
        let pack = index.pack()?;
        let mut deltas = Vec::new();
        let (kind, mut content) = loop {
            let mut bytes = read_at(pack, offset, FIRST_READ_BYTES)?;
            let entry = Entry::from_bytes(&bytes, offset, id.kind()).ok()?;
            let header_bytes = (entry.data_offset - offset) as usize;
            if let Some((first, kind)) = first.zip(entry.header.as_kind()) {
                let start = start_of(&deltas, bytes.get(header_bytes..)?, first, zlib)?;
                return Some((kind, start));
            }
            let size = Some(entry.decompressed_size).filter(|size| *size <= MAX_OBJECT_BYTES)?;
            spend(size)?;
            // What does not compress grows a little.
            let length = size + size / 8 + 128;
            if length > FIRST_READ_BYTES {
                bytes = read_at(pack, offset, length)?;
            }
            let compressed = bytes.get(header_bytes..)?;
            let mut decoded = vec![0; size as usize];
            zlib.whole(compressed, &mut decoded).then_some(())?;
            offset = match entry.header {
                Header::OfsDelta { base_distance } => entry.checked_base_pack_offset(base_distance),
                Header::RefDelta { base_id } => index.offset(base_id),
                base => break (base.as_kind()?, decoded),
            }?;
            let (_, result_size) = delta::sizes(&mut &decoded[..])?;
            (result_size <= MAX_OBJECT_BYTES).then_some(())?;
            deltas.push(decoded);
        };
        let mut copies = Vec::new();
        for delta in deltas.iter().rev() {
            content = delta::apply(&content, delta, &mut copies)?;
        }
        Some((kind, content))
    }
}

/// The first bytes of what the deltas, the outermost first, make of a compressed base.
fn start_of(deltas: &[Vec<u8>], base: &[u8], length: usize, zlib: &mut Inflate) -> Option<Vec<u8>> {
    (length as u64 <= MAX_OBJECT_BYTES).then_some(())?;
    let Some((outermost, inner)) = deltas.split_first() else {
        return zlib.start(base, length);
    };
    delta::apply_to_start(outermost, length, |used| start_of(inner, base, used, zlib))
}

impl Index {
    fn open(path: PathBuf) -> Option<Self> {
        let start = read_at(&File::open(&path).ok()?, 0, IDS_START)?;
        let counts = start.strip_prefix(INDEX_SIGNATURE)?.chunks_exact(4);
        let fanout: Vec<_> = counts.map(number).collect();
        (fanout.len() == 256 && fanout.is_sorted()).then_some(Self {
            path,
            fanout,
            files: Default::default(),
        })
    }

    fn pack(&self) -> Option<&File> {
        let open = || File::open(self.path.with_extension("pack")).ok();
        self.files[1].get_or_init(open).as_ref()
    }

    fn count(&self) -> u64 {
        self.fanout[255]
    }

    /// Ids are spread evenly, so an id's value tells nearly where it is.
    fn offset(&self, id: ObjectId) -> Option<u64> {
        let id = id.as_bytes();
        let (first, width) = (usize::from(id[0]), id.len() as u64);
        let mut low = first.checked_sub(1).map_or(0, |byte| self.fanout[byte]);
        let mut high = self.fanout[first];
        (low < high).then_some(())?;
        let file = self.files[0]
            .get_or_init(|| File::open(&self.path).ok())
            .as_ref()?;
        let mut guess = low + (((high - low) * number(&id[1..4])) >> 24);
        let position = loop {
            let from = guess.saturating_sub(IDS_AT_ONCE / 2).max(low);
            let to = (from + IDS_AT_ONCE).min(high);
            let window = read_at(file, IDS_START + from * width, (to - from) * width)?;
            let ids = Vec::from_iter(window.chunks_exact(id.len()));
            match ids.binary_search(&id) {
                Ok(at) => break from + at as u64,
                Err(0) if from > low => high = from,
                Err(at) if at == ids.len() && to < high => low = to,
                Err(_) => return None,
            }
            guess = low.midpoint(high);
        };
        let number_at = |at, length| {
            let bytes = read_at(file, at, length)?;
            (bytes.len() as u64 == length).then(|| number(&bytes))
        };
        // Each id has a checksum of four bytes, and then an offset of four.
        let offsets = IDS_START + self.count() * (width + 4);
        let offset = number_at(offsets + position * 4, 4)?;
        match offset.checked_sub(1 << 31) {
            Some(large) => number_at(offsets + self.count() * 4 + large * 8, 8),
            None => Some(offset),
        }
    }
}

fn number(big_endian: &[u8]) -> u64 {
    (big_endian.iter()).fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// Less than `length` where the file ends.
fn read_at(file: &File, offset: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(length).ok()?];
    #[cfg(unix)]
    let filled = std::os::unix::fs::FileExt::read_at(file, &mut bytes, offset).ok()?;
    #[cfg(windows)]
    let filled = std::os::windows::fs::FileExt::seek_read(file, &mut bytes, offset).ok()?;
    bytes.truncate(filled);
    Some(bytes)
}
