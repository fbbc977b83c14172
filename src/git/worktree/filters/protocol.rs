//! Speaks git's protocol for long-running filters. All requests are written at once, so that the
//! filter can be run like any other command with a timeout.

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

/// The part of a filter's output that has not been parsed yet.
pub struct Replies<'a>(pub &'a [u8]);

impl<'a> Replies<'a> {
    /// Reads the handshake, and returns whether the filter can clean. Returns `None` if the
    /// handshake is invalid.
    pub fn can_clean(&mut self) -> Option<bool> {
        let has = |list: &[&[u8]], line: &str| list.iter().any(|own| own.trim() == line.as_bytes());
        let greeting = self.list()?;
        (has(&greeting, "git-filter-server") && has(&greeting, "version=2")).then_some(())?;
        Some(has(&self.list()?, "capability=clean"))
    }

    /// Reads the cleaned content of the next file. Returns `None` if the filter failed on it.
    pub fn content(&mut self) -> Option<Vec<u8>> {
        self.succeeded(false)?;
        let content = self.list()?.concat();
        self.succeeded(true)?;
        Some(content)
    }

    /// Reads a status list, and returns `Some` for success. If the list has no status, the earlier
    /// status `was` still applies.
    fn succeeded(&mut self, was: bool) -> Option<()> {
        let mut lines = self.list()?.into_iter().rev();
        let status = lines.find_map(|line| line.trim().strip_prefix(b"status="));
        status.map_or(was, |word| word == b"success").then_some(())
    }

    /// Reads the packets up to the next flush packet.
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
