//! One pack, with its entries in the order in which they lie in the file.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use gix::odb::pack::data::entry::Header;
use gix::odb::pack::{data, index};

use super::ids::{Ids, NONE, Number};
use crate::git::delta;
use crate::git::error::Reading;
use crate::git::inflate::{Inflate, MAX_DECODED_BYTES};
use crate::git::{Error, ObjectKind, Result};

const HEADER_BYTES: u64 = 12;

pub(super) struct Pack {
    data: data::File,
    /// The number of its first entry.
    pub first: Number,
    /// Where each entry starts, and then where the last one ends.
    offsets: Vec<u64>,
    /// An index of version 1 has none.
    checksums: Vec<u32>,
}

/// What the header of an entry tells.
pub(super) struct Stored {
    /// A delta has the kind of its base.
    pub kind: Option<ObjectKind>,
    pub base: Number,
    pub bytes: u64,
    pub disk_bytes: u64,
}

fn describe(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    format!("the pack file {}", name.display())
}

pub(super) fn open_index(path: &Path, hash: gix::hash::Kind) -> Result<index::File> {
    index::File::at(path, hash).reading(&describe(path))
}

impl Pack {
    /// Opens the pack of an index, and numbers its objects.
    pub fn open(index: &index::File, ids: &mut Ids) -> Result<Self> {
        let path = index.path().with_extension("pack");
        let mut pack = Self {
            data: data::File::at(&path, index.object_hash()).reading(&describe(&path))?,
            first: ids.count() as Number,
            offsets: Vec::with_capacity(index.num_objects() as usize + 1),
            checksums: Vec::with_capacity(index.num_objects() as usize),
        };
        if pack.data.checksum() != index.pack_checksum()
            || pack.data.num_objects() != index.num_objects()
        {
            return Err(pack.damaged("it is cut short, or does not match its index"));
        }
        let mut order: Vec<_> = (0..index.num_objects())
            .map(|at| (index.pack_offset_at_index(at), at))
            .collect();
        order.sort_unstable_by_key(|(offset, _)| *offset);
        for (offset, at) in order {
            pack.offsets.push(offset);
            pack.checksums.extend(index.crc32_at_index(at));
            ids.push(index.oid_at_index(at).as_bytes());
        }
        pack.offsets.push(pack.data.pack_end() as u64);
        if pack.offsets[0] != HEADER_BYTES || !pack.offsets.is_sorted_by(|a, b| a < b) {
            return Err(pack.damaged("its index points outside its entries"));
        }
        if pack.checksums.is_empty() {
            let never = AtomicBool::new(false);
            let verified = pack
                .data
                .verify_checksum(&mut gix::progress::Discard, &never);
            verified.reading(&describe(&path))?;
        }
        Ok(pack)
    }

    pub fn damaged(&self, cause: impl ToString) -> Error {
        Error::Unreadable {
            what: describe(self.data.path()),
            cause: cause.to_string(),
        }
    }

    pub fn damaged_at(&self, number: Number, fault: &str) -> Error {
        let offset = self.offsets[(number - self.first) as usize];
        self.damaged(format!("the entry at byte {offset} {fault}"))
    }

    /// An entry's header, and the compressed bytes that follow it.
    fn entry(&self, number: Number) -> Result<(data::Entry, &[u8])> {
        let at = (number - self.first) as usize;
        let (start, end) = (self.offsets[at], self.offsets[at + 1]);
        let parsed = self.data.entry_slice(start..end).and_then(|bytes| {
            let entry = data::Entry::from_bytes(bytes, start, self.data.object_hash()).ok()?;
            let compressed = bytes.get(entry.header_size()..)?;
            Some((entry, compressed))
        });
        parsed.ok_or_else(|| self.damaged_at(number, "has a malformed header"))
    }

    /// Reads an entry's header. Blobs are never decoded, so only the checksum shows their damage.
    pub fn stored(&self, number: Number, ids: &Ids) -> Result<Stored> {
        let at = (number - self.first) as usize;
        let (start, disk_bytes) = (self.offsets[at], self.offsets[at + 1] - self.offsets[at]);
        let is_wrong = |sum: &u32| *sum != self.data.entry_crc32(start, disk_bytes as usize);
        if self.checksums.get(at).is_some_and(is_wrong) {
            return Err(self.damaged_at(number, "does not match its checksum"));
        }
        let (entry, _) = self.entry(number)?;
        let base = match entry.header {
            Header::OfsDelta { base_distance } => start
                .checked_sub(base_distance)
                .and_then(|offset| self.position_before(at, offset))
                .map(|base| self.first + base as Number),
            Header::RefDelta { base_id } => ids.find(base_id.as_bytes()),
            _ => Some(NONE),
        };
        Ok(Stored {
            kind: entry.header.as_kind(),
            base: base.ok_or_else(|| self.damaged_at(number, "is a delta with no base"))?,
            bytes: entry.decompressed_size,
            disk_bytes,
        })
    }

    /// A base mostly lies just before its delta.
    fn position_before(&self, at: usize, offset: u64) -> Option<usize> {
        let near = at.saturating_sub(32);
        let range = match self.offsets[near] <= offset {
            true => near..at,
            false => 0..near,
        };
        Some(range.start + self.offsets[range].binary_search(&offset).ok()?)
    }

    /// The entry's content: an object, or the instructions of a delta.
    pub fn inflate(&self, number: Number, zlib: &mut Inflate, out: &mut Vec<u8>) -> Result<()> {
        let (entry, compressed) = self.entry(number)?;
        if entry.decompressed_size > MAX_DECODED_BYTES {
            return Err(self.damaged_at(number, "is a commit, tree or tag of more than 256 MiB"));
        }
        out.resize(entry.decompressed_size as usize, 0);
        match zlib.whole(compressed, out) {
            true => Ok(()),
            false => Err(self.damaged_at(number, "cannot be decompressed")),
        }
    }

    /// The size of the object that a delta gives, which its first bytes state.
    pub fn size_after_delta(&self, number: Number, zlib: &mut Inflate) -> Result<u64> {
        let (_, compressed) = self.entry(number)?;
        delta::result_size(compressed, zlib)
            .ok_or_else(|| self.damaged_at(number, "is a malformed delta"))
    }
}
