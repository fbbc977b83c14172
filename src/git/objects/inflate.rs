//! Decompresses pack entries, which is the largest cost of reading many objects.
//!
//! libdeflate decodes a whole entry in about 60% of the time that zlib-rs takes. It cannot stop
//! partway through a stream, so zlib-rs decodes the start of one.

use flate2::{Decompress, FlushDecompress};

/// The largest object that is decoded in memory. A tree of this size has millions of entries.
pub(in crate::git) const MAX_DECODED_BYTES: u64 = 256 << 20;

/// The decoders are kept between calls, since setting one up is slow.
pub(in crate::git) struct Inflate {
    whole: libdeflater::Decompressor,
    partial: Decompress,
}

impl Inflate {
    pub fn new() -> Self {
        Self {
            whole: libdeflater::Decompressor::new(),
            partial: Decompress::new(true),
        }
    }

    /// The first `length` bytes of a zlib stream, or all of a shorter one.
    pub fn start(&mut self, compressed: &[u8], length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.partial.reset(true);
        self.partial
            .decompress(compressed, &mut bytes, FlushDecompress::Finish)
            .ok()?;
        bytes.truncate(self.partial.total_out() as usize);
        Some(bytes)
    }

    /// Decodes a zlib stream into `out`. Returns whether the stream is valid and exactly fills it.
    pub fn whole(&mut self, compressed: &[u8], out: &mut [u8]) -> bool {
        self.whole.zlib_decompress(compressed, out) == Ok(out.len())
    }
}
