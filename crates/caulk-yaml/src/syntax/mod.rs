//! Text to values and back, with nothing lost. Knows nothing of Kubernetes but kubectl's dialect of YAML.
//!
//! A [`Document`] keeps its text, its value, and where each node of the value stands in the text. To write an edited
//! value, [`Document::rewrite`] splices the differences into the text and reads the result back to verify it.

mod build;
mod document;
mod emit;
mod error;
mod event;
mod kubectl;
mod positions;
#[cfg(test)]
mod properties;
mod readers;
mod scalar;
mod scan;
mod skim;
mod splice;
mod split;
#[cfg(test)]
mod tests;
mod verify;

pub use build::Unread;
pub use document::{Cursor, Document, read, read_but};
pub use emit::{inline, to_yaml};
pub use error::Error;
#[cfg(fuzzing)]
pub use readers::readers_agree;
pub use scalar::Dialect;
pub use scan::has_start_marker;
