//! Finds private keys in any file. A header counts only if key data follows it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;

use super::{Form, SecretMatch, contains, placeholders};

/// A 16,384-bit RSA key in PEM form has about 12,600 bytes.
const MAX_KEY_BYTES: usize = 16 << 10;
/// Room for headers such as `DEK-Info`, and for the quotes and indentation around a line.
const MAX_GAP: usize = 256;
/// An Ed25519 key in PKCS #8 has 64 characters.
const SHORTEST_BODY: usize = 60;
/// The shortest body that counts without a footer. Anything shorter is probably another constant
/// near a header.
const SHORTEST_OPEN_BODY: usize = 200;
/// No format wraps its lines shorter than OpenVPN does.
const SHORTEST_LINE: usize = 32;
/// `-----BEGIN` in Base64, as Kubernetes stores it.
const ENCODED_HEADER: &[u8] = b"LS0tLS1CRUdJTi";

pub fn search(text: &[u8]) -> Vec<SecretMatch> {
    let mut found = Vec::from_iter(armoured(text));
    for at in memmem::find_iter(text, b"Private-Lines: ") {
        let before = &text[at.saturating_sub(MAX_KEY_BYTES / 4)..at];
        if let Some(header) = memmem::rfind(before, b"PuTTY-User-Key-File-")
            && let Some(body) = body(&text[at..], SHORTEST_LINE, SHORTEST_LINE)
        {
            found.push(SecretMatch::new(
                at - before.len() + header,
                "PuTTY",
                Form::PrivateKey,
                &body,
            ));
        }
    }
    let mut done = 0;
    for at in memmem::find_iter(text, ENCODED_HEADER) {
        if at >= done {
            let length = text[at..]
                .iter()
                .take_while(|byte| is_base64(**byte))
                .count();
            let decoded = STANDARD
                .decode(&text[at..at + length / 4 * 4])
                .unwrap_or_default();
            found.extend(armoured(&decoded).map(|key| SecretMatch { at, ..key }));
            done = at + length;
        }
    }
    found
}

fn armoured(text: &[u8]) -> impl Iterator<Item = SecretMatch> {
    memmem::find_iter(text, b"BEGIN ").filter_map(|at| {
        let (format, rest) = header(text, at)?;
        let body = body(rest, SHORTEST_BODY, SHORTEST_OPEN_BODY).or_else(|| {
            // A file that contains only a key counts even if the key is damaged.
            let line = rest
                .trim_ascii_start()
                .split(|byte| b"\r\n".contains(byte))
                .next()?;
            let is_data = line.len() >= 4 && line.iter().all(|byte| is_base64(*byte));
            let is_whole_file = at <= 5 && rest.len() < 2 * MAX_GAP && !contains(rest, "...");
            (is_whole_file && is_data && !placeholders::has_placeholder_word(line))
                .then(|| line.to_vec())
        })?;
        Some(SecretMatch::new(at, format, Form::PrivateKey, &body))
    })
}

/// The format of the key whose `BEGIN` stands at `at`, and what follows its header.
fn header(text: &[u8], at: usize) -> Option<(&'static str, &[u8])> {
    if !text[..at].ends_with(b"----") && !text[..at].ends_with(b"---- ") {
        return None;
    }
    let rest = &text[at + "BEGIN ".len()..];
    let length = memmem::find(&rest[..rest.len().min(64)], b"----")?;
    let format = match rest[..length].trim_ascii() {
        b"OPENSSH PRIVATE KEY" => "OpenSSH",
        b"PGP PRIVATE KEY BLOCK" | b"PGP SECRET KEY BLOCK" => "PGP",
        b"SSH2 ENCRYPTED PRIVATE KEY" => "ssh.com",
        b"OpenVPN Static key V1" => "OpenVPN",
        label if label.starts_with(b"OpenVPN tls-crypt-v2") => "OpenVPN",
        label if label.ends_with(b"PRIVATE KEY") => "PEM",
        _ => return None,
    };
    let dashes = rest[length..]
        .iter()
        .take_while(|byte| **byte == b'-')
        .count();
    Some((format, &rest[length + dashes..]))
}

/// The lines of data at the start of `text`, joined, whatever quotes and escapes lie between them.
fn body(text: &[u8], shortest: usize, shortest_open: usize) -> Option<Vec<u8>> {
    let text = &text[..text.len().min(MAX_KEY_BYTES)];
    let (mut body, mut line, mut gap, mut is_escaped) = (Vec::new(), Vec::new(), 0, false);
    let (mut is_abridged, mut is_closed) = (false, false);
    for (at, byte) in text.iter().copied().chain([b'\n']).enumerate() {
        let ends_line = is_escaped && matches!(byte, b'n' | b'r' | b't');
        is_escaped = byte == b'\\';
        if is_escaped {
            continue;
        }
        if is_base64(byte) && !ends_line {
            line.push(byte);
            continue;
        }
        let is_data = line.len() >= SHORTEST_LINE
            && line.iter().any(u8::is_ascii_digit)
            && !contains(&line.to_ascii_lowercase(), "xxxxxxxx");
        gap = if is_data { 0 } else { gap + line.len() + 1 };
        if is_data {
            body.extend(&line);
        }
        line.clear();
        let rest = &text[at.min(text.len())..];
        is_abridged |= rest.starts_with(b"...") || rest.starts_with("…".as_bytes());
        if gap > MAX_GAP || rest.starts_with(b"----") {
            is_closed = contains(&rest[..rest.len().min(10)], "END");
            break;
        }
    }
    let shortest = if is_closed { shortest } else { shortest_open };
    (body.len() >= shortest && !(is_abridged && body.len() < 4 * MAX_GAP)).then_some(body)
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// A PKCS #12 file that holds a key, and not only certificates.
pub fn in_key_store(name: &str, content: &[u8]) -> Option<SecretMatch> {
    const VERSION: &[u8] = b"\x02\x01\x03\x30";
    /// The object identifier of a PKCS #12 bag, without its last number. That is 1 for a key, and 2
    /// for an encrypted key.
    const BAG: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01";
    let [0x30, length @ 0x80..=0x84, rest @ ..] = content else {
        return None;
    };
    let is_store = rest.get(usize::from(length - 0x80)..)?.starts_with(VERSION);
    let is_key = |at: usize| matches!(content.get(at + BAG.len()), Some(1 | 2));
    // Android's tools sign test builds with a key that protects nothing.
    (is_store && name != "debug.keystore" && memmem::find_iter(content, BAG).any(is_key))
        .then(|| SecretMatch::new(0, "PKCS #12", Form::PrivateKey, content))
}

/// Whether the file exists to store a key, according to its name or its start.
pub fn is_key_file(name: &str, text: &[u8]) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let mut lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    let first = lines
        .find(|line| !line.is_empty() && !line.starts_with(b"#"))
        .unwrap_or_default();
    matches!(extension, "pem" | "key" | "ppk" | "p8" | "asc" | "priv")
        || name.starts_with("id_") && extension.is_empty()
        || first.starts_with(b"-----BEGIN ")
        || first.starts_with(b"PuTTY-User-Key-File-")
        || first.starts_with(b"{")
            && contains(text, "\"private_key\"")
            && contains(text, "\"service_account\"")
}
