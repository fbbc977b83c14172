//! git's protocol for a long-running filter. All requests are written at once, so that the filter
//! can be run like any other bounded command.

use std::io;

use gix::protocol::transport::packetline::PacketLineRef;
use gix::protocol::transport::packetline::blocking_io::encode;
use gix::protocol::transport::packetline::decode::{self, Stream};

use crate::git::{BStr, ByteSlice};

const MAX_PACKET_DATA_BYTES: usize = 65_516;

/// Encodes the handshake, followed by a request to clean each file.
pub fn requests(files: &[(&BStr, Vec<u8>)]) -> io::Result<Vec<u8>> {
    let mut stream = Vec::new();
    write_list(&mut stream, ["git-filter-client\n", "version=2\n"])?;
    // Some filters fail unless they are offered both capabilities.
    write_list(&mut stream, ["capability=clean\n", "capability=smudge\n"])?;
    for (path, content) in files {
        let name = [b"pathname=", path.as_bytes(), b"\n"].concat();
        write_list(&mut stream, [b"command=clean\n", &name[..]])?;
        write_list(&mut stream, content.chunks(MAX_PACKET_DATA_BYTES))?;
    }
    Ok(stream)
}

fn write_list(
    stream: &mut Vec<u8>,
    packets: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> io::Result<()> {
    for packet in packets {
        encode::data_to_write(packet.as_ref(), &mut *stream)?;
    }
    encode::flush_to_write(stream).map(drop)
}

/// What a filter wrote, and has not been read yet.
pub struct Replies<'a>(pub &'a [u8]);

impl<'a> Replies<'a> {
    /// Reads the greeting. `None` if it is none.
    pub fn can_clean(&mut self) -> Option<bool> {
        let has = |list: &[&[u8]], line: &str| list.iter().any(|own| own.trim() == line.as_bytes());
        let greeting = self.list()?;
        (has(&greeting, "git-filter-server") && has(&greeting, "version=2")).then_some(())?;
        Some(has(&self.list()?, "capability=clean"))
    }

    /// Reads the answer for the next file. `None` unless it succeeded.
    pub fn content(&mut self) -> Option<Vec<u8>> {
        self.succeeded(false)?;
        let content = self.list()?.concat();
        self.succeeded(true)?;
        Some(content)
    }

    /// Reads a status. A list that gives none leaves it as it `was`.
    fn succeeded(&mut self, was: bool) -> Option<()> {
        let mut lines = self.list()?.into_iter().rev();
        let status = lines.find_map(|line| line.trim().strip_prefix(b"status="));
        status.map_or(was, |word| word == b"success").then_some(())
    }

    /// The packets up to the next flush.
    fn list(&mut self) -> Option<Vec<&'a [u8]>> {
        let mut packets = Vec::new();
        loop {
            let Ok(Stream::Complete {
                line,
                bytes_consumed,
            }) = decode::streaming(self.0)
            else {
                return None;
            };
            self.0 = &self.0[bytes_consumed..];
            match line {
                PacketLineRef::Data(packet) => packets.push(packet),
                PacketLineRef::Flush => return Some(packets),
                _ => return None,
            }
        }
    }
}
