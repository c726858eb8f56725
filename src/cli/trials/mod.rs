//! The commands that use a test cluster. Each shows what it will create, asks, and always cleans up.

mod flags;
#[cfg(feature = "registry")]
pub mod harden;
mod session;
mod summary;
pub mod try_pods;

#[cfg(feature = "registry")]
pub use flags::HardenFlags;
pub use flags::TryFlags;
