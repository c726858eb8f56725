//! The ways in which objects come and go: a stream, a ResourceList, an admission review.

#[cfg(feature = "serve")]
pub mod admission;
mod checksums;
mod existing;
mod foreign;
mod input;
mod output;
mod package;
mod run;
#[cfg(feature = "serve")]
pub mod vetting;

pub use foreign::FAILURE_LINE;
pub use input::Input;
pub use run::Run;
