//! Finds the issuers' tokens in text. Nothing is built at run time: the search leaps over all that
//! is too short to be a token, and a constant table says which shapes can begin at a word.

use std::ops::Range;

use super::issuers::{AWS, Class, GOOGLE_API, MAILGUN, Part, SHAPES, SHORTEST_TOKEN, Shape};
use super::{Form, Sighting, holds, placeholders, settings};

/// How much of a token's surroundings is read to tell what it is for.
const NEARBY_BYTES: usize = 400;
const AWS_SECRET_LENGTH: usize = 40;

/// The characters that tokens are made of.
static IS_IN_TOKEN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128 {
        table[byte as usize] =
            Class::Base64.has(byte) || Class::Dotted.has(byte) || matches!(byte, b':' | b'$');
        byte += 1;
    }
    table
};

/// For each of a token's first three places and each byte there, one bit a shape that allows it.
static SHAPES_BY_START: [[u128; 256]; 3] = {
    let (mut table, mut row) = ([[0; 256]; 3], 0);
    while row < SHAPES.len() {
        let (shape, mut step) = (&SHAPES[row], 0);
        while step < shape.prefixes.len() * 3 {
            let (prefix, place) = (shape.prefixes[step / 3].as_bytes(), step % 3);
            if place < prefix.len() {
                table[place][prefix[place] as usize] |= 1 << row;
            } else if let Part::Run(class, ..) = shape.rest[0] {
                let mut byte = 0;
                while byte < 128 {
                    table[place][byte as usize] |= (class.has(byte) as u128) << row;
                    byte += 1;
                }
            }
            step += 1;
        }
        row += 1;
    }
    table
};

pub fn search(name: &str, text: &[u8]) -> Vec<Sighting> {
    let (mut found, mut last_aws_key) = (Vec::new(), None);
    each_word(text, |at| {
        if let Some(secret) = aws_secret(text, at) {
            // A key's id and its secret are one credential.
            if last_aws_key.is_none_or(|id| at - id > NEARBY_BYTES / 2) {
                found.push(Sighting::new(
                    secret.start,
                    AWS,
                    Form::Token,
                    &text[secret.clone()],
                ));
            }
            return Some(secret.end);
        }
        let (shape, body) = candidates(text, at)
            .find_map(|(shape, body)| Some((shape, body..end_of(shape, text, body)?)))?;
        if !placeholders::is_made_up_token(&text[body.clone()])
            && !is_harmless(shape, name, text, at..body.end)
        {
            found.push(Sighting::new(
                at,
                shape.issuer,
                Form::Token,
                &text[at..body.end],
            ));
            last_aws_key = (shape.issuer == AWS).then_some(at).or(last_aws_key);
        }
        Some(body.end)
    });
    found
}

/// Masking errs on the other side: placeholders and tokens that were cut short go too.
pub fn to_mask(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    each_word(text, |at| {
        let ends = candidates(text, at).filter_map(|(shape, body)| {
            let rest = &text[body..body + length_of(Class::Url, &text[body..], 2000)];
            // A long file name such as `sk-learn-notes-on-…` is words, not a token.
            let is_like_one = shape.masked_from.is_some_and(|least| rest.len() >= least)
                && rest
                    .split(|byte| b"-_".contains(byte))
                    .any(|part| part.len() >= 16);
            end_of(shape, text, body).max(is_like_one.then_some(body + rest.len()))
        });
        let place = aws_secret(text, at).or(ends.max().map(|end| at..end))?;
        found.push(place.clone());
        Some(place.end)
    });
    found
}

/// Visits the start of each word at which a token has room. `visit` returns the end of what it took.
fn each_word(text: &[u8], mut visit: impl FnMut(usize) -> Option<usize>) {
    let is_in_token = |byte: &u8| IS_IN_TOKEN[usize::from(*byte)];
    let mut start = 0;
    while let Some(window) = text.get(start..start + SHORTEST_TOKEN) {
        if let Some(gap) = window.iter().rposition(|byte| !is_in_token(byte)) {
            start += gap + 1;
            continue;
        }
        let rest = &text[start + SHORTEST_TOKEN..];
        let last = start
            + rest
                .iter()
                .position(|byte| !is_in_token(byte))
                .unwrap_or(rest.len());
        // The `n` of `\n` and the `3D` of `%3D` are not part of the word that follows.
        let after_escape = match (&text[..start], text[start]) {
            ([.., b'\\'], b'u') => start + 5,
            ([.., b'\\'], _) => start + 1,
            ([.., b'%'], _) => start + 2,
            _ => start,
        };
        let mut at = start;
        while at <= last {
            let is_word =
                at == start || at == after_escape || !text[at - 1].is_ascii_alphanumeric();
            at = is_word.then(|| visit(at)).flatten().unwrap_or(at + 1);
        }
        start = at.max(last + SHORTEST_TOKEN);
    }
}

/// The shapes whose prefix stands at `at`, each with the place where that ends.
fn candidates(text: &[u8], at: usize) -> impl Iterator<Item = (&'static Shape, usize)> {
    let starts = SHAPES_BY_START.iter().zip(&text[at..]);
    let mut rows = starts.fold(u128::MAX, |rows, (table, byte)| {
        rows & table[usize::from(*byte)]
    });
    let shapes = std::iter::from_fn(move || {
        let shape = SHAPES.get(rows.trailing_zeros() as usize)?;
        rows &= rows - 1;
        Some(shape)
    });
    shapes.filter_map(move |shape| {
        let fitting = shape
            .prefixes
            .iter()
            .filter(|prefix| text[at..].starts_with(prefix.as_bytes()));
        Some((shape, at + fitting.map(|prefix| prefix.len()).max()?))
    })
}

fn end_of(shape: &Shape, text: &[u8], mut at: usize) -> Option<usize> {
    for part in shape.rest {
        at += match *part {
            Part::Text(part) => text[at..]
                .starts_with(part.as_bytes())
                .then_some(part.len())?,
            Part::Run(class, least, most) => {
                let length = length_of(class, &text[at..], most + 1);
                (least..=most).contains(&length).then_some(length)?
            }
        };
    }
    (!text.get(at).is_some_and(u8::is_ascii_alphanumeric)).then_some(at)
}

fn length_of(class: Class, text: &[u8], most: usize) -> usize {
    text.iter()
        .take(most)
        .take_while(|byte| class.has(**byte))
        .count()
}

/// AWS's secret keys have no prefix, so only the name before one tells it.
fn aws_secret(text: &[u8], at: usize) -> Option<Range<usize>> {
    const NAME: &[u8] = b"aws_secret_access_key";
    let (name, rest) = text[at..].split_at_checked(NAME.len())?;
    if name[0] | 0x20 != b'a' || !name.eq_ignore_ascii_case(NAME) {
        return None;
    }
    let gap = rest
        .iter()
        .take(16)
        .take_while(|byte| b" \t=:>\"'\\],".contains(byte));
    let start = at + NAME.len() + gap.count();
    let value =
        &text[start..start + length_of(Class::Base64, &text[start..], AWS_SECRET_LENGTH + 1)];
    (value.len() == AWS_SECRET_LENGTH && !placeholders::is_made_up_token(value))
        .then_some(start..start + value.len())
}

/// Whether what has a token's shape is, where it stands, public by design or something else.
fn is_harmless(shape: &Shape, name: &str, text: &[u8], place: Range<usize>) -> bool {
    let from = place.start.saturating_sub(NEARBY_BYTES);
    let nearby = &text[from..text.len().min(place.end + NEARBY_BYTES)];
    let before = &text[from..place.start];
    let before = before
        .rsplit(|byte| *byte == b'\n')
        .next()
        .unwrap_or(before);
    let is_near = |words: &[&str]| {
        let nearby = nearby.to_ascii_lowercase();
        words.iter().any(|word| holds(&nearby, word))
    };
    let is_encoded = |byte: &u8| Class::Base64.has(*byte) && *byte != b'=';
    let encoded = before.iter().rev().take_while(|byte| is_encoded(byte));
    // In megabytes of an embedded image, a short prefix turns up by chance.
    let is_amid_data = text.get(place.end).is_some_and(is_encoded)
        && encoded.count()
            + text[place.end..]
                .iter()
                .take(64)
                .take_while(|byte| is_encoded(byte))
                .count()
            >= 40
        && !holds(before, "://");
    is_amid_data
        || match shape.issuer {
            // A signed link names the key that signed it.
            AWS => ["Credential=", "Credential%3D", "AWSAccessKeyId="]
                .iter()
                .any(|name| before.ends_with(name.as_bytes())),
            // These identify an app to Firebase or Maps, and every user of the app has them.
            GOOGLE_API => {
                name == "google-services.json"
                    || name.starts_with("googleservice-info")
                    || settings::is_public(
                        &String::from_utf8_lossy(before).trim().to_ascii_lowercase(),
                    )
                    || is_near(&[
                        "firebase",
                        "authdomain",
                        "messagingsenderid",
                        "maps.google",
                        "/maps/",
                        "geo.api_key",
                        "gmsservices",
                    ])
            }
            // Caches name their entries like this too.
            MAILGUN => !is_near(&["mailgun", "api"]),
            _ => false,
        }
}
