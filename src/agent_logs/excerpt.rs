//! The two ends of a tool's output. Runtimes put their own words there, and nowhere else.

use std::borrow::Cow;

use crate::model::attempt::Ending;

/// Bytes kept of each end of an output, and of the start of a name or an id.
const KEPT_BYTES: usize = 256;

/// Both ends are kept as JSON wrote them, since most are never looked at.
#[derive(Default)]
pub struct Excerpt {
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl Excerpt {
    pub fn clear(&mut self) {
        self.head.clear();
        self.tail.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    pub fn push(&mut self, piece: &[u8]) {
        push_head(&mut self.head, piece);
        let piece = &piece[piece.len().saturating_sub(KEPT_BYTES)..];
        let surplus = (self.tail.len() + piece.len()).saturating_sub(KEPT_BYTES);
        self.tail.drain(..surplus);
        self.tail.extend_from_slice(piece);
    }

    pub fn head(&self) -> String {
        String::from_utf8_lossy(&unescape(&self.head)).into_owned()
    }

    pub fn tail(&self) -> String {
        String::from_utf8_lossy(&unescape(&self.tail)).into_owned()
    }

    /// How a call with this error ended. `excuses` are how the runtime opens one that is no failure.
    pub fn ending_as_error(&self, excuses: &[&str]) -> Ending {
        let head = self.head();
        if excuses.iter().any(|excuse| head.starts_with(excuse)) {
            Ending::Excused
        } else {
            Ending::Failure
        }
    }
}

#[inline]
pub fn push_head(head: &mut Vec<u8>, piece: &[u8]) {
    let room = KEPT_BYTES.saturating_sub(head.len());
    head.extend_from_slice(&piece[..piece.len().min(room)]);
}

/// Resolves the escapes in part of a JSON string. One that was cut in two is dropped.
pub fn unescape(mut raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return Cow::Borrowed(raw);
    }
    let mut text = Vec::with_capacity(raw.len());
    while let Some(at) = memchr::memchr(b'\\', raw) {
        text.extend_from_slice(&raw[..at]);
        raw = &raw[at..];
        let mut units = Vec::new();
        while let Some(unit) = leading_unit(raw) {
            units.push(unit);
            raw = &raw[6..];
        }
        if !units.is_empty() {
            text.extend(String::from_utf16_lossy(&units).bytes());
            continue;
        }
        text.extend(raw.get(1).and_then(|letter| match letter {
            b'n' => Some(b'\n'),
            b'r' => Some(b'\r'),
            b't' => Some(b'\t'),
            b'b' => Some(0x08),
            b'f' => Some(0x0c),
            b'u' => None,
            other => Some(*other),
        }));
        raw = raw.get(2..).unwrap_or_default();
    }
    text.extend_from_slice(raw);
    Cow::Owned(text)
}

fn leading_unit(raw: &[u8]) -> Option<u16> {
    let digits = raw.strip_prefix(b"\\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
