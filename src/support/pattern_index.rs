//! Finds the few patterns among thousands that can match a path.
//!
//! Each pattern is indexed by its rarest piece of literal text, which every path that it matches
//! must contain.

use std::collections::{BTreeSet, HashMap};

use gix::bstr::ByteSlice;

/// With this many patterns or fewer, trying them all is faster than using an index.
const FEW: usize = 8;
/// A piece is short enough to be stored as one `u64`.
const MAX_PIECE_BYTES: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct PatternIndex {
    by_piece: HashMap<u64, Vec<usize>>,
    piece_lengths: BTreeSet<usize>,
    unindexed: Vec<usize>,
}

impl PatternIndex {
    /// Builds the index. Each pattern comes with the number that [`Self::candidates`] returns for
    /// it.
    pub(super) fn new(patterns: &[(usize, &[u8])]) -> Self {
        let mut index = Self::default();
        let pieces = |pattern| pieces(pattern).filter(|_| patterns.len() > FEW);
        let mut uses = HashMap::<u64, usize>::new();
        for piece in patterns.iter().flat_map(|(_, pattern)| pieces(pattern)) {
            *uses.entry(key(piece)).or_default() += 1;
        }
        for (number, pattern) in patterns {
            let commonness = |piece: &&[u8]| (uses[&key(piece)], MAX_PIECE_BYTES - piece.len());
            match pieces(pattern).min_by_key(commonness) {
                Some(piece) => {
                    index.by_piece.entry(key(piece)).or_default().push(*number);
                    index.piece_lengths.insert(piece.len());
                }
                None => index.unindexed.push(*number),
            }
        }
        index
    }

    /// Returns, in ascending order, the numbers of the patterns that may match the path or one of
    /// its parent folders.
    pub fn candidates(&self, path: &[u8]) -> Vec<usize> {
        let mut numbers = self.unindexed.clone();
        for piece in self
            .piece_lengths
            .iter()
            .flat_map(|length| path.windows(*length))
        {
            numbers.extend(self.by_piece.get(&key(piece)).into_iter().flatten());
        }
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}

fn key(piece: &[u8]) -> u64 {
    piece
        .iter()
        .fold(0, |key, byte| key << 8 | u64::from(*byte))
}

fn pieces(pattern: &[u8]) -> impl Iterator<Item = &[u8]> {
    // Every character class lies between the first `[` and the last `]`, so that part is skipped.
    let outside_classes = match pattern.split_once_str("[") {
        Some((before, rest)) => [
            before,
            rest.rsplit_once_str("]").map_or(&[], |(_, after)| after),
        ],
        None => [pattern, &[]],
    };
    let runs = (outside_classes.into_iter()).flat_map(|part| part.split(|b| b"*?\\".contains(b)));
    // `**/` can match nothing at all, so its slash need not appear in the path.
    runs.map(|run| run.strip_prefix(b"/").unwrap_or(run))
        .flat_map(|run| run.windows(run.len().clamp(1, MAX_PIECE_BYTES)))
}
