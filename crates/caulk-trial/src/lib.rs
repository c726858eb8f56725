//! `caulk try`: finds the tightest settings that each workload serves with, by running pods beside the installed ones.
//!
//! [`select`] picks the workloads. For each, `search` decides what to run next and knows no cluster, and `lab` runs it. `rule`
//! says a pod's settings as a rule, which the real pipeline turns into the pod, and [`proposal`] prints the rules that held.

mod clues;
mod cluster;
mod kubectl;
mod lab;
mod look;
mod pod;
pub mod proposal;
mod render;
mod rule;
mod scratch;
mod search;
mod secrets;
pub mod select;
mod settings;
mod specimen;
mod status;
mod trouble;
mod watch;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use cluster::TestCluster;
pub use lab::{Trials, Turn};
pub use pod::LABEL;
use proposal::Verdict;
pub use render::Render;
pub use secrets::Secrets;
pub use specimen::Specimen;
pub use trouble::Trouble;
pub use watch::Timing;

/// Each workload has one pod at a time.
pub const MOST_AT_ONCE: usize = 10;

impl Trials<'_> {
    /// Tries the workloads side by side, and calls `tick` now and then with the number that are done.
    ///
    /// It leaves pods that are being deleted, and after an interrupt some that aren't: call [`TestCluster::delete_all`] next.
    pub fn run(&self, specimens: &[Specimen], mut tick: impl FnMut(usize)) -> Vec<Verdict> {
        let verdicts = vec![OnceLock::new(); specimens.len()];
        let next = AtomicUsize::new(0);
        let work = || {
            loop {
                let at = next.fetch_add(1, Ordering::Relaxed);
                let Some(specimen) = specimens.get(at) else { break };
                let conclusion = search::search(specimen, &mut lab::RealLab::new(self, specimen));
                verdicts[at].get_or_init(|| Verdict::of(conclusion, specimen, self.render, self.secrets));
            }
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..specimens.len().min(MOST_AT_ONCE)).map(|_| scope.spawn(work)).collect();
            while !workers.iter().all(|worker| worker.is_finished()) && self.cluster.pause().is_ok() {
                tick(verdicts.iter().filter_map(OnceLock::get).count());
            }
        });
        verdicts.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}
