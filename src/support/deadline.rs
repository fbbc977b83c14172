//! Runs work side by side where any piece may never return, as a read on a dead mount does not.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::parallel::STACK_BYTES;

/// With no news for this long, the workers are taken to be waiting, and another one starts.
const STALL: Duration = Duration::from_millis(200);
const MAX_BUSY: usize = 32;

/// The results in order, with `None` for a piece that panicked or took longer than `patience`.
/// Such a read cannot be interrupted, so its thread is left to end with the process.
pub fn map<T: Send + 'static, R: Send + 'static>(
    items: Vec<T>,
    at_once: usize,
    patience: Duration,
    work: impl Fn(T) -> R + Send + Sync + 'static,
) -> Vec<Option<R>> {
    let mut open = items.len();
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let board = Arc::new(Board {
        waiting: Mutex::new(items.into_iter().enumerate()),
        busy: Mutex::new(BTreeMap::new()),
        work,
    });
    let (sender, receiver) = mpsc::channel();
    let hire = || {
        let (board, sender) = (board.clone(), sender.clone());
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn(move || board.drain(&sender)).is_ok()
    };
    let hired = (0..at_once.max(1).min(open)).filter(|_| hire()).count();
    if hired == 0 {
        board.drain(&sender);
    }
    while open > 0 {
        if let Ok((position, result)) = receiver.recv_timeout(STALL.min(patience)) {
            results[position] = result;
            open -= 1;
            continue;
        }
        let Ok(mut busy) = board.busy.lock() else {
            break;
        };
        let before = busy.len();
        busy.retain(|_, started| started.elapsed() < patience);
        open -= before - busy.len();
        if busy.len() < open.min(MAX_BUSY) && !hire() && busy.is_empty() {
            break;
        }
    }
    results
}

struct Board<T, F> {
    waiting: Mutex<std::iter::Enumerate<std::vec::IntoIter<T>>>,
    /// When each piece was begun. One that is given up on is taken out.
    busy: Mutex<BTreeMap<usize, Instant>>,
    work: F,
}

impl<T, R, F: Fn(T) -> R> Board<T, F> {
    fn drain(&self, sender: &mpsc::Sender<(usize, Option<R>)>) -> Option<()> {
        loop {
            let (position, item) = self.waiting.lock().ok()?.next()?;
            self.busy.lock().ok()?.insert(position, Instant::now());
            let result = catch_unwind(AssertUnwindSafe(|| (self.work)(item))).ok();
            self.busy.lock().ok()?.remove(&position)?;
            sender.send((position, result)).ok()?;
        }
    }
}
