//! What Kubernetes means: kinds, selectors, quantities, references, validation, Pod Security and patches.
//!
//! It knows no policy, and words no finding.

mod autoscaler;
pub mod bookkeeping;
mod cluster;
mod container;
pub mod decode;
pub mod defaults;
pub mod hidden_pods;
pub mod identity;
pub mod image;
pub mod immutable;
pub mod keeping;
mod kinds;
mod labels;
pub mod layouts;
pub mod limit_ranges;
pub mod merge_keys;
pub mod names;
pub mod patch;
pub mod pod_security;
pub mod pod_view;
pub mod psp;
pub mod quantity;
pub mod references;
pub mod resource;
pub mod sandbox;
pub mod schema;
mod scoped;
pub mod secret;
pub mod selector;
pub mod storage;
pub mod toleration;
pub mod usage;
pub mod validity;
mod violation;
mod workload;

pub use autoscaler::Autoscaler;
pub use cluster::{Cluster, Version};
pub use container::{Container, PROBE_HANDLERS, PROBES, Role, program_name};
pub use identity::{Identity, Name};
pub use image::{Digest, Image};
pub use kinds::{Class, Kinds, WorkloadKind, is_controller_label, is_job_label};
pub use labels::{LabelCensus, LabelIndex};
pub use quantity::{Count, Quantity};
pub use resource::Resource;
pub use scoped::Scoped;
pub use selector::{Labels, Selector};
pub use violation::{Extent, KnownViolations, Violation};
pub use workload::{Workload, volume_type};
