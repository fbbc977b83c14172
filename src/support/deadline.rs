//! Runs work in parallel with a time limit for each item, because some reads never return, such as
//! one from a dead network mount.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::parallel::STACK_BYTES;

/// If no item finishes for this long, the threads are assumed to be stuck, and another one starts.
const STALL: Duration = Duration::from_millis(200);
const MAX_BUSY: usize = 32;

/// Returns the results in order, with `None` for an item that panicked or took longer than
/// `timeout`. A stuck read cannot be interrupted, so its thread is left to end with the process.
pub fn map<T: Send + 'static, R: Send + 'static>(
    items: Vec<T>,
    at_once: usize,
    timeout: Duration,
    work: impl Fn(T) -> R + Send + Sync + 'static,
) -> Vec<Option<R>> {
    let mut open = items.len();
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let queue = Arc::new(Queue {
        waiting: Mutex::new(items.into_iter().enumerate()),
        busy: Mutex::new(BTreeMap::new()),
        work,
    });
    let (sender, receiver) = mpsc::channel();
    let spawn_worker = || {
        let (queue, sender) = (queue.clone(), sender.clone());
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn(move || queue.drain(&sender)).is_ok()
    };
    let spawned = (0..at_once.max(1).min(open))
        .filter(|_| spawn_worker())
        .count();
    if spawned == 0 {
        queue.drain(&sender);
    }
    while open > 0 {
        if let Ok((position, result)) = receiver.recv_timeout(STALL.min(timeout)) {
            results[position] = result;
            open -= 1;
            continue;
        }
        let Ok(mut busy) = queue.busy.lock() else {
            break;
        };
        let before = busy.len();
        busy.retain(|_, started| started.elapsed() < timeout);
        open -= before - busy.len();
        if busy.len() < open.min(MAX_BUSY) && !spawn_worker() && busy.is_empty() {
            break;
        }
    }
    results
}

struct Queue<T, F> {
    waiting: Mutex<std::iter::Enumerate<std::vec::IntoIter<T>>>,
    /// When each running item was started. An item that has timed out is removed.
    busy: Mutex<BTreeMap<usize, Instant>>,
    work: F,
}

impl<T, R, F: Fn(T) -> R> Queue<T, F> {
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
