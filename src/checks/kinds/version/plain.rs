//! Reads the version from JSON, YAML and properties files, where it is a top-level key, and from
//! files that contain only a version.

use std::collections::HashMap;

use serde_json::value::RawValue;

use super::manifest::{DeclaredVersion, Manifest, UnreadableVersion, VersionOutcome};

pub fn json(file: &Manifest) -> VersionOutcome {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(&file.text).map_err(|error| {
        file.unreadable(format!("line {} is not valid JSON", error.line().max(1)))
    })?;
    let Some(raw) = fields.get("version").map(|value| value.get()) else {
        return Ok(None);
    };
    let version: String = serde_json::from_str(raw).unwrap_or_default();
    // A private package at 0.0.0 usually only lists a project's tools, so it has no version to
    // compare.
    if version == "0.0.0"
        && fields
            .get("private")
            .is_some_and(|flag| flag.get() == "true")
    {
        return Ok(None);
    }
    let offset = raw.as_ptr().addr() - file.text.as_ptr().addr();
    file.declares(file.line_at(offset), &version).map(Some)
}

/// Reads the top-level `version` key. Nested ones do not count, because a Helm chart's dependencies
/// have versions too.
pub fn yaml(file: &Manifest) -> VersionOutcome {
    let is_content = |line: &str| {
        !line.trim().is_empty()
            && !line.trim_start().starts_with(['#', '%'])
            && !line.starts_with("---")
    };
    let mut lines = (1..)
        .zip(file.text.lines())
        .filter(|(_, line)| is_content(line))
        .peekable();
    let indent_of = |line: &str| line.len() - line.trim_start().len();
    let indent = match lines.peek() {
        Some((_, first)) if first.trim_start().starts_with('{') => return json(file),
        Some((_, first)) => indent_of(first),
        None => return Ok(None),
    };
    let mut found = None;
    while let Some((number, line)) = lines.next() {
        let pair = line.split_once(':').filter(|_| indent_of(line) == indent);
        let Some((_, value)) = pair.filter(|(key, _)| unquoted(key) == "version") else {
            continue;
        };
        let (number, value) = match uncommented(value) {
            "" | ">" | ">-" | "|" | "|-" => lines.next().unwrap_or((number, "")),
            value => (number, value),
        };
        // Skip a YAML anchor or tag before the value.
        let words = uncommented(value).split_whitespace();
        let value: Vec<_> = words
            .skip_while(|word| word.starts_with(['&', '!']))
            .collect();
        if found
            .replace(file.declares(number, unquoted(&value.join(" ")))?)
            .is_some()
        {
            return Err(file.unreadable(format!("line {number} gives a second one")));
        }
    }
    Ok(found)
}

pub fn properties(file: &Manifest) -> VersionOutcome {
    let assigned = (1..).zip(file.text.lines()).filter_map(|(number, line)| {
        let (key, value) = line.split_once(['=', ':'])?;
        (key.trim() == "version").then_some((number, value))
    });
    let last = assigned.last();
    last.map(|(number, value)| file.declares(number, value))
        .transpose()
}

/// Reads a file that contains only the version, such as `VERSION`.
pub fn lone(file: &Manifest) -> Result<DeclaredVersion, UnreadableVersion> {
    let mut lines = (1..).zip(file.text.lines().map(str::trim));
    let mut next = || lines.find(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    match (next(), next()) {
        (Some((number, line)), None) => file.declares(number, line),
        _ => Err(file.unreadable("it is neither a known manifest nor a version alone")),
    }
}

fn uncommented(value: &str) -> &str {
    let end = [" #", "\t#"]
        .iter()
        .filter_map(|mark| value.find(mark))
        .min();
    value[..end.unwrap_or(value.len())].trim()
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}
