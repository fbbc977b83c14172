//! Carries the lines that a user added to an installed shim over to a fresh one.

use similar::{Algorithm, capture_diff_slices};

use super::Event;
use super::shim::{FROM_SHIM, SETTINGS};

/// `fresh`, with the user's lines where they were. `None` if the shim's own lines were changed.
pub fn refreshed(event: Event, installed: &str, fresh: &str) -> Option<String> {
    event.templates().iter().find_map(|template| {
        let old: Vec<_> = template.lines().map(without_value).collect();
        let added = added_lines(installed, &old)?;
        let fresh: Vec<_> = fresh.lines().collect();
        let new: Vec<_> = fresh.iter().copied().map(without_value).collect();
        let mut lines = Vec::new();
        for change in capture_diff_slices(Algorithm::Patience, &old, &new) {
            let (mut from, mut to) = (change.old_range(), change.new_range());
            while !from.is_empty() || !to.is_empty() {
                lines.extend(from.next().into_iter().flat_map(|at| &added[at]).copied());
                lines.extend(to.next().map(|at| fresh[at]));
            }
        }
        lines.extend(&added[old.len()]);
        Some(lines.join("\n") + "\n")
    })
}

/// The lines before each of the template's, and last those after them all.
fn added_lines<'a>(installed: &'a str, template: &[&str]) -> Option<Vec<Vec<&'a str>>> {
    let mut added = vec![Vec::new()];
    for line in installed.lines() {
        if template.get(added.len() - 1) == Some(&without_value(line)) {
            added.push(Vec::new());
        } else {
            added.last_mut()?.push(line);
        }
    }
    (added.len() > template.len()).then_some(added)
}

fn without_value(line: &str) -> &str {
    let is_ours = |value: &str| value.starts_with(['\'', '@']) || value.starts_with(FROM_SHIM);
    match line.split_once('=') {
        Some((name, value)) if SETTINGS.contains(&name) && is_ours(value) => name,
        _ => line,
    }
}
