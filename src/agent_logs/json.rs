//! Pulls JSON values from a stream through one small buffer.
//!
//! serde_json is fast only on a whole line in memory, and one line can be a whole trace or hold
//! images. It also cannot resume after damage. Here a value of an unexpected type reads as absent,
//! since these formats drift, and the inside of a string is not validated.

use std::io::{self, Read};

use super::excerpt::{Excerpt, push_head, unescape};
use crate::support::text;

pub const MAX_LINE_BYTES: u64 = 256 << 20;
const MAX_NESTING: usize = 256;
const BUFFER_BYTES: u64 = 128 << 10;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// The value is not JSON, or the stream ended inside it.
#[derive(Debug)]
pub struct Broken;

pub type Parsed<T> = Result<T, Broken>;

pub struct Scanner<'a> {
    source: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    at: usize,
    /// The offset in the stream of the buffer's first byte.
    passed: u64,
    line: u64,
    line_start: u64,
    limit_start: u64,
    scratch: Vec<u8>,
    has_ended: bool,
    /// Why the stream was not read to its end.
    pub failure: Option<io::Error>,
}

/// A place in an object or an array.
pub enum Within {
    Start,
    Middle,
    End,
}

impl Within {
    #[inline]
    fn advance(&mut self, json: &mut Scanner<'_>, close: u8) -> Parsed<bool> {
        if matches!(self, Self::End) {
            return Ok(false);
        }
        if json.token()? == close {
            json.at += 1;
            *self = Self::End;
            return Ok(false);
        }
        if matches!(self, Self::Middle) {
            json.expect(b',')?;
        }
        *self = Self::Middle;
        Ok(true)
    }

    /// Whether the array has another item. The caller must then read or skip it.
    pub fn item(&mut self, json: &mut Scanner<'_>) -> Parsed<bool> {
        self.advance(json, b']')
    }

    /// The object's next key. The caller must then read or skip its value.
    #[inline]
    pub fn key<'j>(&mut self, json: &'j mut Scanner<'_>) -> Parsed<Option<&'j [u8]>> {
        if !self.advance(json, b'}')? {
            return Ok(None);
        }
        json.expect(b'"')?;
        let (start, rest) = (json.at, &json.buffer[json.at..]);
        if let Some(end) = find_stop(rest)
            && rest[end..].starts_with(b"\":")
            && !rest[..end].ends_with(b"\\")
        {
            json.at += end + 2;
            return Ok(Some(&json.buffer[start..start + end]));
        }
        json.split_key().map(Some)
    }
}

/// Values.
impl Scanner<'_> {
    /// The first byte of the next value.
    #[inline]
    pub fn token(&mut self) -> Parsed<u8> {
        match self.buffer.get(self.at) {
            Some(&byte) if byte > b' ' => Ok(byte),
            _ => self.token_after_space(),
        }
    }

    #[inline]
    pub fn object(&mut self) -> Parsed<Within> {
        self.open(b'{')
    }

    pub fn array(&mut self) -> Parsed<Within> {
        self.open(b'[')
    }

    /// Reads one member of an object, and skips the others.
    pub fn member(
        &mut self,
        wanted: &[u8],
        mut read: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        let mut members = self.object()?;
        while let Some(key) = members.key(self)? {
            if key == wanted {
                read(self)?
            } else {
                self.skip()?
            }
        }
        Ok(())
    }

    pub fn each(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let mut items = self.array()?;
        while items.item(self)? {
            read(self)?;
        }
        Ok(())
    }

    #[inline]
    pub fn skip(&mut self) -> Parsed<()> {
        self.skip_nested(0)
    }

    /// The start of a string, or the text of a number or a boolean. Anything else is empty.
    pub fn name(&mut self, into: &mut Vec<u8>) -> Parsed<()> {
        into.clear();
        match self.token()? {
            b'"' => {
                self.at += 1;
                self.string(|piece| push_head(into, piece))?;
                if into.contains(&b'\\') {
                    *into = unescape(into).into_owned();
                }
                Ok(())
            }
            b'{' | b'[' | b'n' => self.skip(),
            _ => self.literal(|piece| push_head(into, piece)),
        }
    }

    /// Adds a string to an excerpt.
    pub fn text(&mut self, into: &mut Excerpt) -> Parsed<()> {
        if self.token()? != b'"' {
            return self.skip();
        }
        self.at += 1;
        self.string(|piece| into.push(piece))
    }

    /// Whether the value is set to anything but false, zero or nothing. Null is neither.
    pub fn flag(&mut self) -> Parsed<Option<bool>> {
        match self.token()? {
            first @ (b'n' | b't' | b'f' | b'{' | b'[') => {
                self.skip()?;
                Ok((first != b'n').then_some(first != b'f'))
            }
            _ => self
                .short(|word| Some(!matches!(word, b"" | b"0" | b"false" | b"False" | b"FALSE"))),
        }
    }

    /// A whole number, which may be written as a string.
    pub fn integer(&mut self) -> Parsed<Option<i64>> {
        self.short(|word| {
            let word = str::from_utf8(word).ok()?.trim();
            let rounded = || word.parse::<f64>().ok().map(|number| number as i64);
            word.parse().ok().or_else(rounded)
        })
    }

    fn short<T>(&mut self, read: impl FnOnce(&[u8]) -> T) -> Parsed<T> {
        let mut word = std::mem::take(&mut self.scratch);
        self.name(&mut word)?;
        let value = read(&word);
        self.scratch = word;
        Ok(value)
    }

    #[inline]
    fn open(&mut self, bracket: u8) -> Parsed<Within> {
        if self.token()? != bracket {
            return self.skip().map(|()| Within::End);
        }
        self.at += 1;
        Ok(Within::Start)
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.token()? != byte {
            return Err(Broken);
        }
        self.at += 1;
        Ok(())
    }

    /// A key that crosses the buffer's end, or that a space follows.
    #[cold]
    fn split_key(&mut self) -> Parsed<&[u8]> {
        let mut key = std::mem::take(&mut self.scratch);
        key.clear();
        self.string(|piece| push_head(&mut key, piece))?;
        self.expect(b':')?;
        self.scratch = key;
        Ok(&self.scratch)
    }

    fn skip_nested(&mut self, depth: usize) -> Parsed<()> {
        let mut within = Within::Start;
        match self.token()? {
            b'"' => {
                self.at += 1;
                self.string(|_| ())?;
            }
            b'{' if depth < MAX_NESTING => {
                self.at += 1;
                while within.key(self)?.is_some() {
                    self.skip_nested(depth + 1)?;
                }
            }
            b'[' if depth < MAX_NESTING => {
                self.at += 1;
                while within.item(self)? {
                    self.skip_nested(depth + 1)?;
                }
            }
            _ => self.literal(|_| ())?,
        }
        Ok(())
    }

    /// Reads past the closing quote, and hands over what lies before it.
    #[inline]
    fn string(&mut self, mut take: impl FnMut(&[u8])) -> Parsed<()> {
        let mut starts_escaped = false;
        loop {
            let rest = &self.buffer[self.at..];
            let mut from = 0;
            while let Some(found) = find_stop(&rest[from..]) {
                let end = from + found;
                if rest[end] == b'\n' {
                    self.at += end;
                    return Err(Broken);
                }
                if !escapes_next(&rest[..end], starts_escaped) {
                    take(&rest[..end]);
                    self.at += end + 1;
                    return Ok(());
                }
                from = end + 1;
            }
            starts_escaped = escapes_next(rest, starts_escaped);
            take(rest);
            self.at = self.buffer.len();
            self.peek().ok_or(Broken)?;
        }
    }

    /// A number, `true`, `false` or `null`.
    fn literal(&mut self, take: impl FnOnce(&[u8])) -> Parsed<()> {
        const LONGEST: usize = 400;
        let rest = self.ahead(LONGEST);
        let length = match rest {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            [b'-', b'0'..=b'9', ..] | [b'0'..=b'9', ..] => (rest.iter().take(LONGEST))
                .take_while(|b| matches!(b, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))
                .count(),
            _ => return Err(Broken),
        };
        take(&rest[..length]);
        self.at += length;
        Ok(())
    }
}

/// The first quote or line feed. Most strings are too short to repay a call to memchr.
#[inline]
fn find_stop(bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 0xff;
    let Some((first, rest)) = bytes.split_first_chunk::<16>() else {
        return memchr::memchr2(b'"', b'\n', bytes);
    };
    let places_of = |byte: u8| {
        let word = u128::from_le_bytes(*first) ^ (ONES * u128::from(byte));
        word.wrapping_sub(ONES) & !word & (ONES << 7)
    };
    match places_of(b'"') | places_of(b'\n') {
        0 => memchr::memchr2(b'"', b'\n', rest).map(|at| at + first.len()),
        places => Some(places.trailing_zeros() as usize / 8),
    }
}

#[inline]
fn escapes_next(before: &[u8], starts_escaped: bool) -> bool {
    let run = before.iter().rev().take_while(|b| **b == b'\\').count();
    (run % 2 == 1) != (starts_escaped && run == before.len())
}

/// Lines, and the stream.
impl<'a> Scanner<'a> {
    pub fn new(source: impl Read + 'a) -> io::Result<Self> {
        Ok(Self {
            source: super::utf16::as_utf8(source)?,
            buffer: Vec::with_capacity(BUFFER_BYTES as usize),
            at: 0,
            passed: 0,
            line: 1,
            line_start: 0,
            limit_start: 0,
            scratch: Vec::new(),
            has_ended: false,
            failure: None,
        })
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    /// Moves to the next value at the top level, and gives its first byte.
    #[inline]
    pub fn next_value(&mut self) -> Option<u8> {
        loop {
            match self.peek()? {
                b' ' | b'\t' => self.at += 1,
                b'\n' | b'\r' => self.end_line(),
                0xef if self.ahead(BOM.len()).starts_with(BOM) => self.at += BOM.len(),
                byte => return Some(byte),
            }
        }
    }

    /// Nothing may follow a value on its line but another, as when logs are joined.
    #[inline]
    pub fn end_value(&mut self) -> Parsed<()> {
        loop {
            match self.peek() {
                Some(b' ' | b'\t') => self.at += 1,
                None | Some(b'\n' | b'\r' | b'{' | 0xef) => return Ok(()),
                Some(_) => return Err(Broken),
            }
        }
    }

    /// Moves past a broken value that began on `first_line`. False if its line has no end.
    pub fn recover(&mut self, first_line: u64) -> bool {
        if self.line > first_line && self.offset() == self.line_start {
            return true;
        }
        while self.peek().is_some() {
            if let Some(end) = memchr::memchr2(b'\n', b'\r', &self.buffer[self.at..]) {
                self.at += end;
                return true;
            }
            self.at = self.buffer.len();
        }
        false
    }

    /// Counts the limit on a line's length from here.
    pub fn restart_limit(&mut self) {
        self.limit_start = self.offset();
    }

    /// A value may go on over indented lines. A `{` in the first column starts the next one.
    fn token_after_space(&mut self) -> Parsed<u8> {
        loop {
            match self.peek().ok_or(Broken)? {
                b' ' | b'\t' => self.at += 1,
                b'\n' | b'\r' => {
                    self.end_line();
                    if self.peek() == Some(b'{') {
                        return Err(Broken);
                    }
                }
                byte => return Ok(byte),
            }
        }
    }

    #[inline]
    fn end_line(&mut self) {
        self.at += 1 + usize::from(self.ahead(2).starts_with(b"\r\n"));
        self.line += 1;
        self.line_start = self.offset();
        self.restart_limit();
    }

    fn offset(&self) -> u64 {
        self.passed + self.at as u64
    }

    #[inline]
    fn peek(&mut self) -> Option<u8> {
        self.ahead(1).first().copied()
    }

    /// What is buffered: at least `wanted` bytes, unless the stream ends first.
    #[inline]
    fn ahead(&mut self, wanted: usize) -> &[u8] {
        if self.buffer.len() - self.at < wanted && !self.has_ended {
            self.refill();
        }
        &self.buffer[self.at..]
    }

    #[cold]
    fn refill(&mut self) {
        self.passed = self.offset();
        self.buffer.drain(..self.at);
        self.at = 0;
        let room = BUFFER_BYTES - self.buffer.len() as u64;
        let read = if self.passed - self.limit_start > MAX_LINE_BYTES {
            let (line, limit) = (self.line, text::bytes(MAX_LINE_BYTES));
            let reason = format!("line {line} is longer than the limit of {limit}");
            Err(io::Error::new(io::ErrorKind::FileTooLarge, reason))
        } else {
            (self.source.by_ref().take(room)).read_to_end(&mut self.buffer)
        };
        self.has_ended = !matches!(read, Ok(count) if count as u64 == room);
        self.failure = read.err();
    }
}
