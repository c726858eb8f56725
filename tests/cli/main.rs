//! Tests of the binary that need nothing but Rust.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod adoption;
mod argo_cd;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod defaults;
mod docs;
mod edits;
mod enforce;
mod evidence;
mod export;
mod extends;
mod floor;
mod floor_property;
mod forms;
mod golden;
#[cfg(all(unix, feature = "registry"))]
mod harden;
mod harm;
mod images;
mod input;
mod layering;
mod limits;
mod links;
#[cfg(feature = "registry")]
mod lock;
mod mistakes;
mod misuse;
mod properties;
mod released;
mod report_file;
mod resource_list;
mod secrets;
#[cfg(feature = "serve")]
mod serve;
#[cfg(feature = "registry")]
mod trial;
mod validity;
mod waivers;
