//! Turns bytes into text. The bytes are UTF-8, unless a byte-order mark says that they are UTF-16.

use std::io::Read;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Why a file's bytes are not text.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("line {line} is not valid {encoding}")]
    Malformed { line: usize, encoding: &'static str },
    #[error("line {line} contains a zero byte, as UTF-16 without a byte-order mark does")]
    ZeroByte { line: usize },
}

impl DecodeError {
    pub fn line(&self) -> usize {
        match self {
            Self::Malformed { line, .. } | Self::ZeroByte { line } => *line,
        }
    }
}

/// Decodes a text file. The result has no byte-order mark, and its lines end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    let text = with_line_feeds(&text);
    let line_with = |c: char| text.find(c).map(|at| line_at(text.as_bytes(), at));
    if let Some(line) = line_with('\0') {
        return Err(DecodeError::ZeroByte { line });
    }
    if is_malformed {
        let line = line_with(char::REPLACEMENT_CHARACTER).unwrap_or(1);
        let encoding = encoding.name();
        return Err(DecodeError::Malformed { line, encoding });
    }
    Ok(text)
}

/// Like [`decode`], but replaces malformed bytes, so that they do not hide the rest of the file.
pub fn decode_lossy(bytes: &[u8]) -> String {
    with_line_feeds(&UTF_8.decode(bytes).0)
}

/// Reads a stream as UTF-8 with no byte-order mark. Line endings and malformed UTF-8 pass through.
pub fn decode_stream(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The number of the line, counted from 1, that contains a byte offset.
pub fn line_at(bytes: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wide(unit: fn(u16) -> [u8; 2], text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[test]
    fn saved_forms_decode_alike() {
        for saved in [
            "\u{feff}a = 'é'\r\n".as_bytes().to_vec(),
            wide(u16::to_le_bytes, "\u{feff}a = 'é'\r\n"),
            wide(u16::to_be_bytes, "\u{feff}a = 'é'\r"),
        ] {
            assert_eq!(decode(&saved).unwrap(), "a = 'é'\n");
        }
    }

    #[test]
    fn an_error_names_the_line_and_the_cause() {
        let error = decode(b"a\n\xe9").unwrap_err();
        assert_eq!(error.to_string(), "line 2 is not valid UTF-8");
        let error = decode(&wide(u16::to_le_bytes, "a = 'é'\n")).unwrap_err();
        assert!(error.to_string().contains("without a byte-order mark"));
    }
}
