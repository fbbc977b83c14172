//! Runs independent work on a rayon pool, and keeps the results in order.
//!
//! Each call has a pool of its own, instead of sharing rayon's global one. Checks that wait for a
//! server need more threads than there are cores, and a read that hangs on a dead mount must not
//! hold up the work on other repositories.

use std::sync::{Mutex, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The stack of a thread. It is large because trees are walked recursively, to git's depth limit.
pub const STACK_BYTES: usize = 32 << 20;

/// How many threads to use for work that is limited by the processor.
pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES
        .get_or_init(|| std::thread::available_parallelism().map_or(1, |cores| cores.get().min(16)))
}

/// `None` if one thread is enough, or the system refuses more. The caller then does the work itself.
fn pool(threads: usize) -> Option<ThreadPool> {
    if threads < 2 {
        return None;
    }
    let builder = ThreadPoolBuilder::new().num_threads(threads);
    builder.stack_size(STACK_BYTES).build().ok()
}

/// Does two pieces of work at once.
pub fn join<A: Send, B: Send>(
    one: impl FnOnce() -> A + Send,
    other: impl FnOnce() -> B + Send,
) -> (A, B) {
    match pool(2) {
        Some(pool) => pool.join(one, other),
        None => (one(), other()),
    }
}

/// Applies `work` to every item, on one thread for each of `workers`. A worker is whatever state
/// its thread needs for itself.
///
/// The threads take items from a queue. With a parallel iterator, a thread that waits for a nested
/// call would start another item meanwhile, so more items than workers would be under way.
pub fn map<W: Send, T: Send, R: Send>(
    workers: impl IntoIterator<Item = W>,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(&mut W, T) -> R + Sync,
) -> Vec<R> {
    let workers = Vec::from_iter(workers);
    let pool = pool(workers.len());
    let workers = Mutex::new(workers.into_iter());
    let queue = Mutex::new(items.into_iter().enumerate());
    let drain = || {
        let mut results = Vec::new();
        if let Some(mut worker) = take_next(&workers) {
            while let Some((position, item)) = take_next(&queue) {
                results.push((position, work(&mut worker, item)));
            }
        }
        results
    };
    let mut results = match pool {
        Some(pool) => pool.broadcast(|_| drain()).into_iter().flatten().collect(),
        None => drain(),
    };
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

fn take_next<I: Iterator>(queue: &Mutex<I>) -> Option<I::Item> {
    queue.lock().ok()?.next()
}
