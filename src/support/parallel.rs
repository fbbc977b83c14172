//! Runs independent work on a bounded number of threads, and keeps the results in order.

use std::sync::{Mutex, OnceLock};

/// Trees are walked recursively, to git's own depth limit.
pub const STACK_BYTES: usize = 32 << 20;

/// How many threads help with work that the processor bounds.
pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES
        .get_or_init(|| std::thread::available_parallelism().map_or(1, |cores| cores.get().min(16)))
}

/// Does two pieces of work at once.
pub fn join<A: Send, B>(aside: impl Fn() -> A + Sync, own: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, &aside);
        let own = own();
        match thread.map(|thread| thread.join()) {
            Ok(Ok(aside)) => (aside, own),
            Ok(Err(panic)) => std::panic::resume_unwind(panic),
            Err(_) => (aside(), own),
        }
    })
}

/// Applies `work` to every item, on one thread for each of `workers`. A worker is whatever state
/// its thread needs for itself.
pub fn map<W: Send, T: Send, R: Send>(
    workers: impl IntoIterator<Item = W>,
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(&mut W, T) -> R + Sync,
) -> Vec<R> {
    let queue = Mutex::new(items.into_iter().enumerate());
    let drain = |mut worker: W| {
        let next = || queue.lock().ok()?.next();
        std::iter::from_fn(next)
            .map(|(position, item)| (position, work(&mut worker, item)))
            .collect::<Vec<_>>()
    };
    let mut workers = workers.into_iter();
    let own_worker = workers.next();
    let mut results = std::thread::scope(|scope| {
        // When the system refuses a thread, the others take its share.
        let threads: Vec<_> = workers
            .filter_map(|worker| {
                let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
                builder.spawn_scoped(scope, || drain(worker)).ok()
            })
            .collect();
        let mut results = own_worker.map(drain).unwrap_or_default();
        for thread in threads {
            match thread.join() {
                Ok(share) => results.extend(share),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        results
    });
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}
