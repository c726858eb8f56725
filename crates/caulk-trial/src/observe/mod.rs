//! Looks at one pod, be it a trial pod or one of a release, and says whether it does its work.

pub mod access;
mod baseline;
pub mod look;
pub mod probes;
pub mod status;
mod watch;

pub use baseline::{Baseline, probe_delay};
pub use watch::{MOST_RESTARTS, Symptom, Timing, Watch};
