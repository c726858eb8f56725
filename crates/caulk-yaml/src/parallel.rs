//! Spreads work over the cores, once there is enough of it to pay for starting threads.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{LazyLock, mpsc};

use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelBridge, ParallelIterator};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// `None` where a limit on processes or memory allows no more threads. rayon's own pool would panic there.
static THREADS: LazyLock<Option<ThreadPool>> = LazyLock::new(start_threads);

thread_local!(static JOINS_THE_POOL: Cell<bool> = const { Cell::new(false) });

/// Lets this thread do its share of the work, and not only wait for it.
///
/// Call it before the first [`map`]. From then on no thread outside the pool may call that: with one core, the pool is
/// this thread alone, which takes no work from others.
pub fn join_the_pool() {
    JOINS_THE_POOL.set(true);
}

fn start_threads() -> Option<ThreadPool> {
    if !JOINS_THE_POOL.get() {
        return ThreadPoolBuilder::new().build().ok();
    }
    let (announce, announcements) = mpsc::channel();
    let builder = ThreadPoolBuilder::new().use_current_thread().start_handler(move |_| _ = announce.send(()));
    let threads = builder.build().ok()?;
    // Linux may queue a new thread behind this one for milliseconds. If this one sleeps, it wakes on an idle core.
    announcements.iter().take(threads.current_num_threads() - 1).for_each(drop);
    Some(threads)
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

/// Like [`map`], for work that mostly waits, and so needs more threads than there are cores. Items start in their order.
pub fn on_threads<T: Send, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T, IntoIter: Send> + Send,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    let Ok(pool) = ThreadPoolBuilder::new().num_threads(threads).build() else {
        return items.into_iter().map(work).collect();
    };
    let numbered = items.into_iter().enumerate().par_bridge().map(|(at, item)| (at, work(item)));
    pool.install(|| BTreeMap::from_iter(numbered.collect::<Vec<_>>())).into_values().collect()
}
