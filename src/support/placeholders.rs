//! Expands placeholders such as `{commit}` and `{tag}` in a policy's strings.

#[derive(Clone, Copy, PartialEq)]
pub enum Placeholder {
    Commit,
    ShortCommit,
    Tag,
}

impl Placeholder {
    pub const ALL: [Self; 3] = [Self::Commit, Self::ShortCommit, Self::Tag];

    pub fn name(self) -> &'static str {
        match self {
            Self::Commit => "commit",
            Self::ShortCommit => "short_commit",
            Self::Tag => "tag",
        }
    }

    pub fn written(self) -> String {
        format!("{{{}}}", self.name())
    }
}

/// `{version}` is derived from the tag, so it is not a [`Placeholder`] with a value of its own.
pub const VERSION: &str = "{version}";
pub const NAMES: [&str; 4] = ["commit", "short_commit", "tag", "version"];

/// Expands the placeholders in `text`. `value_of` is called only for those that occur in it.
pub fn expand<E>(
    text: &str,
    value_of: impl Fn(Placeholder) -> Result<String, E>,
) -> Result<String, E> {
    fill(text, true, &value_of)
}

/// Expands the placeholders in a command's arguments, except a `{version}` that is part of a jq
/// filter.
pub fn expand_command<E>(
    words: &[String],
    value_of: impl Fn(Placeholder) -> Result<String, E>,
) -> Result<Vec<String>, E> {
    let filled =
        |(at, word): (usize, &String)| fill(word, !is_jq_filter(&words[..at], word), &value_of);
    words.iter().enumerate().map(filled).collect()
}

fn fill<E>(
    text: &str,
    with_version: bool,
    value_of: &impl Fn(Placeholder) -> Result<String, E>,
) -> Result<String, E> {
    let mut text = text.to_owned();
    // Leave alone the shell's `${version}`, rpm's `%{version}` and a template's `{{version}}`.
    let places = text.rmatch_indices(VERSION).map(|(at, _)| at);
    let own = places.filter(|at| with_version && !text[..*at].ends_with(['$', '%', '{']));
    let own: Vec<_> = own.collect();
    if !own.is_empty() {
        let tag = value_of(Placeholder::Tag)?;
        for at in own {
            text.replace_range(at..at + VERSION.len(), version_of(&tag));
        }
    }
    let mut all = Placeholder::ALL.into_iter().map(|one| (one.written(), one));
    all.try_fold(text, |text, (written, one)| {
        if text.contains(&written) {
            Ok(text.replace(&written, &value_of(one)?))
        } else {
            Ok(text)
        }
    })
}

/// Whether `word` is a jq filter, such as `{version}` or `.a | {version}`, in which the braces
/// build an object.
fn is_jq_filter(earlier: &[String], word: &str) -> bool {
    let Some((before, _)) = word.split_once(VERSION) else {
        return false;
    };
    let is_jq = |text: &str| {
        text.split([' ', '/', '|'])
            .any(|name| ["jq", "yq", "gojq", "--jq"].contains(&name))
    };
    let is_value = matches!(earlier, [.., flag, _] if flag == "--arg") || before.contains("--arg ");
    let start = before.trim_end();
    (is_jq(before) || earlier.iter().any(|word| is_jq(word)))
        && !is_value
        && (start.is_empty() || start.ends_with(['|', '(', '[', '\'']))
}

/// Removes a tag's prefix, such as `v`, `cli/v`, `pkg@` or `app-`. A tag without a number is
/// returned as it is.
pub fn version_of(tag: &str) -> &str {
    let name = tag.rsplit(['/', '@']).next().unwrap_or(tag);
    let after_number = |text: &str| text.chars().find(|c| !c.is_ascii_digit());
    let starts = name.match_indices(['-', '_']).map(|(at, _)| at + 1);
    let mut numbers = std::iter::once(0).chain(starts).filter_map(|at| {
        let word = &name[at..];
        let number = word.strip_prefix(['v', 'V']).unwrap_or(word);
        let is_number = number.starts_with(|c: char| c.is_ascii_digit())
            && !after_number(number).is_some_and(char::is_alphabetic);
        // In `app-2-v1.0`, the 2 is part of the name. A number with four digits, such as a year,
        // does start a version.
        let is_sure = at == 0
            || number != word
            || after_number(number) == Some('.')
            || number.bytes().take_while(u8::is_ascii_digit).count() >= 4;
        is_number.then_some((number, is_sure))
    });
    let found = numbers
        .clone()
        .find(|(_, is_sure)| *is_sure)
        .or_else(|| numbers.next());
    let glued = || {
        name.find(|c: char| c.is_ascii_digit())
            .map(|at| &name[at..])
    };
    found
        .map(|(number, _)| number)
        .or_else(glued)
        .unwrap_or(tag)
}

/// Replaces each placeholder in `text` with `*`.
pub fn as_wildcards(text: &str) -> String {
    let Ok(text) = expand::<std::convert::Infallible>(text, |_| Ok("*".to_owned()));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_the_tag_without_its_prefix() {
        for prefix in [
            "",
            "v",
            "V",
            "cli/v",
            "pkg@",
            "@acme/pkg@v",
            "sha2-v",
            "log4j-",
            "2fa-v",
            "app-2-v",
            "go",
        ] {
            for version in ["1.2.0", "1.2.0-rc.1", "1.2rc1"] {
                assert_eq!(version_of(&format!("{prefix}{version}")), version);
            }
        }
        assert_eq!(version_of("release-2027-01-05.1"), "2027-01-05.1");
        assert_eq!(version_of("nightly"), "nightly");
    }

    #[test]
    fn other_programs_keep_their_braces() {
        let filled = |words: &[&str]| {
            let words: Vec<_> = words.iter().map(ToString::to_string).collect();
            let Ok(words) = expand_command::<std::convert::Infallible>(&words, |_| Ok("v1".into()));
            words.join(" ")
        };
        assert_eq!(
            filled(&["a", "{version}", "b@{version}-{tag}"]),
            "a 1 b@1-v1"
        );
        assert_eq!(
            filled(&["jq", "--arg", "v", "{version}", ".v == \"{version}\""]),
            "jq --arg v 1 .v == \"1\""
        );
        for theirs in [
            ["jq", "{version}"],
            ["rpm", "%{version}"],
            ["sh", "${version}"],
        ] {
            assert_eq!(filled(&theirs), theirs.join(" "));
        }
    }
}
