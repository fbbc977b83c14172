//! Writes to the terminal. A closed pipe is ignored here, so that the verdict still sets the status.

use std::io::Write;

use crate::secrets::redact;
use crate::text::plain;

/// Prints text that is already safe. Styles are dropped unless this is a terminal that wants them.
pub fn to_stdout(text: &str) {
    let _ = anstream::stdout().lock().write_all(text.as_bytes());
}

pub fn to_stderr(text: &str) {
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}

/// Prints lines that may hold users' text.
pub fn print_lines(text: &str) {
    to_stdout(&safe_lines(text));
}

/// Tells the user something beside the result.
pub fn say(message: &str) {
    say_lines(&format!("closeout: {message}"));
}

pub fn say_lines(text: &str) {
    to_stderr(&safe_lines(text));
}

fn safe_lines(text: &str) -> String {
    redact(text)
        .lines()
        .map(|line| plain(line) + "\n")
        .collect()
}

/// Lines up rows under one another.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let lines = rows.iter().map(|row| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{:width$}  ", plain(cell)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    });
    lines.collect()
}
