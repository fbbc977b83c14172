//! Decides whether a `closeout:allow` comment can be added to a secret's line without breaking the
//! file.

/// The extensions of languages that let a comment follow code, and in which a value is quoted.
#[rustfmt::skip]
const WITH_QUOTED_VALUES: &[&str] = &[
    "c", "cc", "cjs", "cpp", "cs", "dart", "ex", "exs", "go", "gradle", "groovy", "h", "hcl", "hpp", "java", "js",
    "json5", "jsonc", "jsx", "kt", "kts", "lua", "m", "mjs", "php", "pl", "ps1", "py", "r", "rb", "rs", "scala", "sql",
    "swift", "tf", "tfvars", "toml", "ts", "tsx",
];
/// The extensions of languages with such comments in which a value may also be unquoted.
const WITH_BARE_VALUES: &[&str] = &["bash", "sh", "yaml", "yml", "zsh"];
/// A longer line was written by a program, which would drop the comment again.
const MAX_LINE_BYTES: usize = 1000;

/// Whether a comment can be added to `line`. `name` is the file's name in lower case, and `at` is
/// where the secret starts in the line.
pub fn fits(name: &str, line: &[u8], at: usize) -> bool {
    // After a backslash a comment would break the continued line.
    if line.len() > MAX_LINE_BYTES || line.trim_ascii_end().ends_with(b"\\") {
        return false;
    }
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let has = |part: &[u8], signs: &[u8]| part.iter().any(|byte| signs.contains(byte));
    let (before, after) = line.split_at(at.min(line.len()));
    // If its quotes are not on the same line, the secret is inside a multi-line string.
    let is_quoted = has(before, b"\"'`") && has(after, b"\"'`");
    let is_in_comment = matches!(before.trim_ascii_start(), [b'#', ..] | [b'/', b'/', ..]);
    if WITH_BARE_VALUES.contains(&extension) {
        is_quoted || is_in_comment || has(before, b":=")
    } else {
        WITH_QUOTED_VALUES.contains(&extension) && (is_quoted || is_in_comment)
    }
}
