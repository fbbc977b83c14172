//! Finds tokens of known formats in text. The search skips every word that is too short to be a
//! token, and a table built at compile time says which formats can start at the others.

use std::ops::Range;

use super::issuers::{AWS, Class, GOOGLE_API, MAILGUN, Part, SHAPES, SHORTEST_TOKEN, Shape};
use super::{Form, SecretMatch, contains, placeholders, settings};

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

/// The offsets within a word that are looked up in `SHAPES_BY_PROBE`. An ordinary word fails at one
/// of them.
const PROBES: [usize; 6] = [0, 1, 2, 4, 9, SHORTEST_TOKEN - 1];

/// For each probe and each ASCII byte, a bit set of the rows of `SHAPES` that allow the byte there.
static SHAPES_BY_PROBE: [[u128; 128]; PROBES.len()] = {
    let (mut table, mut row) = ([[0; 128]; PROBES.len()], 0);
    while row < SHAPES.len() {
        let (shape, mut step) = (&SHAPES[row], 0);
        while step < shape.prefixes.len() * PROBES.len() {
            let (prefix, probe) = (shape.prefixes[step / PROBES.len()], step % PROBES.len());
            let (bytes, mut byte) = (&mut table[probe], 0);
            match allowed_at(shape, prefix, PROBES[probe]) {
                Allowed::Byte(only) => bytes[only as usize] |= 1 << row,
                Allowed::Among(members) => {
                    while byte < 128 {
                        bytes[byte] |= (members[byte] as u128) << row;
                        byte += 1;
                    }
                }
            }
            step += 1;
        }
        row += 1;
    }
    table
};

enum Allowed {
    Byte(u8),
    Among(&'static [bool; 256]),
}

/// The bytes that a token of this shape may have at the offset `place`.
const fn allowed_at(shape: &Shape, prefix: &str, place: usize) -> Allowed {
    if place < prefix.len() {
        return Allowed::Byte(prefix.as_bytes()[place]);
    }
    let (mut place, mut part) = (place - prefix.len(), 0);
    while part < shape.rest.len() && shape.masked_from.is_none() {
        match shape.rest[part] {
            Part::Text(text) if place < text.len() => return Allowed::Byte(text.as_bytes()[place]),
            Part::Text(text) => place -= text.len(),
            Part::Run(class, least, _) if place < least => return Allowed::Among(class.table()),
            Part::Run(_, least, most) if least == most => place -= least,
            Part::Run(..) => break,
        }
        part += 1;
    }
    Allowed::Among(&IS_IN_TOKEN)
}

pub fn search(name: &str, text: &[u8]) -> Vec<SecretMatch> {
    let (mut found, mut last_aws_key) = (Vec::new(), None);
    each_word(text, |at| {
        if let Some(secret) = aws_secret(text, at) {
            // A key's id and its secret are one credential.
            if last_aws_key.is_none_or(|id| at - id > NEARBY_BYTES / 2) {
                found.push(SecretMatch::new(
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
            found.push(SecretMatch::new(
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

/// The ranges to mask in output. Unlike [`search`], this includes placeholders and tokens that were
/// cut short, since masking too much does little harm.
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
        let place = (aws_secret(text, at).or(ends.max().map(|end| at..end)))
            .or_else(|| token_inside_word(text, at))?;
        found.push(place.clone());
        Some(place.end)
    });
    found
}

/// A whole token that is glued to the word at `at`, as in a branch `fixghp_…`. Only a long prefix
/// that ends in a separator counts, since a short one occurs inside ordinary words.
fn token_inside_word(text: &[u8], at: usize) -> Option<Range<usize>> {
    const MIN_PREFIX_BYTES: usize = 4;
    const MAX_WORD_BYTES: usize = 200;
    let word_end = at + length_of(Class::Alphanumeric, &text[at..], MAX_WORD_BYTES);
    text.get(word_end).filter(|byte| b"_-".contains(byte))?;
    (at + 1..word_end).find_map(|start| {
        let mut shapes =
            candidates(text, start).filter(|(_, body)| body - start >= MIN_PREFIX_BYTES);
        shapes.find_map(|(shape, body)| Some(start..end_of(shape, text, body)?))
    })
}

/// Visits the start of each word that is long enough for a token. If `visit` finds a token, it
/// returns the token's end, and the search continues there.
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
            at = visit(at).unwrap_or_else(|| {
                let next = at + 1 + length_of(Class::Alphanumeric, &text[at..], last + 1 - at);
                if at < after_escape {
                    next.min(after_escape)
                } else {
                    next
                }
            });
        }
        start = at.max(last + SHORTEST_TOKEN);
    }
}

/// The shapes whose prefix occurs at `at`, each with the offset at which the prefix ends.
fn candidates(text: &[u8], at: usize) -> impl Iterator<Item = (&'static Shape, usize)> {
    let allowing = |(table, place): (&[u128; 128], usize)| {
        text.get(at + place)
            .map_or(0, |byte| table[usize::from(byte & 0x7f)])
    };
    let probes = SHAPES_BY_PROBE.iter().zip(PROBES);
    let mut rows = probes.map(allowing).fold(u128::MAX, |all, one| all & one);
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
    for (number, part) in (1..).zip(shape.rest) {
        at += match *part {
            Part::Text(part) => text[at..]
                .starts_with(part.as_bytes())
                .then_some(part.len())?,
            Part::Run(class, least, most) => {
                let is_last = number == shape.rest.len();
                let length = length_of(class, &text[at..], most + usize::from(is_last));
                (least..=most).contains(&length).then_some(length)?
            }
        };
    }
    (!text.get(at).is_some_and(u8::is_ascii_alphanumeric)).then_some(at)
}

fn length_of(class: Class, text: &[u8], most: usize) -> usize {
    let (text, has) = (&text[..text.len().min(most)], class.table());
    text.iter()
        .position(|byte| !has[usize::from(*byte)])
        .unwrap_or(text.len())
}

/// Finds an AWS secret key by the setting's name before it, since these keys have no prefix.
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

/// Whether a match is in the middle of Base64 data. In a large embedded image, a short prefix
/// occurs by chance.
fn is_amid_data(before: &[u8], after: &[u8]) -> bool {
    let is_encoded = |byte: &&u8| Class::Base64.has(**byte) && **byte != b'=';
    let start = before.len() - before.iter().rev().take_while(is_encoded).count();
    let mut around = before[start..].to_vec();
    around.extend(after.iter().take_while(is_encoded));
    around.len() >= 20
        && placeholders::is_generated(&String::from_utf8_lossy(&around))
        && !contains(before, "://")
}

/// Whether the surroundings of a match show that it is public by design, or is not a token at all.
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
        words.iter().any(|word| contains(&nearby, word))
    };
    is_amid_data(before, &nearby[place.end - from..])
        || match shape.issuer {
            // A word in capitals may well start with ASIA.
            AWS if text[place.start..].starts_with(b"ASIA")
                && text[place.clone()].iter().all(u8::is_ascii_alphabetic) =>
            {
                true
            }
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
