//! Turns users' bytes into text, and keeps that text from acting as anything else.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use sha2::{Digest, Sha256};

/// Why a file's bytes are not text.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("line {line} is not valid UTF-8")]
    NotUtf8 { line: usize },
    #[error("it starts as UTF-16 but is not valid UTF-16")]
    NotUtf16,
}

/// Reads a file as people save it: UTF-8 or UTF-16, with or without a BOM, any line ending.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(error) => {
                let line = line_at(bytes, error.valid_up_to());
                return Err(DecodeError::NotUtf8 { line });
            }
        },
    };
    let text = text.trim_start_matches('\u{feff}');
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The same, where a byte that is not text must not hide the rest.
pub fn decode_lossy(bytes: &[u8]) -> String {
    decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (pairs, []) = bytes.as_chunks::<2>() else {
        return Err(DecodeError::NotUtf16);
    };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|_| DecodeError::NotUtf16)
}

/// The line, counted from 1, that holds a byte offset.
pub fn line_at(bytes: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count() + 1
}

/// Whether a character moves the cursor, ends a line or reorders the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that neither a terminal nor the GitHub Actions log reader will act on.
pub fn plain(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    let line = line.replace("##[", "##\\[");
    if line.trim_start().starts_with("::") {
        line.replacen("::", ":\\:", 1)
    } else {
        line
    }
}

/// One word for a shell command that the reader may paste: into a POSIX shell, and on Windows
/// into PowerShell too.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-./:@%+=,".contains(c);
    // It would expand `@a`, and split `a,b` and `-Da.b`.
    let is_split = word.starts_with('-') && !word.starts_with("--") && word.contains(['.', ':']);
    let upsets_powershell = word.starts_with('@') || word.contains(',') || is_split;
    if !word.is_empty() && word.chars().all(is_safe) && !(cfg!(windows) && upsets_powershell) {
        Cow::Borrowed(word)
    } else if cfg!(windows) {
        Cow::Owned(quoted_for_both_shells(word))
    } else {
        Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
    }
}

/// PowerShell and sh share their quotes, and no way to escape one. PowerShell takes curly quotes
/// for straight ones, and joins quoted pieces into one word only after an unquoted start.
fn quoted_for_both_shells(word: &str) -> String {
    const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
    const ACTIVE_IN_DOUBLE_QUOTES: [char; 8] = ['"', '“', '”', '„', '$', '`', '!', '\\'];
    if !word.contains(SINGLE_QUOTES) {
        return format!("'{word}'");
    }
    // bash leaves a `!` before a space alone.
    if !word.replace("! ", "").contains(ACTIVE_IN_DOUBLE_QUOTES) {
        return format!("\"{word}\"");
    }
    let rest = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_./".contains(c));
    let pieces = rest.chars().map(|c| {
        if SINGLE_QUOTES.contains(&c) {
            format!("'\"{c}\"'")
        } else {
            c.to_string()
        }
    });
    let start = &word[..word.len() - rest.len()];
    format!("{start}'{}'", pieces.collect::<String>())
}

/// Like [`shell_word`], for a name that may hold what cannot be printed or pasted.
pub fn shell_bytes(word: &[u8]) -> String {
    match std::str::from_utf8(word) {
        Ok(text) if !text.contains(is_unprintable) && !text.contains("##[") => {
            shell_word(text).into_owned()
        }
        _ => {
            // In its escaped form a token would no longer be recognised, and so not be masked.
            let text = String::from_utf8_lossy(word);
            let masked = crate::secrets::redact_command(&text);
            let word = if masked == text {
                word
            } else {
                masked.as_bytes()
            };
            let escaped = word.iter().map(|byte| match byte {
                b'.' | b'/' | b'_' => char::from(*byte).to_string(),
                _ if byte.is_ascii_alphanumeric() => char::from(*byte).to_string(),
                _ => format!("\\{byte:03o}"),
            });
            format!("\"$(printf '{}')\"", escaped.collect::<String>())
        }
    }
}

pub fn shell_path(path: &Path) -> String {
    shell_bytes(path.as_os_str().as_encoded_bytes())
}

/// A shell word by which git finds this path and no other. It belongs after `--`.
pub fn pathspec(path: &[u8]) -> String {
    let is_special = |byte: &u8| b"*?[\\".contains(byte);
    if let Some(start) = path.strip_suffix(b"\n") {
        // A shell drops the line end that `printf` ends with, so it goes into a pattern's brackets.
        let escaped = start.iter().flat_map(|byte| {
            [b'\\', *byte]
                .into_iter()
                .skip(usize::from(!is_special(byte)))
        });
        return shell_bytes(&[b"./", &escaped.collect::<Vec<_>>()[..], b"[\n]"].concat());
    }
    if path.starts_with(b":") || path.iter().any(is_special) {
        shell_bytes(&[b":(literal)", path].concat())
    } else {
        shell_bytes(path)
    }
}

/// Cuts text to `limit` characters, and marks the cut. It never cuts inside a secret, because the
/// part that remained would not be recognised and masked.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => {
            let mut secrets = crate::secrets::find(text).into_iter();
            let cut_secret = secrets.find(|place| place.contains(&end));
            let end = cut_secret.map_or(end, |place| place.start);
            Cow::Owned(format!("{}…", &text[..end]))
        }
        None => Cow::Borrowed(text),
    }
}

/// At most `limit` characters of `text`. It is masked first, since a secret that is cut short is no
/// longer recognised.
pub fn redact_and_shorten(text: &str, limit: usize) -> String {
    shorten(&crate::secrets::redact(text), limit).into_owned()
}

/// "1 commit", "3 commits".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// A size in binary units, such as "48.2 MiB".
pub fn bytes(size: u64) -> String {
    let shown = bytesize::ByteSize(size).display().iec().to_string();
    shown.replace(".0 ", " ")
}

/// A size and the limit that it exceeds, in bytes where rounding would show them as equal.
pub fn bytes_over(size: u64, limit: u64) -> (String, String) {
    if bytes(size) == bytes(limit) {
        (count(size, "byte"), count(limit, "byte"))
    } else {
        (bytes(size), bytes(limit))
    }
}

/// "just now", "5 minutes ago", "9 days ago".
pub fn ago(seconds: i64) -> String {
    match seconds {
        ..-59 => "dated in the future".to_owned(),
        -59..60 => "just now".to_owned(),
        60..3600 => format!("{} ago", count(seconds / 60, "minute")),
        3600..172_800 => format!("{} ago", count(seconds / 3600, "hour")),
        _ => format!("{} ago", count(seconds / 86_400, "day")),
    }
}

/// An argument list as it would be typed.
pub fn command_line(arguments: &[String]) -> String {
    let words: Vec<_> = arguments.iter().map(|word| shell_word(word)).collect();
    words.join(" ")
}

/// A unified diff of two versions of a file.
pub fn unified_diff(name: &str, old: &str, new: &str) -> String {
    match hunks(old, new) {
        same if same.is_empty() => same,
        hunks => format!("--- a/{name}\n+++ b/{name}\n{hunks}"),
    }
}

/// A unified diff without its header. After a second it is still right, only longer than it need be.
pub fn hunks(old: &str, new: &str) -> String {
    let mut config = similar::TextDiff::configure();
    config.timeout(std::time::Duration::from_secs(1));
    config.diff_lines(old, new).unified_diff().to_string()
}

/// "label: a, b", and a mark if there are more in all than are shown.
pub fn examples(label: &str, shown: &[String], total: u64) -> String {
    let more = if total > shown.len() as u64 {
        ", …"
    } else {
        ""
    };
    plain(&format!("{label}: {}{more}", shown.join(", ")))
}

/// "a, b", or "a, b and 3 more" if there are more in all than are shown.
pub fn and_more(shown: impl IntoIterator<Item = String>, total: usize) -> String {
    let shown = Vec::from_iter(shown);
    match total.saturating_sub(shown.len()) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Bytes as one part of a URL.
pub fn percent_encode(part: impl AsRef<[u8]>) -> String {
    let bytes = part.as_ref().iter();
    bytes.fold(String::new(), |mut encoded, &byte| {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
        encoded
    })
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

pub fn sha256(text: &str) -> String {
    hex(&Sha256::digest(text))
}

/// Suggests the nearest valid name for a misspelt one, or lists them when none is near.
pub fn suggest<S: AsRef<str>>(given: &str, valid: &[S]) -> String {
    let given = shorten(given, 100).to_lowercase();
    let nearest = valid
        .iter()
        .map(|name| (strsim::jaro_winkler(&given, name.as_ref()), name.as_ref()))
        .filter(|(likeness, _)| *likeness > 0.78)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let names: Vec<&str> = valid.iter().map(AsRef::as_ref).collect();
    match nearest {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None if names.is_empty() => "there are none to choose from".to_owned(),
        None => format!("use one of: {}", names.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_forms_decode_alike() {
        let wide = |unit: fn(u16) -> [u8; 2], text: &str| -> Vec<u8> {
            text.encode_utf16().flat_map(unit).collect()
        };
        for saved in [
            "\u{feff}a = 'é'\r\n".as_bytes().to_vec(),
            wide(u16::to_le_bytes, "\u{feff}a = 'é'\r\n"),
            wide(u16::to_be_bytes, "\u{feff}a = 'é'\r"),
            wide(u16::to_le_bytes, "a = 'é'\n"),
        ] {
            assert_eq!(decode(&saved).unwrap(), "a = 'é'\n");
        }
        let error = decode(b"a\n\xe9").unwrap_err();
        assert_eq!(error.to_string(), "line 2 is not valid UTF-8");
    }

    #[test]
    fn shortening_leaves_no_part_of_a_token() {
        let text = format!("on ghp_{} now", "a1".repeat(18));
        assert_eq!(shorten(&text, 20), "on …");
    }

    #[test]
    fn plain_text_cannot_become_a_command() {
        assert_eq!(plain("a\n::error::\x1b[2J"), r"a\n::error::\u{1b}[2J");
        assert_eq!(plain("  ::error::x ##[error]"), r"  :\:error::x ##\[error]");
    }

    #[test]
    fn a_size_just_over_its_limit_is_shown_in_bytes() {
        assert_eq!(bytes_over(6 << 20, 5 << 20).0, "6 MiB");
        assert_eq!(bytes_over((5 << 20) + 1, 5 << 20).0, "5242881 bytes");
    }
}
