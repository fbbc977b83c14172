//! Writes an `[[exception]]` table as TOML, ready to be added to a policy.

use super::suspect::literal_pattern;
use crate::model::codes::Code;

/// A complete `[[exception]]` for exactly these paths.
pub fn exception_text(code: Code, paths: &[String], reason: &str, exit_condition: &str) -> String {
    let patterns = Vec::from_iter(paths.iter().map(|path| toml_string(&literal_pattern(path))));
    let list = match &patterns[..] {
        [only] => only.clone(),
        _ => format!("\n  {},\n", patterns.join(",\n  ")),
    };
    let (reason, exit_condition) = (toml_string(reason), toml_string(exit_condition));
    format!(
        "[[exception]]\ncode = \"{code}\"\npaths = [{list}]\nowner = \"repo\"\n\
         reason = {reason}\nexit_condition = {exit_condition}\n"
    )
}

/// Quotes text as a TOML basic string. That is a JSON string, except that TOML also needs DEL
/// escaped.
pub fn toml_string(text: &str) -> String {
    serde_json::Value::from(text)
        .to_string()
        .replace('\u{7f}', "\\u007f")
}
