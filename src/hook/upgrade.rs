//! Keeps the lines that a user added to an installed shim when `install` writes it again.

use super::shim::{FROM_SHIM, SETTINGS};

/// The `fresh` shim, with the user's lines where they were in the `installed` one.
///
/// `None` if a line of the fresh shim is not in the installed one, because the user changed it or
/// another version of closeout wrote it. Settings count as the same line whatever their values.
pub fn with_added_lines(installed: &str, fresh: &str) -> Option<String> {
    let mut fresh_lines = fresh.lines().peekable();
    let mut script = String::new();
    for line in installed.lines() {
        let own = fresh_lines.next_if(|own| without_value(own) == without_value(line));
        script += own.unwrap_or(line);
        script.push('\n');
    }
    fresh_lines.peek().is_none().then_some(script)
}

/// The name alone for a setting that `install` wrote, and any other line as it is.
fn without_value(line: &str) -> &str {
    let is_ours = |value: &str| value.starts_with('\'') || value.starts_with(FROM_SHIM);
    match line.split_once('=') {
        Some((name, value)) if SETTINGS.contains(&name) && is_ours(value) => name,
        _ => line,
    }
}
