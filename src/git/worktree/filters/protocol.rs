//! git's protocol for a long-running filter. All requests are written at once, so that the filter
//! can be run like any other bounded command.

use crate::git::{BStr, ByteSlice};

const FLUSH: &[u8] = b"0000";
const HEADER_BYTES: usize = 4;
const MAX_PACKET_DATA_BYTES: usize = 65_516;

/// The greeting, and a request to clean each file.
pub fn requests(files: &[(&BStr, Vec<u8>)]) -> Vec<u8> {
    let mut stream = Vec::new();
    let mut list = |packets: &mut dyn Iterator<Item = &[u8]>| {
        for packet in packets {
            stream.extend(format!("{:04x}", HEADER_BYTES + packet.len()).bytes());
            stream.extend_from_slice(packet);
        }
        stream.extend_from_slice(FLUSH);
    };
    list(
        &mut ["git-filter-client\n", "version=2\n"]
            .map(str::as_bytes)
            .into_iter(),
    );
    // Some filters insist on being offered both.
    list(
        &mut ["capability=clean\n", "capability=smudge\n"]
            .map(str::as_bytes)
            .into_iter(),
    );
    for (path, content) in files {
        let name = [b"pathname=", path.as_bytes(), b"\n"].concat();
        list(&mut [b"command=clean\n", &name[..]].into_iter());
        list(&mut content.chunks(MAX_PACKET_DATA_BYTES));
    }
    stream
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
            let (header, rest) = self.0.split_at_checked(HEADER_BYTES)?;
            if header == FLUSH {
                self.0 = rest;
                return Some(packets);
            }
            let length = usize::from_str_radix(header.to_str().ok()?, 16).ok()?;
            let (packet, rest) = rest.split_at_checked(length.checked_sub(HEADER_BYTES)?)?;
            packets.push(packet);
            self.0 = rest;
        }
    }
}
