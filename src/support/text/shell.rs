//! Quotes words for the commands that closeout prints, so that they can be pasted into a shell.

use std::borrow::Cow;
use std::path::Path;

use super::is_unprintable;

/// One word for a shell command that the reader may paste: into a POSIX shell, and on Windows
/// into PowerShell too.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-./:@%+=,".contains(c);
    // PowerShell would expand `@a`, and split `a,b` and `-Da.b`.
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

/// PowerShell and sh use the same quotes, but escape them differently. PowerShell treats curly quotes
/// as straight ones, and joins quoted pieces into one word only after an unquoted start.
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

/// Like [`shell_word`], for a name that may contain bytes that cannot be printed or pasted.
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

/// A quoted pathspec that matches only this path. Put it after `--`.
pub fn pathspec(path: &[u8]) -> String {
    let is_special = |byte: &u8| b"*?[\\".contains(byte);
    if let Some(start) = path.strip_suffix(b"\n") {
        // A shell drops a trailing newline from `$(printf …)`, so match it with the pattern `[\n]`.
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

/// An argument list as it would be typed.
pub fn command_line(arguments: &[String]) -> String {
    let words: Vec<_> = arguments.iter().map(|word| shell_word(word)).collect();
    words.join(" ")
}
