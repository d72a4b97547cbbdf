//! Shares many small checks among the cores.

/// Fewer items than this are checked before a second thread has started.
const WORTH_A_THREAD: usize = 500;
const MAX_THREADS: usize = 4;

/// Whether every item passes `test`, which is expected to cost about one system call.
pub(crate) fn all<T: Sync>(items: &[T], test: impl Fn(&T) -> bool + Sync) -> bool {
    if items.len() < WORTH_A_THREAD {
        return items.iter().all(test);
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let mut shares = items.chunks(items.len().div_ceil(threads));
    let own = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().all(&test))).collect();
        own.iter().all(&test) && others.into_iter().all(|thread| thread.join().unwrap_or(false))
    })
}
