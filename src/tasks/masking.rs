//! Masks the tokens and private keys in a task file, so that no output made from it contains them.

use crate::secrets;

/// A user name in a URL that is longer than this is treated as a token.
const LONGEST_USER_NAME: usize = 24;

/// Masks a sequence of texts. A private key may begin in one of them and continue in the next.
#[derive(Default)]
pub struct Masker {
    is_in_key: bool,
    /// The number of secrets seen so far.
    pub found: usize,
}

impl Masker {
    pub fn mask(&mut self, mut text: &str) -> String {
        let mut safe = String::new();
        loop {
            if self.is_in_key {
                safe.push_str("***");
                let Some(end) = key_end(text) else {
                    return safe;
                };
                (text, self.is_in_key) = (&text[end..], false);
            }
            let key = key_opening(text);
            let before = &text[..key.map_or(text.len(), |(start, _)| start)];
            self.found += count_tokens(before);
            safe.push_str(&secrets::redact(before));
            let Some((_, end)) = key else {
                return safe;
            };
            (text, self.is_in_key) = (&text[end..], true);
            self.found += 1;
        }
    }
}

/// Where the first header of a private key starts and ends. It need not be on a line of its own.
/// PEM and PuTTY headers are searched for in one pass, so that the time stays linear.
fn key_opening(text: &str) -> Option<(usize, usize)> {
    text.match_indices(['-', 'P']).find_map(|(start, _)| {
        if text[start..].starts_with("PuTTY-User-Key-File-") {
            Some((start, start))
        } else {
            Some((start, armour_end(text, start, "-----BEGIN ")?))
        }
    })
}

/// Where the first marker that closes a private key ends.
fn key_end(text: &str) -> Option<usize> {
    (text.match_indices("-----END ")).find_map(|(start, word)| armour_end(text, start, word))
}

/// The end of a private key's marker, if one stands at `start`.
fn armour_end(text: &str, start: usize, opening: &str) -> Option<usize> {
    let (label, rest) = text[start..].strip_prefix(opening)?.split_once("-----")?;
    (label.len() < 40 && label.contains("PRIVATE KEY")).then_some(text.len() - rest.len())
}

/// Counts the secrets in a text. The name in `https://name@host` is masked too, but is not counted
/// as a secret.
fn count_tokens(text: &str) -> usize {
    let is_secret = |place: &std::ops::Range<usize>| {
        let found = &text[place.clone()];
        let is_name = text[..place.start].ends_with("://") && !found.contains(':');
        !is_name || found.len() > LONGEST_USER_NAME
    };
    secrets::find(text).into_iter().filter(is_secret).count()
}

/// The lines on which a secret begins, comments and invalid TOML included.
pub fn lines_with_secrets(text: &str) -> Vec<usize> {
    let mut masker = Masker::default();
    let lines = text.lines().zip(1..).filter_map(|(line, number)| {
        let before = masker.found;
        masker.mask(&line.replace("\\n", " ").replace("\\t", " "));
        (masker.found > before).then_some(number)
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_masked_across_texts_and_a_user_name_is_no_secret() {
        let mut masker = Masker::default();
        let marker = |word| format!("-----{word} RSA PRIVATE KEY-----");
        let texts = [
            format!("use {} abc", marker("BEGIN")),
            "def".to_owned(),
            format!("ghi{} then", marker("END")),
            "https://deploy@host/a".to_owned(),
        ];
        let masked = texts.map(|text| masker.mask(&text));
        assert_eq!(masked, ["use ***", "***", "*** then", "https://***@host/a"]);
        assert_eq!(masker.found, 1);
    }
}
