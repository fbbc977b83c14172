//! Adds items to a JSON text and takes them out, and leaves every other byte as it was.

use std::ops::Range;

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

const BOM: char = '\u{feff}';

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// serde's own message could quote a secret.
    #[error("it is not valid JSON at line {}, column {}", .0.line(), .0.column())]
    Syntax(#[from] serde_json::Error),
    #[error("{0} is not {1}")]
    Shape(String, &'static str),
}

pub struct SettingsText {
    pub text: String,
    /// The text, with blanks for its comments and its BOM.
    bare: String,
    allows_comments: bool,
}

/// A value, by its place in the text.
#[derive(Clone)]
pub struct JsonNode {
    key: Option<String>,
    /// Where its key starts, or else the value.
    start: usize,
    value: Range<usize>,
}

impl SettingsText {
    pub fn new(text: String, allows_comments: bool) -> Result<Self, Error> {
        let mut bare = text.clone();
        if bare.starts_with(BOM) {
            bare.replace_range(..BOM.len_utf8(), "   ");
        }
        if allows_comments {
            blank_comments(&mut bare);
        }
        serde_json::from_str::<IgnoredAny>(&bare)?;
        Ok(Self {
            text,
            bare,
            allows_comments,
        })
    }

    pub fn root(&self) -> JsonNode {
        let start = self.next_token(0);
        JsonNode {
            key: None,
            start,
            value: start..self.bare.trim_end().len(),
        }
    }

    pub fn is_object(&self, node: &JsonNode) -> bool {
        self.bare[node.value.clone()].starts_with('{')
    }

    pub fn is_list(&self, node: &JsonNode) -> bool {
        self.bare[node.value.clone()].starts_with('[')
    }

    pub fn string(&self, node: &JsonNode) -> Option<String> {
        serde_json::from_str(&self.bare[node.value.clone()]).ok()
    }

    /// An object's members or a list's items. Any other value has none.
    pub fn items(&self, node: &JsonNode) -> Vec<JsonNode> {
        let (mut items, is_object) = (Vec::new(), self.is_object(node));
        if !is_object && !self.is_list(node) {
            return items;
        }
        let mut at = self.next_token(node.value.start + 1);
        while at + 1 < node.value.end {
            let start = at;
            let key = is_object.then(|| {
                let end = self.end_of_value(start);
                at = self.next_token(self.next_token(end) + 1);
                serde_json::from_str(&self.bare[start..end]).unwrap_or_default()
            });
            let value = at..self.end_of_value(at);
            at = self.next_token(self.next_token(value.end) + 1);
            items.push(JsonNode { key, start, value });
        }
        items
    }

    /// Of two members with one name, the later counts.
    pub fn member(&self, node: &JsonNode, key: &str) -> Option<JsonNode> {
        let mut members = self.items(node).into_iter();
        members.rfind(|member| member.key.as_deref() == Some(key))
    }

    /// Adds a last item, laid out like its neighbours.
    pub fn append(&mut self, to: &JsonNode, key: Option<&str>, value: &Value) -> Result<(), Error> {
        let (last, close) = (self.items(to).pop(), to.value.end - 1);
        let unit = self.indent_unit();
        let own_indent = self.indent_of_line(to.start);
        let indent = match &last {
            Some(last) if self.starts_line(last.start) => {
                Some(self.indent_of_line(last.start).to_owned())
            }
            Some(_) => None,
            None => unit.map(|unit| format!("{own_indent}{unit}")),
        };
        let newline = ["\r\n", "\r"]
            .into_iter()
            .find(|end| self.text.contains(end));
        let newline = newline.unwrap_or("\n");
        let label = key.map_or(String::new(), |key| format!("{}: ", Value::from(key)));
        let mut item = match &indent {
            Some(indent) => format!("\n{label}{}", pretty(value, unit.unwrap_or_default())?)
                .replace('\n', &format!("{newline}{indent}")),
            None => format!("{label}{value}"),
        };
        // A comment stays on the line that it is about.
        let at = match (&last, &indent) {
            (Some(last), None) => last.value.end,
            (None, None) => close,
            _ => self.text[..close].trim_ascii_end().len(),
        };
        if last.is_none() && indent.is_some() && !self.text[at..close].contains(['\n', '\r']) {
            item += &format!("{newline}{own_indent}");
        }
        let mut text = self.text.clone();
        text.insert_str(at, &item);
        if let Some(last) = last {
            text.insert(last.value.end, ',');
        }
        self.become_text(text)
    }

    pub fn remove(&mut self, from: &JsonNode, item: &JsonNode) -> Result<(), Error> {
        let start = self.text[..item.start].trim_ascii_end().len();
        let (before, after) = (
            self.bare[..item.start].trim_end().len() - 1,
            self.next_token(item.value.end),
        );
        let is_comma = |at: usize| self.bare.as_bytes().get(at) == Some(&b',');
        let mut text = self.text.clone();
        if is_comma(after) {
            text.remove(after);
        }
        text.replace_range(start..item.value.end, "");
        if !is_comma(after) && is_comma(before) {
            text.remove(before);
        }
        let inside = from.value.start + 1..from.value.end - 1 - (self.text.len() - text.len());
        if text[inside.clone()].trim_ascii().is_empty() {
            text.replace_range(inside, "");
        }
        self.become_text(text)
    }

    fn become_text(&mut self, text: String) -> Result<(), Error> {
        *self = Self::new(text, self.allows_comments)?;
        Ok(())
    }

    /// `None` for a document that is written on one line.
    fn indent_unit(&self) -> Option<&str> {
        match self.items(&self.root()).first() {
            Some(first) if self.starts_line(first.start) => Some(self.indent_of_line(first.start)),
            Some(_) => None,
            None => Some("  "),
        }
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1)
    }

    fn starts_line(&self, at: usize) -> bool {
        self.bare[self.line_start(at)..at].trim().is_empty()
    }

    fn indent_of_line(&self, at: usize) -> &str {
        let line = &self.text[self.line_start(at)..at];
        &line[..line.len() - line.trim_ascii_start().len()]
    }

    fn next_token(&self, from: usize) -> usize {
        let rest = self.bare.get(from..).unwrap_or_default();
        self.bare.len() - rest.trim_start().len()
    }

    fn end_of_value(&self, start: usize) -> usize {
        start + length_of_value(&self.bare[start..]).unwrap_or(self.bare.len() - start)
    }
}

fn length_of_value(text: &str) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

fn pretty(value: &Value, unit: &str) -> Result<String, Error> {
    let (mut bytes, format) = (Vec::new(), PrettyFormatter::with_indent(unit.as_bytes()));
    value.serialize(&mut Serializer::with_formatter(&mut bytes, format))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Every other byte keeps its offset and its line.
fn blank_comments(text: &mut String) {
    let mut at = 0;
    while let Some(found) = text[at..].find(['"', '/']) {
        at += found;
        let rest = &text[at..];
        let length = match rest.as_bytes() {
            [b'/', b'/', ..] => rest.find(['\n', '\r']).or(Some(rest.len())),
            [b'/', b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
            _ => length_of_value(rest),
        };
        let Some(length) = length else { return };
        if rest.starts_with('/') {
            let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
            let blanks: String = rest[..length].bytes().map(blank).collect();
            text.replace_range(at..at + length, &blanks);
        }
        at += length;
    }
}
