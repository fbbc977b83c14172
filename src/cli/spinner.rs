//! Shows what a slow run is busy with, on a terminal only.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::engine::{self, Run, ScopeError};
use crate::model::receipt::Receipt;
use crate::support::progress::Progress;
use crate::support::text::plain;

const DELAY: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

pub fn run(run: &Run) -> Result<Receipt, ScopeError> {
    showing(&run.request.progress, || engine::run(run))
}

/// Does `work`, and shows its progress on stderr once it has taken half a second.
pub fn showing<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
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
            let style = ProgressStyle::with_template("closeout: {wide_msg}");
            let line = ProgressBar::new_spinner()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            loop {
                let labels = progress.labels();
                let message = if labels.is_empty() {
                    "working".to_owned()
                } else {
                    plain(&labels.join(", "))
                };
                // Drawing only on a change leaves a credential prompt of git's readable.
                if line.message() != format!("{message}…") {
                    line.set_message(format!("{message}…"));
                }
                if !is_working_after(REFRESH) {
                    return line.finish_and_clear();
                }
            }
        });
        work()
    })
}
