//! Words counts, sizes, lists and diffs for messages, and makes users' text safe to print.

use std::borrow::Cow;

/// Whether a character moves the cursor, ends a line or reorders the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that neither a terminal nor the GitHub Actions log reader will act on.
pub fn plain(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    let line = line.replace("##[", "##\\[");
    if line.trim_start().starts_with("::") {
        line.replacen("::", ":\\:", 1)
    } else {
        line
    }
}

/// Cuts text to `limit` characters, and marks the cut. It never cuts inside a secret, because the
/// part that remained would not be recognised and masked.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => {
            let mut secrets = crate::secrets::find(text).into_iter();
            let cut_secret = secrets.find(|place| place.contains(&end));
            let end = cut_secret.map_or(end, |place| place.start);
            Cow::Owned(format!("{}…", &text[..end]))
        }
        None => Cow::Borrowed(text),
    }
}

/// At most `limit` characters of `text`. It is masked first, since a secret that is cut short is no
/// longer recognised.
pub fn redact_and_shorten(text: &str, limit: usize) -> String {
    shorten(&crate::secrets::redact(text), limit).into_owned()
}

/// "1 commit", "3 commits".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// A size in binary units, such as "48.2 MiB".
pub fn bytes(size: u64) -> String {
    let shown = bytesize::ByteSize(size).display().iec().to_string();
    shown.replace(".0 ", " ")
}

/// A size and the limit that it exceeds, in bytes where rounding would show them as equal.
pub fn bytes_over(size: u64, limit: u64) -> (String, String) {
    if bytes(size) == bytes(limit) {
        (count(size, "byte"), count(limit, "byte"))
    } else {
        (bytes(size), bytes(limit))
    }
}

/// "just now", "5 minutes ago", "9 days ago".
pub fn ago(seconds: i64) -> String {
    match seconds {
        ..-59 => "dated in the future".to_owned(),
        -59..60 => "just now".to_owned(),
        60..3600 => format!("{} ago", count(seconds / 60, "minute")),
        3600..172_800 => format!("{} ago", count(seconds / 3600, "hour")),
        _ => format!("{} ago", count(seconds / 86_400, "day")),
    }
}

/// A unified diff of two versions of a file.
pub fn unified_diff(name: &str, old: &str, new: &str) -> String {
    match hunks(old, new) {
        same if same.is_empty() => same,
        hunks => format!("--- a/{name}\n+++ b/{name}\n{hunks}"),
    }
}

/// A unified diff without its header. If the search for the shortest diff takes more than a
/// second, the result is still correct, but may be longer.
pub fn hunks(old: &str, new: &str) -> String {
    let mut config = similar::TextDiff::configure();
    config.timeout(std::time::Duration::from_secs(1));
    config.diff_lines(old, new).unified_diff().to_string()
}

/// "label: a, b", and a mark if there are more in all than are shown.
pub fn examples(label: &str, shown: &[String], total: u64) -> String {
    let more = if total > shown.len() as u64 {
        ", …"
    } else {
        ""
    };
    plain(&format!("{label}: {}{more}", shown.join(", ")))
}

/// "a, b", or "a, b and 3 more" if there are more in all than are shown.
pub fn and_more(shown: impl IntoIterator<Item = String>, total: usize) -> String {
    let shown = Vec::from_iter(shown);
    match total.saturating_sub(shown.len()) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Suggests the nearest valid name for a misspelt one, or lists them when none is near.
pub fn suggest<S: AsRef<str>>(given: &str, valid: &[S]) -> String {
    let given = shorten(given, 100).to_lowercase();
    let nearest = valid
        .iter()
        .map(|name| (strsim::jaro_winkler(&given, name.as_ref()), name.as_ref()))
        .filter(|(likeness, _)| *likeness > 0.78)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let names: Vec<&str> = valid.iter().map(AsRef::as_ref).collect();
    match nearest {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None if names.is_empty() => "there are none to choose from".to_owned(),
        None => format!("use one of: {}", names.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_leaves_no_part_of_a_token() {
        let text = format!("on ghp_{} now", "a1".repeat(18));
        assert_eq!(shorten(&text, 20), "on …");
    }

    #[test]
    fn plain_text_cannot_become_a_command() {
        assert_eq!(plain("a\n::error::\x1b[2J"), r"a\n::error::\u{1b}[2J");
        assert_eq!(plain("  ::error::x ##[error]"), r"  :\:error::x ##\[error]");
    }

    #[test]
    fn a_size_just_over_its_limit_is_shown_in_bytes() {
        assert_eq!(bytes_over(6 << 20, 5 << 20).0, "6 MiB");
        assert_eq!(bytes_over((5 << 20) + 1, 5 << 20).0, "5242881 bytes");
    }
}
