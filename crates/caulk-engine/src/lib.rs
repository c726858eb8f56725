//! The policy, its keys, the pipeline that applies them, its findings, and the formats of locks and hosts.
//!
//! It uses neither the network nor a terminal. [`host::Input`] reads manifests, and runs a [`policy::Policy`] on them.

pub mod checks;
pub mod error;
pub mod existing;
pub mod export;
pub mod files;
pub mod host;
pub mod images;
pub mod limits;
pub mod lock;
pub mod pipeline;
pub mod policy;
pub mod release;
pub mod report;
pub mod rules;
pub mod surroundings;
pub mod targeting;
