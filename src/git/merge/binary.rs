//! Avoids copying large binary files for a trial merge. git can only take one side of such a file
//! or report a conflict, so a small placeholder under the same id gives the same answer.

use std::io::Read;

use super::inputs::{Inputs, blobs_of};
use crate::git::objects::attributes::SNIFFED_BYTES;
use crate::git::{ObjectId, Repo, Store, is_binary};

/// A smaller file is simply copied.
pub(super) const LARGE_BYTES: u64 = 4 << 20;
/// git merges no larger file as text.
const MAX_TEXT_BYTES: u64 = 1023 << 20;

/// The placeholder for a blob. It is binary, and differs for each id, so git never takes it for a
/// rename.
pub(super) fn placeholder(id: ObjectId) -> Vec<u8> {
    let lines = (0..16).map(|line| format!("\0{line}{}\n", id.to_hex_with_len(40)));
    lines.collect::<String>().into_bytes()
}

pub(super) fn can_use_placeholder(repo: &Repo, inputs: &Inputs, id: ObjectId, size: u64) -> bool {
    !is_compared(repo.store(), inputs, id, size)
        && (size > MAX_TEXT_BYTES || starts_as_binary(repo, id))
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

/// A blob that cannot be read does not count as binary, so the attempt to copy it reports the error.
fn starts_as_binary(repo: &Repo, id: ObjectId) -> bool {
    let mut start = Vec::new();
    let read = repo.stream_blob(id, |blob| {
        blob.take(SNIFFED_BYTES as u64).read_to_end(&mut start)
    });
    read.is_ok() && is_binary(&start)
}
