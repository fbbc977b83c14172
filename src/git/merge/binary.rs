//! Keeps large binary files out of a merge. git can only take one side of such a file or call it a
//! conflict, so a few bytes under the same id give the same answer.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use gix::odb::pack::Bundle;
use gix::odb::pack::data::entry::Header;

use super::inputs::{Inputs, blobs_of};
use crate::git::objects::attributes::SNIFFED_BYTES;
use crate::git::objects::inflate::Inflate;
use crate::git::objects::{delta, loose};
use crate::git::{ObjectId, Store};

/// A smaller file is simply copied.
pub(super) const LARGE_BYTES: u64 = 4 << 20;
/// git merges no larger file as text.
const MAX_TEXT_BYTES: u64 = 1023 << 20;
const MAX_PREFIX_BYTES: usize = 8 << 20;
const MAX_CHAIN: usize = 100;

/// Binary content that is like no other, and so is never taken for a rename.
pub(super) fn stand_in(id: ObjectId) -> Vec<u8> {
    let lines = (0..16).map(|line| format!("\0{line}{}\n", id.to_hex_with_len(40)));
    lines.collect::<String>().into_bytes()
}

pub(super) fn can_stand_in(store: &Store, inputs: &Inputs, id: ObjectId, size: u64) -> bool {
    (size > MAX_TEXT_BYTES || starts_as_binary(store, id)) && !is_compared(store, inputs, id, size)
}

/// Whether git may need the blob's real content: to measure a rename, or because it would
/// store it again as the merge of several merge bases.
fn is_compared(store: &Store, inputs: &Inputs, id: ObjectId, size: u64) -> bool {
    let is_alike = |other: ObjectId| {
        other != id && (store.size(other)).is_ok_and(|other| other.max(size) / 2 <= other.min(size))
    };
    let movable = || inputs.files.iter().filter(|(_, row)| row.contains(&None));
    inputs.files.iter().any(|(path, row)| {
        let (sides, forks) = row.split_at(2);
        let [is_new, is_old] = [sides, forks].map(|part| blobs_of(part).any(|own| own == id));
        if !is_new && !is_old {
            return false;
        }
        let is_renamed = || {
            let mut others = movable().filter(|(other, _)| other != path);
            others.any(|(_, other)| blobs_of(&other[if is_old { 0 } else { 2 }..]).any(is_alike))
        };
        is_new && is_old && forks.len() > 1 || row.contains(&None) && is_renamed()
    })
}

fn starts_as_binary(store: &Store, id: ObjectId) -> bool {
    let mut zlib = Inflate::new();
    let loose = (store.folders().iter()).find_map(|folder| loose_start(folder, id, &mut zlib));
    let start = loose.or_else(|| packed_start(store, id, &mut zlib));
    start.is_some_and(|start| start.contains(&0))
}

fn loose_start(folder: &Path, id: ObjectId, zlib: &mut Inflate) -> Option<Vec<u8>> {
    let file = File::open(loose::path_in(folder, id)).ok()?;
    let mut compressed = Vec::new();
    file.take(256 << 10).read_to_end(&mut compressed).ok()?;
    let object = zlib.start(&compressed, SNIFFED_BYTES + 32)?;
    let content = &object[memchr::memchr(0, &object)? + 1..];
    content.get(..SNIFFED_BYTES).map(<[u8]>::to_vec)
}

fn packed_start(store: &Store, id: ObjectId, zlib: &mut Inflate) -> Option<Vec<u8>> {
    let mut bundles = (store.pack_indexes()).filter_map(|path| Bundle::at(path, id.kind()).ok());
    bundles.find_map(|pack| prefix(&pack, offset_of(&pack, id)?, SNIFFED_BYTES, zlib, 0))
}

fn offset_of(pack: &Bundle, id: ObjectId) -> Option<u64> {
    Some(pack.index.pack_offset_at_index(pack.index.lookup(id)?))
}

/// The first `length` bytes of an entry's object. Of a delta's base, only what they use is decoded.
fn prefix(
    pack: &Bundle,
    offset: u64,
    length: usize,
    zlib: &mut Inflate,
    depth: usize,
) -> Option<Vec<u8>> {
    if length > MAX_PREFIX_BYTES || depth > MAX_CHAIN {
        return None;
    }
    let entry = pack.pack.entry(offset).ok()?;
    let compressed = (pack.pack).entry_slice(entry.data_offset..pack.pack.pack_end() as u64)?;
    let base = match entry.header {
        Header::OfsDelta { base_distance } => entry.checked_base_pack_offset(base_distance)?,
        Header::RefDelta { base_id } => offset_of(pack, base_id)?,
        _ => return zlib.start(compressed, length),
    };
    let instructions = zlib.start(compressed, 2 * length + 256)?;
    delta::apply_to_start(&instructions, length, |used| {
        prefix(pack, base, used, zlib, depth + 1)
    })
}
