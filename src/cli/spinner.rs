//! Shows what a slow run is busy with, on a terminal only.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use terminal_size::{Width, terminal_size_of};

use crate::engine::{self, Run, ScopeError};
use crate::model::receipt::Receipt;
use crate::secrets::redact;
use crate::support::progress::Progress;
use crate::support::text::plain;

const DELAY: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

pub fn run(run: &Run) -> Result<Receipt, ScopeError> {
    showing(&run.request.progress, || engine::run(run))
}

/// Does `work`, and shows its progress on stderr once it has taken half a second.
pub fn showing<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    let is_dumb = || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    if !std::io::stderr().is_terminal() || is_dumb() {
        return work();
    }
    std::thread::scope(|scope| {
        let (_ends_with_work, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let is_working_after =
                |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if !is_working_after(DELAY) {
                return;
            }
            let mut line = StatusLine::default();
            loop {
                let labels = progress.labels();
                let message = if labels.is_empty() {
                    "working".to_owned()
                } else {
                    plain(&redact(&labels.join(", ")))
                };
                line.show(format!("closeout: {message}…"));
                if !is_working_after(REFRESH) {
                    return line.show(String::new());
                }
            }
        });
        work()
    })
}

/// The terminal's last line. It is overwritten with spaces, which every console understands.
#[derive(Default)]
struct StatusLine(String);

impl StatusLine {
    fn show(&mut self, text: String) {
        // Drawing only on a change leaves a credential prompt of git's readable.
        if text == self.0 {
            return;
        }
        let size = terminal_size_of(std::io::stderr());
        let room = size.map_or(80, |(Width(width), _)| usize::from(width).saturating_sub(1));
        let (_, drawn) = fitting(&self.0, room);
        let (shown, _) = fitting(&text, room);
        let drawing = format!("\r{}\r{shown}", " ".repeat(drawn));
        let _ = std::io::stderr().write_all(drawing.as_bytes());
        self.0 = text;
    }
}

/// The start of `text` that cannot wrap in `room` columns, and the most columns that it takes.
fn fitting(text: &str, room: usize) -> (&str, usize) {
    let mut taken = 0;
    for (at, character) in text.char_indices() {
        let columns = if character.is_ascii() { 1 } else { 2 };
        if taken + columns > room {
            return (&text[..at], taken);
        }
        taken += columns;
    }
    (text, taken)
}
