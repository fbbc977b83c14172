//! Reads a small loose object without mapping its file.
//!
//! Unpushed commits are mostly such objects, and gix maps each file, once for its size and once
//! for its content. Whatever is large, absent or damaged gives `None`, and is left to gix.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::inflate::Inflate;
use crate::git::{ObjectId, ObjectKind};

const FIRST_READ_BYTES: usize = 4 << 10;
const MAX_FILE_BYTES: usize = 64 << 10;
const MAX_CONTENT_BYTES: usize = 256 << 10;
/// `commit `, twenty digits and a NUL.
const MAX_HEADER_BYTES: usize = 28;

pub(in crate::git) fn path_in(folder: &Path, id: ObjectId) -> PathBuf {
    let hex = id.to_string();
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + hex.len() + 2);
    path.extend([folder, hex[..2].as_ref(), hex[2..].as_ref()]);
    path
}

pub(in crate::git) fn read_small(
    folder: &Path,
    id: ObjectId,
    zlib: &mut Inflate,
    buffer: &mut Vec<u8>,
) -> Option<(ObjectKind, Vec<u8>)> {
    let mut file = File::open(path_in(folder, id)).ok()?;
    // Memory that is never touched costs no page fault, so the buffer grows only for a larger file.
    buffer.resize(FIRST_READ_BYTES, 0);
    // A read that falls short of the file's end leaves a stream that does not finish.
    let mut length = file.read(buffer).ok()?;
    if length == FIRST_READ_BYTES {
        buffer.reserve(MAX_FILE_BYTES - length);
        let mut rest = file.take((MAX_FILE_BYTES - length) as u64);
        length += rest.read_to_end(buffer).ok()?;
    }
    let compressed = &buffer[..length];

    let mut start = [0; MAX_HEADER_BYTES];
    let (filled, _) = zlib.fill(compressed, &mut start)?;
    let (kind, size, header_bytes) = gix::objs::decode::loose_header(&start[..filled]).ok()?;
    let size = usize::try_from(size)
        .ok()
        .filter(|size| *size <= MAX_CONTENT_BYTES)?;
    let mut object = vec![0; header_bytes + size];
    zlib.whole(compressed, &mut object).then_some(())?;
    object.drain(..header_bytes);
    Some((kind, object))
}
