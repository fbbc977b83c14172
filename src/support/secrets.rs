//! Recognises tokens and private keys in text, so that they are never printed.

use std::ops::Range;

/// Prefixes that issuers put on their tokens, with the least length of what follows.
const TOKEN_PREFIXES: &[(&str, usize)] = &[
    ("ghp_", 20),
    ("gho_", 20),
    ("ghu_", 20),
    ("ghs_", 20),
    ("ghr_", 20),
    ("github_pat_", 20),
    ("glpat-", 20),
    ("xoxb-", 20),
    ("xoxp-", 20),
    ("sk-", 32),
    ("sk_live_", 20),
    ("npm_", 36),
    ("pypi-", 50),
    ("AKIA", 16),
    ("AIza", 35),
];

/// Whether a line opens a PEM, OpenSSH, PGP or PuTTY private key.
pub fn opens_private_key(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    line.starts_with(b"PuTTY-User-Key-File-")
        || line.starts_with(b"-----BEGIN ")
            && (line.ends_with(b"PRIVATE KEY-----") || line.ends_with(b"PRIVATE KEY BLOCK-----"))
}

/// The places in `text` that hold a token, or the credentials of a URL, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<_> = tokens(text)
        .chain(url_credentials(text))
        .chain(query_credentials(text))
        .collect();
    found.sort_by_key(|place| place.start);
    found
}

/// `text` with everything that [`find`] finds replaced by `***`.
pub fn redact(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut done = 0;
    for place in find(text) {
        if place.start >= done {
            safe.push_str(&text[done..place.start]);
            safe.push_str("***");
        }
        done = done.max(place.end);
    }
    safe + &text[done..]
}

fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut start = 0;
    text.split_inclusive(move |c| !in_word(c))
        .filter_map(move |piece| {
            let word = piece.trim_end_matches(|c| !in_word(c));
            let place = start..start + word.len();
            start += piece.len();
            is_token(word).then_some(place)
        })
}

fn is_token(word: &str) -> bool {
    TOKEN_PREFIXES.iter().any(|(prefix, least)| {
        word.strip_prefix(prefix).is_some_and(|rest| {
            // A long file name such as `sk-learn-notes-on-…` is words, not a token.
            rest.len() >= *least && rest.split(['-', '_']).any(|part| part.len() >= 16)
        })
    })
}

fn url_credentials(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, separator)| {
        let start = at + separator.len();
        let mut parts = text[start..].split(|c: char| c == '/' || c.is_whitespace());
        let authority = parts.next()?;
        let user = &authority[..authority.rfind('@')?];
        // Over HTTP a token can stand where the user's name does.
        let is_secret = user.contains(':') || !text[..at].ends_with("ssh");
        (is_secret && user != "***").then_some(start..start + user.len())
    })
}

/// The values of parameters such as `?private_token=…`.
fn query_credentials(text: &str) -> impl Iterator<Item = Range<usize>> {
    const ENDINGS: [&str; 6] = ["token", "key", "secret", "password", "sig", "signature"];
    text.match_indices(['?', '&']).filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let name = &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c))?];
        let value = rest[name.len()..].strip_prefix('=')?;
        let is_secret = ENDINGS
            .iter()
            .any(|ending| name.to_lowercase().ends_with(ending));
        let ends_value = |c: char| c.is_whitespace() || "?&#'\"".contains(c);
        let length = is_secret.then(|| value.find(ends_value).unwrap_or(value.len()))?;
        let start = text.len() - value.len();
        (length > 0 && &value[..length] != "***").then_some(start..start + length)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_the_rest_stays() {
        let token = format!("ghp_{}", "a1".repeat(18));
        assert_eq!(redact(&format!("é {token}, ok")), "é ***, ok");
        assert_eq!(
            redact(&format!("'https://me:{token}@host/a@b' failed")),
            "'https://***@host/a@b' failed"
        );
        assert_eq!(
            redact("https://host/a?page=2&private_token=abc failed"),
            "https://host/a?page=2&private_token=*** failed"
        );
        for harmless in [
            "ssh://git@host/a",
            "sk-learn-notes-on-the-new-model-selection-api.md",
        ] {
            assert_eq!(redact(harmless), harmless);
        }
    }
}
