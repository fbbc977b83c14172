//! Writes JSON that is safe to print in a terminal or a CI log.

use std::fmt::Write;

use serde::Serialize;

use crate::secrets::{mask_json, redact};
use crate::support::text::is_unprintable;

/// Secrets are masked in every string and key.
pub fn render(value: &impl Serialize) -> String {
    // Our types have string keys and finite numbers only, so this cannot fail.
    let value = serde_json::to_value(value).unwrap_or_default();
    let json = format!("{:#}", mask_json(value, redact));
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if c != '\n' && is_unprintable(c) {
            let _ = write!(safe, "\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    // The Actions runner obeys `##[command]` anywhere in a line.
    safe.replace("##[", "##\\u005b") + "\n"
}
