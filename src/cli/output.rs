//! Writes to the terminal. A closed pipe is ignored here, so that the verdict still sets the status.

use std::io::Write;

use terminal_size::{Width, terminal_size_of};

use crate::receipt::Receipt;
use crate::report::{self, Format};
use crate::secrets::redact;
use crate::text::plain;

pub enum Stream {
    Stdout,
    Stderr,
}

/// Prints text that is already safe. Styles are dropped unless this is a terminal that wants them.
pub fn to_stdout(text: &str) {
    let _ = anstream::stdout().lock().write_all(text.as_bytes());
}

pub fn to_stderr(text: &str) {
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}

/// A report as it should go to `stream`: text is fitted to a terminal, and all else is left alone.
pub fn fitted(report: String, format: Format, stream: Stream) -> String {
    let size = match stream {
        Stream::Stdout => terminal_size_of(std::io::stdout()),
        Stream::Stderr => terminal_size_of(std::io::stderr()),
    };
    match size.filter(|_| format == Format::Text) {
        Some((Width(width), _)) => super::wrap::to_width(&report, width.into()),
        None => report,
    }
}

/// Prints a receipt on stdout.
pub fn print_receipt(receipt: &Receipt, format: Format) {
    to_stdout(&fitted(
        report::render(receipt, format),
        format,
        Stream::Stdout,
    ));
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
