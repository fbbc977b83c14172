//! Shows the progress of a slow run on stderr, if that is a terminal. Work of a known length gets
//! a bar, and other work gets a line that names it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::engine::{self, Run, ScopeError};
use crate::model::receipt::Receipt;
use crate::secrets::redact;
use crate::support::progress::{ActivityState, Progress};
use crate::support::text::plain;

const DELAY: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);
const BAR_TEMPLATE: &str = "closeout: {msg} [{wide_bar}] {human_pos}/{human_len}";
const LINE_TEMPLATE: &str = "closeout: {wide_msg}";

pub fn run(run: &Run) -> Result<Receipt, ScopeError> {
    showing(&run.request.progress, || engine::run(run))
}

/// Does `work`, and shows its progress once it has taken half a second.
pub fn showing<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    let target = ProgressDrawTarget::stderr();
    if target.is_hidden() {
        return work();
    }
    std::thread::scope(|scope| {
        // The sender is dropped when the work ends, which wakes the drawing thread.
        let (_sender, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let is_working_after =
                |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if !is_working_after(DELAY) {
                return;
            }
            let bar = ProgressBar::with_draw_target(None, target);
            let mut shown = None;
            loop {
                // Git may be asking for credentials on this terminal. Drawing only after a change
                // leaves its prompt readable.
                let state = progress.summary();
                if shown.as_ref() != Some(&state) {
                    draw(&bar, &state);
                    shown = Some(state);
                }
                if !is_working_after(REFRESH) {
                    return bar.finish_and_clear();
                }
            }
        });
        work()
    })
}

fn draw(bar: &ProgressBar, state: &ActivityState) {
    let label = plain(&redact(&state.label));
    let (template, message) = match state.total {
        Some(_) => (BAR_TEMPLATE, label),
        None if label.is_empty() => (LINE_TEMPLATE, "working…".to_owned()),
        None => (LINE_TEMPLATE, label + "…"),
    };
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style.progress_chars("=> "));
    }
    bar.update(|counts| {
        counts.set_len(state.total.unwrap_or(0) as u64);
        counts.set_pos(state.position as u64);
    });
    bar.set_message(message);
    bar.force_draw();
}
