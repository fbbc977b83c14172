//! Fits a text report to a narrow terminal.

use anstream::adapter::strip_str;

const HANGING_INDENT: usize = 7;
/// Lines that hold a command, which must stay whole to be pasted.
const KEPT_WHOLE: [&str; 6] = [
    "next",
    "to settle it:",
    "git ",
    "closeout ",
    "paths = ",
    "\"/",
];

/// Breaks lines at spaces, so that none is wider than `width` unless one word is.
pub fn to_width(text: &str, width: usize) -> String {
    let mut wrapped = String::with_capacity(text.len());
    for line in text.lines() {
        let is_command = KEPT_WHOLE
            .iter()
            .any(|start| line.trim_start().starts_with(start));
        let indent = if line.contains("  ") {
            HANGING_INDENT
        } else {
            0
        };
        let mut column = 0;
        for word in line.split_inclusive(' ') {
            let length: usize = strip_str(word.trim_end())
                .map(|part| part.chars().count())
                .sum();
            if !is_command && length > 0 && column > indent && column + length > width {
                wrapped.truncate(wrapped.trim_end_matches(' ').len());
                wrapped += &format!("\n{:indent$}", "");
                column = indent;
            }
            wrapped += word;
            column += length + 1;
        }
        wrapped.push('\n');
    }
    wrapped
}

#[cfg(test)]
mod tests {
    #[test]
    fn messages_wrap_and_commands_do_not() {
        let command = "       next (repo): git rebase -i 3f2a1c9^\n";
        let wrapped = super::to_width(
            &format!("\x1b[31mblock\x1b[0m  one two three four five\n{command}"),
            20,
        );
        assert_eq!(
            wrapped,
            format!("\x1b[31mblock\x1b[0m  one two three\n       four five\n{command}")
        );
    }
}
