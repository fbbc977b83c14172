//! Writes a pattern that matches one path, and that is not itself reported as suspicious.

use super::{Syntax, doubts};

/// A pattern that matches exactly this path.
pub fn literal_pattern(path: &str) -> String {
    let plain = escaped(path, |c| "*?[".contains(c));
    if doubts(Syntax::Paths, &plain, &[]).is_empty() {
        return plain;
    }
    // The name looks like a mistaken pattern. Escaping its punctuation shows that it is meant
    // literally.
    escaped(path, |c| !c.is_alphanumeric() && !"/._-".contains(c))
}

/// The path for which [`literal_pattern`] writes this pattern.
pub fn literal_path(pattern: &str) -> Option<String> {
    let path = pattern.strip_prefix('/')?.replace('\\', "");
    (literal_pattern(&path) == pattern).then_some(path)
}

fn escaped(path: &str, is_special: fn(char) -> bool) -> String {
    let mut pattern = String::from("/");
    for c in path.chars() {
        match c {
            // A line break or a backslash cannot be written reliably in a pattern, so match any
            // character there.
            '\n' | '\r' | '\\' => pattern.push('?'),
            char::REPLACEMENT_CHARACTER => pattern.push('*'),
            _ if is_special(c) => pattern.extend(['\\', c]),
            _ => pattern.push(c),
        }
    }
    match pattern.strip_suffix(' ').filter(|_| !is_special(' ')) {
        Some(rest) => format!("{rest}\\ "),
        None => pattern,
    }
}

#[cfg(test)]
mod tests {
    use crate::policy::Patterns;

    #[test]
    fn a_literal_matches_only_its_path() {
        let list = Patterns::new(&[super::literal_pattern("#a [1]*.bin ")]).unwrap();
        assert!(list.matches(b"#a [1]*.bin "));
        assert!(!list.matches(b"#a 1x.bin "));
    }
}
