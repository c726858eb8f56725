//! Tests against the real Helm, kustomize, helmfile, podman and Kubernetes control plane. Run them with `scripts/e2e`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod admission;
mod adoption;
mod agreement;
mod budgets;
mod cluster;
#[path = "../common/mod.rs"]
mod common;
mod corpus;
mod edits;
mod examples;
mod export;
mod faults;

#[cfg(feature = "registry")]
mod harden;
mod hardened;
mod hosts;
mod images;
mod input;
#[cfg(feature = "registry")]
mod judge;
mod kpt;
mod load;
#[cfg(feature = "registry")]
mod lock;
mod node;
mod organisation;
mod packaging;
mod patches;
mod pod_security;
mod releases;
mod tools;
mod trial;
mod updates;
mod validity;
