//! Why a trial couldn't be made. It is no verdict on the workload.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trouble {
    Interrupted,
    Cluster { problem: String, remedy: &'static str },
}
