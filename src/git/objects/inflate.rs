//! Decompresses pack entries. That is the largest cost of bulk work, and on small entries this
//! decoder is much faster than the one in gix.

/// An object is decoded in memory. A tree of this size holds millions of entries.
pub(in crate::git) const MAX_DECODED_BYTES: u64 = 256 << 20;

pub(in crate::git) struct Inflate(Box<sirocco::inflate::Decoder>);

impl Inflate {
    pub fn new() -> Self {
        let decoder = sirocco::inflate::Decoder::new(sirocco::Format::Zlib);
        Self(Box::new(decoder))
    }

    /// Fills `out` as far as the stream goes. Returns how far that is, and whether it has ended.
    pub fn fill(&mut self, compressed: &[u8], out: &mut [u8]) -> Option<(usize, bool)> {
        self.0.reset();
        let progress = self.0.decompress(compressed, out, true).ok()?;
        Some((progress.output.len(), progress.done))
    }

    /// The first `length` bytes, or all of a shorter stream.
    pub fn start(&mut self, compressed: &[u8], length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        let (filled, _) = self.fill(compressed, &mut bytes)?;
        bytes.truncate(filled);
        Some(bytes)
    }

    /// Whether the stream is sound and exactly fills `out`.
    pub fn whole(&mut self, compressed: &[u8], out: &mut [u8]) -> bool {
        self.fill(compressed, out) == Some((out.len(), true))
    }
}
