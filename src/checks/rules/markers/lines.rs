//! Recognises conflict markers in one file's lines.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use crate::git::{self, ByteSlice};

pub const USUAL_WIDTH: usize = 7;
/// No marker with its label is longer than this, so the rest of a line need not be kept in memory.
const MAX_LINE_BYTES: u64 = 8192;
/// How much wider than usual a marker without its counterpart may be. Git widens a marker by one
/// for a rename, and by two for each level of a nested merge.
const MAX_WIDENING_WHEN_ALONE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leftover {
    pub line: usize,
    pub kind: LeftoverKind,
}

/// What kind of marker was left in a file, from the most serious to the least.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum LeftoverKind {
    Conflict,
    /// Inside a Markdown code fence, where it is more likely an example than an accident.
    Fenced,
    /// One marker without the others.
    Lone,
}

/// What counts as a marker in one file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MarkerSyntax {
    /// The file's `conflict-marker-size`. Narrower markers are examples.
    pub width: usize,
    pub is_markdown: bool,
}

impl MarkerSyntax {
    pub fn no_wider_than_usual(self) -> Self {
        let width = self.width.min(USUAL_WIDTH);
        Self { width, ..self }
    }

    pub fn search(self, content: &[u8]) -> Vec<Leftover> {
        if git::is_binary(content) || self.width >= USUAL_WIDTH && !has_run_of_signs(content) {
            return Vec::new();
        }
        let mut search = Search::new(self);
        ByteSlice::lines(content).for_each(|line| search.read(line));
        search.finish()
    }

    pub fn search_stream(self, stream: &mut dyn BufRead) -> io::Result<Vec<Leftover>> {
        let mut start = Vec::new();
        stream.take(MAX_LINE_BYTES).read_to_end(&mut start)?;
        if git::is_binary(&start) {
            return Ok(Vec::new());
        }
        let (mut stream, mut line) = (start.as_slice().chain(stream), Vec::new());
        let mut search = Search::new(self);
        while (&mut stream)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?
            > 0
        {
            if !line.ends_with(b"\n") {
                stream.skip_until(b'\n')?;
            }
            search.read(&line);
            line.clear();
        }
        Ok(search.finish())
    }
}

/// A quick test that rules out most files. It samples every seventh byte: a run of seven marker
/// characters, with or without single spaces between them, must cover a sampled byte or the one
/// after it.
fn has_run_of_signs(content: &[u8]) -> bool {
    let is_sign = |byte: u8| matches!(byte, b'<' | b'>' | b'|');
    (0..content.len()).step_by(USUAL_WIDTH).any(|at| {
        let at = at + usize::from(content[at] == b' ');
        content.get(at).is_some_and(|sign| {
            let is_part = |byte: &&u8| **byte == *sign || **byte == b' ';
            let reach = 2 * USUAL_WIDTH;
            let before = content[..at].iter().rev().take(reach).take_while(is_part);
            let after = content[at..].iter().take(reach).take_while(is_part);
            is_sign(*sign)
                && before.chain(after).filter(|byte| *byte == sign).count() >= USUAL_WIDTH
        })
    })
}

/// A line that starts with a run of one marker character, such as `<`.
struct Marker<'a> {
    sign: u8,
    width: usize,
    label: &'a [u8],
    indent: usize,
    /// Whether a formatter has put spaces between the marker's characters.
    is_spread: bool,
}

impl<'a> Marker<'a> {
    fn of(line: &'a [u8], is_markdown: bool) -> Option<Self> {
        let mut text = line.trim_ascii_start();
        if is_markdown {
            // A Markdown formatter takes a line above `=======` for a heading, and rewrites it with
            // `# `.
            text = text.strip_prefix(b"# ").unwrap_or(text);
        }
        let sign = *text.first().filter(|sign| b"<>|=%+".contains(sign))?;
        let (mut rest, mut width, mut is_spread) = (text, 0, false);
        loop {
            rest = match rest {
                [next, rest @ ..] if *next == sign => rest,
                [b' ', next, rest @ ..] if *next == sign && b"<>".contains(next) => {
                    is_spread = true;
                    rest
                }
                _ => break,
            };
            width += 1;
        }
        let label = rest.trim_ascii();
        // A line with marker characters at both ends is a banner, as in `<<<<<<< NOTES >>>>>>>`.
        let is_banner = [b"<<<", b">>>", b"|||"]
            .iter()
            .any(|end| label.ends_with(*end));
        (rest.first().is_none_or(u8::is_ascii_whitespace) && !is_banner).then_some(Self {
            sign,
            width,
            label,
            indent: line.len() - text.len(),
            is_spread,
        })
    }

    fn is_as_written(&self) -> bool {
        self.indent == 0 && !self.is_spread
    }

    /// Whether the label is one that git or jj would write, and not a heading or a log line.
    fn names_a_side(&self) -> bool {
        let label = self.label;
        let is_one_name = !label.contains(&b' ')
            && label
                .first()
                .is_some_and(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        let starts = [
            "HEAD",
            "Temporary merge",
            "merged common",
            "conflict ",
            "Conflict ",
        ];
        is_one_name || starts.iter().any(|start| label.starts_with_str(start))
    }
}

struct Opener {
    line: usize,
    indent: usize,
    is_fenced: bool,
    is_spread: bool,
    has_label: bool,
    names_a_side: bool,
    has_divider: bool,
    counts_alone: bool,
}

struct Search {
    syntax: MarkerSyntax,
    line: usize,
    is_fenced: bool,
    /// The first non-blank character of the previous line, which shows whether this line continues
    /// a Markdown table or quotation.
    previous_start: Option<u8>,
    /// The opening markers that are not closed yet, by width, since a nested conflict has wider
    /// markers.
    open: HashMap<usize, Opener>,
    found: Vec<Leftover>,
}

impl Search {
    fn new(syntax: MarkerSyntax) -> Self {
        Self {
            syntax,
            line: 0,
            is_fenced: false,
            previous_start: None,
            open: HashMap::new(),
            found: Vec::new(),
        }
    }

    fn read(&mut self, line: &[u8]) {
        self.line += 1;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let text = line.trim_ascii_start();
        let MarkerSyntax { width, is_markdown } = self.syntax;
        if let Some(marker) = Marker::of(line, is_markdown).filter(|m| m.width >= width) {
            self.meet(&marker);
        } else if is_markdown && (text.starts_with(b"```") || text.starts_with(b"~~~")) {
            self.is_fenced = !self.is_fenced;
        }
        self.previous_start = text.first().copied();
    }

    fn meet(&mut self, marker: &Marker<'_>) {
        let counts_alone = self.counts_alone(marker);
        let opener = self.open.get_mut(&marker.width);
        match (marker.sign, opener) {
            (b'<', Some(opener)) if opener.counts_alone => {}
            (b'<', _) => {
                let opener = Opener {
                    line: self.line,
                    indent: marker.indent,
                    is_fenced: self.is_fenced,
                    is_spread: marker.is_spread,
                    has_label: !marker.label.is_empty(),
                    names_a_side: marker.names_a_side(),
                    has_divider: false,
                    counts_alone,
                };
                self.open.insert(marker.width, opener);
            }
            (b'>', Some(_)) => self.close(marker),
            (_, Some(opener)) => opener.has_divider = true,
            (b'>' | b'|', None) if counts_alone => self.add(self.line, LeftoverKind::Lone),
            _ => {}
        }
    }

    fn close(&mut self, closer: &Marker<'_>) {
        let Some(opener) = self.open.get(&closer.width) else {
            return;
        };
        if self.is_conflict(opener, closer) {
            let kind = if opener.is_fenced {
                LeftoverKind::Fenced
            } else {
                LeftoverKind::Conflict
            };
            self.add(opener.line, kind);
            self.open.remove(&closer.width);
        } else if self.counts_alone(closer) {
            self.add(self.line, LeftoverKind::Lone);
        }
    }

    /// Whether a pair of markers is a conflict. A pair that looks exactly as git writes it always
    /// is. Any other pair needs more evidence, such as labels and a divider.
    fn is_conflict(&self, opener: &Opener, closer: &Marker<'_>) -> bool {
        let is_usual_width = closer.width == self.syntax.width;
        if is_usual_width && opener.indent == 0 && !opener.is_spread && closer.is_as_written() {
            return true;
        }
        // If both markers are indented, they are probably an example in code or in a manual.
        let is_prose = self.syntax.is_markdown && !opener.is_fenced && opener.indent < 4;
        let is_example = opener.indent > 0 && closer.indent > 0 && !closer.is_spread && !is_prose;
        let is_labelled = opener.has_label && !closer.label.is_empty();
        let is_named = opener.names_a_side || is_usual_width && !opener.is_spread;
        is_labelled && !is_example && (opener.has_divider || is_named)
    }

    fn counts_alone(&self, marker: &Marker<'_>) -> bool {
        let MarkerSyntax { width, is_markdown } = self.syntax;
        // In Markdown, an empty table row or a quotation seven levels deep looks like a marker, but
        // follows a line that starts with the same character.
        let continues_block = is_markdown && self.previous_start == Some(marker.sign);
        match marker.width - width {
            _ if self.is_fenced => false,
            0 if marker.is_as_written() => !(continues_block && marker.label.is_empty()),
            0 if marker.is_spread => is_markdown && !continues_block && marker.names_a_side(),
            1..=MAX_WIDENING_WHEN_ALONE => marker.is_as_written() && marker.names_a_side(),
            _ => false,
        }
    }

    fn add(&mut self, line: usize, kind: LeftoverKind) {
        self.found.push(Leftover { line, kind });
    }

    fn finish(mut self) -> Vec<Leftover> {
        for opener in std::mem::take(&mut self.open).into_values() {
            if opener.counts_alone {
                self.add(opener.line, LeftoverKind::Lone);
            }
        }
        self.found.sort_unstable_by_key(|leftover| leftover.line);
        self.found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(lines: &[&str], width: usize, is_markdown: bool) -> Vec<(usize, LeftoverKind)> {
        let (syntax, content) = (MarkerSyntax { width, is_markdown }, lines.join("\r\n"));
        let found = syntax.search(content.as_bytes());
        assert_eq!(
            found,
            syntax.search_stream(&mut content.as_bytes()).unwrap()
        );
        found.iter().map(|one| (one.line, one.kind)).collect()
    }

    #[test]
    fn a_pair_of_markers_is_a_conflict() {
        let lines = ["a", "<<<<<<< HEAD", "b", "=======", ">>>>>>> topic"];
        assert_eq!(kinds(&lines, 7, false), [(2, LeftoverKind::Conflict)]);
        assert_eq!(kinds(&lines, 32, false), []);
    }

    #[test]
    fn headings_and_rulers_are_not() {
        let lines = ["Title", "=======", "<<<<<<<<<<<<", ">>>>>>>>>>>>"];
        assert_eq!(kinds(&lines, 7, false), []);
    }

    #[test]
    fn a_fence_counts_in_markdown_only() {
        let lines = ["```", "<<<<<<< a", ">>>>>>> b", "```"];
        assert_eq!(kinds(&lines, 7, true), [(2, LeftoverKind::Fenced)]);
        assert_eq!(kinds(&lines, 7, false), [(2, LeftoverKind::Conflict)]);
    }

    #[test]
    fn the_quick_pass_sees_a_marker_at_every_offset() {
        for marker in [">>>>>>>", "> > > > > > > topic", ">>> >>> > topic"] {
            for offset in 0..30 {
                let found = kinds(&[&"x".repeat(offset), marker], 7, true);
                assert_eq!(found, [(2, LeftoverKind::Lone)], "{marker} after {offset}");
            }
        }
    }
}
