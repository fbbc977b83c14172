//! Keeps tokens and the credentials of URLs out of what is printed.

use std::ops::Range;

use super::tokens;
use crate::support::text::shorten;

/// The places in `text` that hold a token, or the credentials of a URL, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<_> = tokens::to_mask(text.as_bytes())
        .into_iter()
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

/// At most `limit` characters of `text`. It is masked first, since a secret that is cut short is no
/// longer recognised.
pub fn redact_and_shorten(text: &str, limit: usize) -> String {
    shorten(&redact(text), limit).into_owned()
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
