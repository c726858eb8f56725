//! Holds later files to the locked rules of earlier ones.
//!
//! `easing` judges what a later rule says of a locked key. Patches and overrides say nothing of it, so `undoing` judges
//! them by what they do.

mod easing;
mod locked;
mod undoing;

pub use easing::report_eased;
pub use locked::has_later_files;
pub use undoing::report_undone;
