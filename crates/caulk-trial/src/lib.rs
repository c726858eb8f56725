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
mod status;
mod subject;
mod watch;

use std::sync::OnceLock;

use caulk_yaml::parallel;
pub use cluster::TestCluster;
pub use kubectl::TrialError;
pub use lab::{Trials, Turn};
pub use pod::LABEL;
use proposal::Verdict;
pub use render::Render;
pub use secrets::Secrets;
pub use subject::Subject;
pub use watch::Timing;

/// Each workload has one pod at a time.
pub const MOST_AT_ONCE: usize = 10;

impl Trials<'_> {
    /// Tries the workloads side by side, and calls `tick` now and then with the number that are done.
    ///
    /// It leaves pods that are being deleted, and after an interrupt some that aren't: call [`TestCluster::delete_all`] next.
    pub fn run(&self, subjects: &[Subject], mut tick: impl FnMut(usize)) -> Vec<Verdict> {
        let verdicts = vec![OnceLock::new(); subjects.len()];
        let work = |(subject, verdict): (&Subject, &OnceLock<Verdict>)| {
            let conclusion = search::search(subject, &mut lab::RealLab::new(self, subject));
            verdict.get_or_init(|| Verdict::of(conclusion, subject, self.render, self.secrets));
        };
        std::thread::scope(|scope| {
            let workers = scope.spawn(|| parallel::on_threads(MOST_AT_ONCE, subjects.iter().zip(&verdicts), work));
            while !workers.is_finished() && self.cluster.pause().is_ok() {
                tick(verdicts.iter().filter_map(OnceLock::get).count());
            }
        });
        verdicts.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}
