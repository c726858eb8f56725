//! Spreads work over the cores, once there is enough of it to pay for starting threads.

use std::cell::Cell;
use std::sync::LazyLock;

use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// `None` where a limit on processes or memory allows no more threads. rayon's own pool would panic there.
static THREADS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let builder = ThreadPoolBuilder::new();
    if WORKS_ALONG.get() { builder.use_current_thread() } else { builder }.build().ok()
});

thread_local!(static WORKS_ALONG: Cell<bool> = const { Cell::new(false) });

/// Lets this thread do its share of the work, and not only wait for it. No other thread may then map anything: with
/// one core, it would wait for this one.
pub fn work_along() {
    WORKS_ALONG.set(true);
}

/// Neighbouring items share what they have in common, which takes some number of them to pay.
const SHORTEST_RUN: usize = 32;

/// How much work there is, in a unit that its caller has at hand.
#[derive(Clone, Copy)]
pub enum Load {
    Bytes(usize),
    Objects(usize),
}

impl Load {
    pub fn is_heavy(self) -> bool {
        match self {
            Self::Bytes(bytes) => bytes > 96 * 1024,
            Self::Objects(objects) => objects > 200,
        }
    }
}

/// Maps `items`, keeping their order.
pub fn map<I, T, R>(load: Load, items: I, work: impl Fn(T) -> R + Sync + Send) -> Vec<R>
where
    I: IntoIterator<Item = T> + IntoParallelIterator<Item = T, Iter: IndexedParallelIterator> + Send,
    R: Send,
{
    map_with(load, items, || (), |(), item| work(item))
}

/// Like [`map`], with something from `start` that each run of neighbouring items has to itself.
pub fn map_with<I, T, S, R>(
    load: Load,
    items: I,
    start: impl Fn() -> S + Sync + Send,
    work: impl Fn(&mut S, T) -> R + Sync + Send,
) -> Vec<R>
where
    I: IntoIterator<Item = T> + IntoParallelIterator<Item = T, Iter: IndexedParallelIterator> + Send,
    R: Send,
{
    if load.is_heavy()
        && let Some(threads) = &*THREADS
    {
        /// So many for each thread that none waits long for the last.
        const RUNS: usize = 16;
        return threads.install(|| {
            let items = items.into_par_iter();
            let longest_run = items.len().div_ceil(RUNS * threads.current_num_threads());
            items.with_max_len(longest_run.max(SHORTEST_RUN)).map_init(start, work).collect()
        });
    }
    let mut own = start();
    items.into_iter().map(|item| work(&mut own, item)).collect()
}
