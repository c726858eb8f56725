//! Spreads work over the cores, once there is enough of it to pay for starting threads.

use rayon::iter::{IntoParallelIterator, ParallelIterator};

/// How much work there is, in a unit that its caller has at hand.
#[derive(Clone, Copy)]
pub enum Load {
    Bytes(usize),
    Objects(usize),
}

impl Load {
    fn is_heavy(self) -> bool {
        match self {
            Self::Bytes(bytes) => bytes > 96 * 1024,
            Self::Objects(objects) => objects > 200,
        }
    }
}

/// Maps `items`, keeping their order.
pub fn map<I, T, R>(load: Load, items: I, work: impl Fn(T) -> R + Sync + Send) -> Vec<R>
where
    I: IntoIterator<Item = T> + IntoParallelIterator<Item = T>,
    R: Send,
{
    if load.is_heavy() { items.into_par_iter().map(work).collect() } else { items.into_iter().map(work).collect() }
}
