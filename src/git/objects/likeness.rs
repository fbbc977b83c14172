//! Detects that a file was renamed and edited. As in git, at least half of the content must be
//! unchanged.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::{FixedState, RandomState};

use crate::git::{ObjectId, Result, Store};

/// git compares files in pieces that end at a line's end, or after this many bytes.
const PIECE_BYTES: usize = 64;
/// A larger file is not loaded to be compared, and so counts as a new one.
const MAX_COMPARED_BYTES: u64 = 512 << 20;
/// How many pieces of each source are indexed. A file that keeps half of a source misses all of
/// them about once in 2^32 times.
const SAMPLES: usize = 32;
/// The most sources that are considered for one piece. A piece that many files share says little
/// about which one was renamed.
const MAX_SHARERS: usize = 16;
const MAX_COMPARISONS: usize = 4;

/// How many bytes of a file each distinct piece makes up.
type Pieces = HashMap<u64, u64, RandomState>;

/// Deleted files that a new file may be a rename of. They are indexed by samples of their content,
/// so that a new file need not be compared with all of them.
#[derive(Default)]
pub struct RenameSources {
    blobs: Vec<ObjectId>,
    by_sample: HashMap<u64, Vec<usize>, RandomState>,
}

impl RenameSources {
    pub fn new(store: &Store, blobs: Vec<ObjectId>) -> Self {
        // A source that cannot be read gets no samples, so no file counts as a rename of it.
        let samples = store.map(&blobs, 16, |store, blob| {
            let mut hashes = Vec::from_iter(pieces(store, *blob).unwrap_or_default().into_keys());
            if hashes.len() > SAMPLES {
                hashes.select_nth_unstable(SAMPLES);
            }
            hashes[..hashes.len().min(SAMPLES)].to_vec()
        });
        let mut by_sample = HashMap::<_, Vec<_>, _>::default();
        for (source, hashes) in samples.into_iter().enumerate() {
            for hash in hashes {
                by_sample.entry(hash).or_default().push(source);
            }
        }
        Self { blobs, by_sample }
    }

    /// The position of the source that `blob` is a rename of, among those for which `is_free` is
    /// true.
    pub fn find(
        &self,
        store: &Store,
        blob: ObjectId,
        is_free: impl Fn(usize) -> bool,
    ) -> Result<Option<usize>> {
        if self.by_sample.is_empty() {
            return Ok(None);
        }
        let new = pieces(store, blob)?;
        let mut votes = HashMap::<usize, usize>::new();
        for sharers in new.keys().filter_map(|hash| self.by_sample.get(hash)) {
            for source in sharers.iter().take(MAX_SHARERS) {
                *votes.entry(*source).or_default() += MAX_SHARERS.div_ceil(sharers.len());
            }
        }
        let mut likely = Vec::from_iter(votes.into_iter().filter(|(source, _)| is_free(*source)));
        likely.sort_unstable_by_key(|(source, votes)| (std::cmp::Reverse(*votes), *source));
        for (source, _) in likely.into_iter().take(MAX_COMPARISONS) {
            let old = self.blobs[source];
            let shared = |(hash, bytes): (u64, u64)| new.get(&hash).map(|own| bytes.min(*own));
            let kept: u64 = pieces(store, old)?.into_iter().filter_map(shared).sum();
            if kept * 2 >= store.size(old)?.max(store.size(blob)?) {
                return Ok(Some(source));
            }
        }
        Ok(None)
    }
}

fn pieces(store: &Store, blob: ObjectId) -> Result<Pieces> {
    let mut pieces = Pieces::default();
    if store.size(blob)? > MAX_COMPARED_BYTES {
        return Ok(pieces);
    }
    let content = store.blob(blob)?;
    let is_text = !crate::git::is_binary(&content);
    for line in content.split_inclusive(|byte| *byte == b'\n') {
        let unix_line = line.strip_suffix(b"\r\n").filter(|_| is_text);
        let unix_line = unix_line.map(|start| [start, b"\n"].concat());
        for piece in unix_line.as_deref().unwrap_or(line).chunks(PIECE_BYTES) {
            let hash = FixedState::default().hash_one(piece);
            *pieces.entry(hash).or_default() += piece.len() as u64;
        }
    }
    Ok(pieces)
}
