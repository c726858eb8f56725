//! Finds the tightest settings that each workload works with: `caulk try`, and with a [`rehearsal`], `caulk harden`.
//!
//! [`select`] picks the workloads. For each, `search` decides what to run next and knows no cluster, and `lab` runs it.
//! `observe` says whether a pod works. `rule` says a pod's settings as a rule, which the real pipeline turns into the pod.

mod clues;
mod cluster;
mod disks;
mod error;
mod hooks;
mod inspector;
mod lab;
mod member;
mod observe;
mod ownership;
mod pod;
mod policy_file;
pub mod proposal;
pub mod rehearsal;
mod render;
mod rule;
mod scratch;
mod search;
mod secrets;
pub mod select;
mod settings;
mod subject;

pub use cluster::{LABEL, Namespace, TestCluster};
pub use error::TrialError;
pub use lab::{MOST_AT_ONCE, Terms, Trials, Turn};
pub use observe::Timing;
pub use policy_file::{PolicyFile, TriedRule, comment};
pub use render::{Render, lasting_errors};
pub use secrets::Secrets;
pub use subject::Subject;
