//! Searches for the text of a `contains` key. A tag or a version in it matches only as a whole, so
//! `1.6.0` does not match `1.6.0-rc1`.

use std::fmt;

use memchr::memmem::Finder;

use crate::checks::{Context, Stop};
use crate::support::placeholders::{Placeholder, VERSION};

/// A word after a version and a hyphen marks a pre-release, unless it is one of these, which are
/// part of a download's name.
const PLATFORMS: &[&str] = &[
    "aarch",
    "all",
    "amd",
    "apple",
    "arm",
    "armv",
    "bin",
    "cp",
    "darwin",
    "freebsd",
    "i",
    "javadoc",
    "linux",
    "mac",
    "macos",
    "osx",
    "py",
    "source",
    "sources",
    "src",
    "universal",
    "win",
    "windows",
    "x",
];
/// After a version and a dot or an underscore, only these words mark another version. Any other
/// word is taken as a file extension.
const STAGES: &[&str] = &[
    "a", "alpha", "b", "beta", "c", "cr", "dev", "m", "nightly", "post", "pre", "preview", "rc",
    "snapshot", "x",
];

pub struct Expected {
    text: String,
    starts_with_version: bool,
    /// The offset in `text` at which a version ends, if at most a separator follows it.
    version_end: Option<usize>,
}

impl Expected {
    pub fn new(context: &Context<'_>, written: &str) -> Stop<Self> {
        Ok(Self::filled(written, context.expand(written)?))
    }

    fn filled(written: &str, text: String) -> Self {
        let tag = Placeholder::Tag.written();
        let body = written.trim_end_matches(['.', '-']);
        // A version with fewer than three numbers, as in "Python 3.1", may be meant as a prefix.
        let is_spelt_out = |word: Option<&str>| {
            let parts = word.unwrap_or_default().split('.');
            parts
                .filter(|part| part.contains(|c: char| c.is_ascii_digit()))
                .count()
                >= 3
        };
        let is_gap = |c: char| !c.is_ascii_alphanumeric() && !".-+".contains(c);
        let ends = body.ends_with(&tag)
            || body.ends_with(VERSION)
            || body == written && is_spelt_out(body.rsplit(is_gap).next());
        Self {
            starts_with_version: written.starts_with(&tag)
                || written.trim_start_matches('v').starts_with(VERSION)
                || is_spelt_out(written.split(is_gap).next()),
            version_end: ends.then(|| text.len() - (written.len() - body.len())),
            text,
        }
    }

    pub fn is_in(&self, content: &[u8]) -> bool {
        let (finder, mut from) = (Finder::new(&self.text), 0);
        while let Some(found) = content.get(from..).and_then(|rest| finder.find(rest)) {
            let (before, rest) = content.split_at(from + found);
            let starts_late = self.starts_with_version && leads_into(before, rest);
            if !starts_late
                && !self
                    .version_end
                    .is_some_and(|end| continues_version(&rest[end..]))
            {
                return true;
            }
            from += found + 1;
        }
        false
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Whether `before` is the start of a longer version or word.
fn leads_into(before: &[u8], found: &[u8]) -> bool {
    match (before, found.first().is_some_and(u8::is_ascii_digit)) {
        ([.., b'0'..=b'9'] | [.., b'0'..=b'9', b'.'], true) => true,
        // The `m` that ends a terminal's colour code is not part of a word.
        ([.., b'0'..=b'9' | b'[', b'm'], false) => false,
        ([.., last], false) => last.is_ascii_alphanumeric(),
        _ => false,
    }
}

/// Whether the text after a version continues it, which makes it a different version.
fn continues_version(after: &[u8]) -> bool {
    let [separator, rest @ ..] = after else {
        return false;
    };
    let letters = rest.iter().take_while(|c| c.is_ascii_alphabetic()).count();
    let is_among = |words: &[&str]| {
        (words.iter()).any(|word| word.as_bytes().eq_ignore_ascii_case(&rest[..letters]))
    };
    match separator {
        _ if separator.is_ascii_alphanumeric() => true,
        _ if !rest.first().is_some_and(u8::is_ascii_alphanumeric) => false,
        b'-' => !is_among(PLATFORMS),
        b'_' if rest.starts_with(b"x86") || rest.starts_with(b"x64") => false,
        b'.' | b'_' => letters == 0 || is_among(STAGES),
        b'+' | b'~' => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(written: &str, content: &str) -> bool {
        let text = written.replace("{tag}", "v1.6.0").replace(VERSION, "1.6.0");
        Expected::filled(written, text).is_in(content.as_bytes())
    }

    #[test]
    fn a_version_matches_only_as_a_whole() {
        for written in ["{tag}", "{version}", "v{version}", "v1.6.0", "1.6.0"] {
            for whole in [
                "v1.6.0",
                "Out now: v1.6.0.",
                "## [v1.6.0] - 2027",
                "app-v1.6.0.tar.gz",
                "v1.5.0...v1.6.0",
                "app-v1.6.0-x86_64.zip",
                "app_v1.6.0_amd64.deb",
                "v1.6.0-rc1, then v1.6.0",
                "\x1b[1mv1.6.0",
            ] {
                assert!(holds(written, whole), "{written} in {whole}");
            }
            for other in [
                "v1.6.0-rc1",
                "v1.6.0.1",
                "v1.6.01",
                "v11.6.0",
                "v2.1.6.0",
                "v1.6.0rc1",
                "v1.6.0.dev1",
                "v1.6.0-SNAPSHOT",
                "v1.6.0-3-gabcdef",
                "v1.6.0-hotfix",
                "v1.6.0+1",
            ] {
                assert!(!holds(written, other), "{written} in {other}");
            }
        }
        assert!(!holds("## {version}", "## 1.6.0-rc1") && !holds("{version}.", "1.6.0.1"));
        assert!(holds("{version}-rc", "1.6.0-rc1") && holds("Python 3.1", "Python 3.12"));
    }
}
