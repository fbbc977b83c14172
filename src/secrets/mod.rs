//! Recognises secrets: in a file, so that they stay out of history, and in text, so that they are
//! never printed.

mod comments;
mod documents;
mod issuers;
mod keys;
mod masking;
mod placeholders;
mod settings;
mod tokens;

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr2};

pub use masking::{find, mask_json, redact, redact_command, redact_tokens};

/// A larger file is not searched.
pub const MAX_SEARCHED_BYTES: u64 = 64 << 20;
/// How far Git looks for the zero byte that makes a file binary.
const SNIFFED_BYTES: usize = 8000;

/// A secret that was found in a file. This type never contains the secret's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exposure {
    /// The line number, counted from 1.
    pub line: usize,
    /// False for a binary file, which has no line to report or to mark with `closeout:allow`.
    pub is_in_text: bool,
    /// Who issued it, such as `GitLab`, or else its format, such as `OpenSSH`.
    pub issuer: &'static str,
    pub form: Form,
    /// The line is marked with `closeout:allow` or `gitleaks:allow`.
    pub is_excused: bool,
    /// A comment at the end of its line would leave the file working.
    pub takes_comment: bool,
    /// The file exists to store secrets, as a key file or an environment file does.
    pub is_in_credential_file: bool,
    /// A hash of the secret, for recognising it in other places. It is never shown, because a weak
    /// password could be guessed from it.
    pub fingerprint: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Token,
    PrivateKey,
    /// A generated value, where a file's format or a setting's name says that a secret stands.
    Credential,
    /// Like `Credential`, but the value looks as if a person chose it.
    Password,
}

impl Exposure {
    /// What it is, for a sentence: `a token (GitLab)`.
    pub fn describe(&self) -> String {
        let what = match self.form {
            Form::Token => "a token",
            Form::PrivateKey => "a private key",
            Form::Credential | Form::Password => "a password or token",
        };
        format!("{what} ({})", self.issuer)
    }
}

/// A secret, at its offset in the text.
struct SecretMatch {
    at: usize,
    issuer: &'static str,
    form: Form,
    fingerprint: u64,
}

impl SecretMatch {
    fn new(at: usize, issuer: &'static str, form: Form, value: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(value);
        Self {
            at,
            issuer,
            form,
            fingerprint: hasher.finish(),
        }
    }
}

/// Whether a line is marked as containing no real secret.
fn has_allowance(line: &[u8]) -> bool {
    contains(line, "closeout:allow") || contains(line, "gitleaks:allow")
}

/// The secrets in a file, in order. `path` has `/` between its parts.
pub fn search(path: &str, content: &[u8]) -> Vec<Exposure> {
    let path = path.to_ascii_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    let Some(text) = as_text(content) else {
        let store = keys::in_key_store(name, content);
        return locate(name, b"", Vec::from_iter(store), |_| false);
    };
    let role = settings::Role::of(&path, name);
    let mut found = keys::search(&text);
    found.extend(tokens::search(name, &text));
    // If a setting's value is a token or key that was already found, do not report it twice.
    let mut known = Vec::from_iter(found.iter().map(|one| one.at));
    known.sort_unstable();
    let assigned = settings::search(role, &text).into_iter();
    for (secret_match, end) in assigned.chain(documents::search(&path, name, &text)) {
        let next = known.get(known.partition_point(|at| *at < secret_match.at));
        if next.is_none_or(|at| *at >= end) {
            found.push(secret_match);
        }
    }
    let is_key_file = !found.is_empty() && keys::is_key_file(name, &text);
    locate(name, &text, found, |form| {
        role.is_some() || is_key_file && form == Form::PrivateKey
    })
}

fn locate(
    name: &str,
    text: &[u8],
    mut found: Vec<SecretMatch>,
    is_in_credential_file: impl Fn(Form) -> bool,
) -> Vec<Exposure> {
    found.sort_by_key(|one| one.at);
    let mut line_start = 0;
    let (mut line, mut next_line, mut is_excused) = (1, 0, false);
    let expose = |one: SecretMatch| {
        if one.at >= next_line {
            // Lines are numbered as Git numbers them, by line feeds. An allowance also ends at a
            // carriage return, or one would excuse a whole file that has only those.
            let skipped = &text[next_line.saturating_sub(1)..one.at];
            line += memchr_iter(b'\n', skipped).count();
            let start =
                one.at - skipped.len() + memrchr2(b'\n', b'\r', skipped).map_or(0, |at| at + 1);
            let end = memchr2(b'\n', b'\r', &text[one.at..]).map_or(text.len(), |at| one.at + at);
            line_start = start;
            (next_line, is_excused) = (end + 1, has_allowance(&text[start..end]));
        }
        Exposure {
            line,
            is_in_text: !text.is_empty(),
            issuer: one.issuer,
            form: one.form,
            is_excused,
            takes_comment: one.form != Form::PrivateKey
                && !is_in_credential_file(one.form)
                && comments::fits(name, &text[line_start..next_line - 1], one.at - line_start),
            is_in_credential_file: is_in_credential_file(one.form),
            fingerprint: one.fingerprint,
        }
    };
    found.into_iter().map(expose).collect()
}

/// The text to search, or `None` for a binary file. Of UTF-16 only the ASCII is kept, since secrets
/// contain nothing else.
fn as_text(content: &[u8]) -> Option<Cow<'_, [u8]>> {
    let (encoding, mark_length) =
        Encoding::for_bom(content).or_else(|| Some((unmarked_encoding(content)?, 0)))?;
    let content = &content[mark_length..];
    if encoding == UTF_8 {
        return Some(content.into());
    }
    let (text, _) = encoding.decode_without_bom_handling(content);
    let narrow = |c: char| if c.is_ascii() { c as u8 } else { b'?' };
    Some(text.chars().map(narrow).collect())
}

/// Guesses the encoding of a file that has no byte-order mark, or gives `None` for a binary file.
/// Other readers refuse such UTF-16, but here a refusal would let a secret through.
fn unmarked_encoding(content: &[u8]) -> Option<&'static Encoding> {
    let head = &content[..content.len().min(SNIFFED_BYTES)];
    let is_mostly_ascii = |low: usize| {
        let is_ascii = |unit: &&[u8]| unit[1 - low] == 0 && matches!(unit[low], 9..=13 | 32..=126);
        head.chunks_exact(2).take(64).filter(is_ascii).count() * 2 > head.len().min(128) * 3 / 4
    };
    if memchr(0, head).is_none() {
        Some(UTF_8)
    } else if is_mostly_ascii(0) {
        Some(UTF_16LE)
    } else {
        is_mostly_ascii(1).then_some(UTF_16BE)
    }
}

fn contains(text: &[u8], part: &str) -> bool {
    memmem::find(text, part.as_bytes()).is_some()
}
