//! Lets a log that was saved as UTF-16, as Windows PowerShell does, be streamed as UTF-8.

use std::io::{self, Cursor, Read};

const CHUNK_BYTES: u64 = 64 << 10;

/// The stream as UTF-8. A byte order mark stays, as UTF-8's own.
pub fn as_utf8<'a>(mut source: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    source.by_ref().take(4).read_to_end(&mut start)?;
    let unit: Option<fn([u8; 2]) -> u16> = match start[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => Some(u16::from_be_bytes),
        [0x28, 0xb5, 0x2f, 0xfd] | [0x1f, 0x8b, ..] => {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "it is compressed",
            ));
        }
        _ => None,
    };
    let source = Cursor::new(start).chain(source);
    Ok(match unit {
        Some(unit) => Box::new(Utf16 {
            source,
            unit,
            undecoded: Vec::new(),
            decoded: Cursor::default(),
        }),
        None => Box::new(source),
    })
}

struct Utf16<R> {
    source: R,
    unit: fn([u8; 2]) -> u16,
    undecoded: Vec<u8>,
    decoded: Cursor<Vec<u8>>,
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.decoded.position() == self.decoded.get_ref().len() as u64 {
            let mut chunk = self.source.by_ref().take(CHUNK_BYTES);
            chunk.read_to_end(&mut self.undecoded)?;
            let (pairs, _) = self.undecoded.as_chunks::<2>();
            let mut units: Vec<_> = pairs.iter().copied().map(self.unit).collect();
            // The first half of a surrogate pair waits for the second.
            units.pop_if(|last| (0xd800..0xdc00).contains(last));
            self.undecoded.drain(..units.len() * 2);
            self.decoded = Cursor::new(String::from_utf16_lossy(&units).into_bytes());
        }
        self.decoded.read(into)
    }
}
