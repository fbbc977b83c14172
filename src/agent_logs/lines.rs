//! Splits a log into pieces that serde_json can parse: one line at a time, or several lines where a
//! JSON document is spread over them. Only one piece is in memory at once.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use serde::de::IgnoredAny;

use crate::support::text;

const MAX_PIECE_BYTES: usize = 256 << 20;
const BUFFER_BYTES: usize = 128 << 10;

/// What may stand between two values. Logs that were joined with `cat` keep their byte-order marks.
pub const SEPARATORS: [char; 4] = [' ', '\t', '\n', '\u{feff}'];

pub struct Lines<R> {
    source: BufReader<R>,
    piece: Vec<u8>,
    lines_read: u64,
}

/// One or more lines of a log. Each ends in `\n`, except an unfinished last line.
pub struct Piece<'a> {
    pub text: Cow<'a, str>,
    pub first_line: u64,
}

pub fn open(mut source: impl Read) -> io::Result<Lines<impl Read>> {
    let mut start = Vec::new();
    source.by_ref().take(4).read_to_end(&mut start)?;
    // These are the magic numbers of zstd and gzip.
    if matches!(start[..], [0x28, 0xb5, 0x2f, 0xfd] | [0x1f, 0x8b, ..]) {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it is compressed",
        ));
    }
    let source = text::decode_stream(io::Cursor::new(start).chain(source));
    Ok(Lines {
        source: BufReader::with_capacity(BUFFER_BYTES, source),
        piece: Vec::new(),
        lines_read: 0,
    })
}

impl<R: Read> Lines<R> {
    pub fn next_piece(&mut self) -> io::Result<Option<Piece<'_>>> {
        let first_line = self.lines_read + 1;
        self.piece.clear();
        self.append_line(first_line)?;
        if self.next_line_may_continue()? && ends_inside_a_value(&as_text(&self.piece)) {
            while self.next_line_may_continue()? {
                self.append_line(first_line)?;
            }
        }
        let text = as_text(&self.piece);
        Ok((!text.is_empty()).then_some(Piece { text, first_line }))
    }

    /// A `{` in the first column always starts a new value, so that a line which was cut short does
    /// not swallow the lines after it.
    fn next_line_may_continue(&mut self) -> io::Result<bool> {
        Ok(self
            .source
            .fill_buf()?
            .first()
            .is_some_and(|byte| *byte != b'{'))
    }

    /// Reads up to an LF, a CRLF or a lone CR, and stores each of them as `\n`.
    fn append_line(&mut self, first_line: u64) -> io::Result<()> {
        self.lines_read += 1;
        loop {
            let buffered = self.source.fill_buf()?;
            if buffered.is_empty() {
                return Ok(());
            }
            let end = memchr::memchr2(b'\n', b'\r', buffered);
            let length = end.unwrap_or(buffered.len());
            if self.piece.len() + length > MAX_PIECE_BYTES {
                return Err(too_long(first_line, self.lines_read));
            }
            self.piece.extend_from_slice(&buffered[..length]);
            let line_end = end.map(|at| buffered[at]);
            self.source.consume(length + usize::from(end.is_some()));
            if line_end == Some(b'\r') && self.source.fill_buf()?.starts_with(b"\n") {
                self.source.consume(1);
            }
            if line_end.is_some() {
                self.piece.push(b'\n');
                return Ok(());
            }
        }
    }
}

/// `from_utf8` goes first because it checks valid text several times as fast as `from_utf8_lossy`.
fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

fn ends_inside_a_value(line: &str) -> bool {
    let values = serde_json::Deserializer::from_str(line.trim_start_matches(SEPARATORS));
    let error = values.into_iter::<IgnoredAny>().find_map(Result::err);
    error.is_some_and(|error| error.is_eof())
}

fn too_long(first_line: u64, last_line: u64) -> io::Error {
    let what = if first_line == last_line {
        "line"
    } else {
        "the document that starts on line"
    };
    let limit = text::bytes(MAX_PIECE_BYTES as u64);
    let reason = format!("{what} {first_line} is longer than the limit of {limit}");
    io::Error::new(io::ErrorKind::FileTooLarge, reason)
}

/// Finds the line numbers of parts of a piece. Ask for them in order: it only counts forwards.
pub struct LineNumbers<'a> {
    uncounted: &'a [u8],
    line: u64,
}

impl<'a> LineNumbers<'a> {
    pub fn new(piece: &'a Piece<'_>) -> Self {
        Self {
            uncounted: piece.text.as_bytes(),
            line: piece.first_line,
        }
    }

    /// The line on which `part` starts. It must be borrowed from the piece's text.
    pub fn of(&mut self, part: &str) -> u64 {
        let offset = part
            .as_ptr()
            .addr()
            .saturating_sub(self.uncounted.as_ptr().addr());
        if let Some((before, rest)) = self.uncounted.split_at_checked(offset) {
            self.line += memchr::memchr_iter(b'\n', before).count() as u64;
            self.uncounted = rest;
        }
        self.line
    }
}
