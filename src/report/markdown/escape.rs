//! Keeps users' text from acting as Markdown, HTML, a mention or a link.
//!
//! A backslash does not stop GitHub from reading `@name` or `#1`, but code does. So every word
//! that could mean something is set as code.

use std::fmt::Write;

use crate::secrets::redact;
use crate::support::text::{plain, shorten};

const MAX_CHARACTERS: usize = 500;

fn one_line(text: &str) -> String {
    shorten(&plain(&redact(text)), MAX_CHARACTERS).into_owned()
}

/// Escapes a sentence. The result is safe anywhere except at the start of a line.
pub fn prose(text: &str) -> String {
    let line = one_line(text);
    let (mut done, mut rest) = (String::new(), line.as_str());
    // In a command's quoted argument, backticks are part of a name and must stay.
    while let Some((before, quoted, after)) = backticked(rest).filter(|_| !line.contains(" '")) {
        done += &format!("{} {}", words(before), span(quoted));
        rest = after;
    }
    done + &words(rest)
}

/// Splits around the first phrase that a message sets in backticks.
fn backticked(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once(" `")?;
    let (quoted, after) = rest.split_once('`')?;
    let ends_there = after
        .split(' ')
        .next()?
        .chars()
        .all(|c| ".,;:?)".contains(c));
    (ends_there && !quoted.is_empty()).then_some((before, quoted, after))
}

fn words(line: &str) -> String {
    let words = line.split(' ').map(|word| {
        if is_inert(word) {
            word.to_owned()
        } else {
            span(word)
        }
    });
    words.collect::<Vec<_>>().join(" ")
}

/// Formats a name or a command as inline code.
pub fn code(text: &str) -> String {
    span(&one_line(text))
}

/// Puts lines into a code block whose fence is longer than any run of backticks in them.
pub fn fenced(language: &str, lines: &[String]) -> String {
    let runs = lines.iter().flat_map(|line| line.split(|c| c != '`'));
    let fence = "`".repeat(runs.map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", lines.join("\n"))
}

/// Prepares one line for [`fenced`].
pub fn verbatim(line: &str) -> String {
    one_line(&line.replace('\t', "    "))
}

fn is_inert(word: &str) -> bool {
    let lower = word.to_lowercase();
    let is_link = ["://", "www.", "gh-"]
        .iter()
        .any(|mark| lower.contains(mark));
    let is_emoji = word.matches(':').count() > 1 && word.split(':').any(is_emoji_name);
    // An underscore between two letters is no emphasis.
    let underscores_are_inner = word.match_indices('_').all(|(at, _)| {
        word[..at].ends_with(char::is_alphanumeric)
            && word[at + 1..].starts_with(char::is_alphanumeric)
    });
    let is_mark = |c: char| c.is_ascii_punctuation() && !".,;:()'\"-/%=+?^_".contains(c);
    // GitLab links `%name` to a milestone.
    let is_milestone = (word.split('%').skip(1))
        .any(|rest| rest.starts_with(|c: char| c.is_alphanumeric() || c == '"'));
    !is_link && !is_emoji && !is_milestone && underscores_are_inner && !word.contains(is_mark)
}

fn is_emoji_name(part: &str) -> bool {
    !part.is_empty() && !part.contains(['.', '/'])
}

fn span(text: &str) -> String {
    if !text.is_empty() && !text.contains(['`', '|', '<', '>', '@']) {
        return format!("`{text}`");
    }
    // HTML entities also work in a table's cell, where a code span does not protect `|`.
    let mut html = "<code>".to_owned();
    for c in text.chars() {
        if c.is_ascii_punctuation() && !"-/,=".contains(c) {
            let _ = write!(html, "&#{};", u32::from(c));
        } else {
            html.push(c);
        }
        if c == '@' {
            // An empty comment splits the text, which would otherwise be linked as an email
            // address.
            html += "<!---->";
        }
    }
    html + "</code>"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_could_mean_something_become_code() {
        let ordinary = "max_file_size is 5 MiB (.closeout.toml:9); run: git rebase -i 3f2a1c9^";
        assert_eq!(prose(ordinary), ordinary);
        assert_eq!(
            prose("_a_ #1 :tada: [x](y) www.example.invalid"),
            "`_a_` `#1` `:tada:` `[x](y)` `www.example.invalid`"
        );
        assert_eq!(
            prose("@a|<b>"),
            "<code>&#64;<!---->a&#124;&#60;b&#62;</code>"
        );
        assert_eq!(prose("90%, %v1 !2 ~bug"), "90%, `%v1` `!2` `~bug`");
        assert_eq!(prose("run `git fsck`, or `a*`"), "run `git fsck`, or `a*`");
        assert_eq!(prose("a `b`[c]"), "a <code>&#96;b&#96;&#91;c&#93;</code>");
    }

    #[test]
    fn a_fence_outlasts_its_content() {
        assert_eq!(fenced("", &[" ````".to_owned()]), "`````\n ````\n`````");
    }
}
