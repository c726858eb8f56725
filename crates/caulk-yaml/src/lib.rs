//! Values, and YAML text to values and back with nothing lost. It knows nothing of Kubernetes but kubectl's dialect.
//!
//! [`read`] gives [`Document`]s, each with its [`Value`]. [`Document::rewrite`] writes an edited value into the old text.

pub mod limits;
pub mod parallel;
mod source;
mod syntax;
mod value;
pub mod words;

pub use source::{Location, Source};
pub use syntax::*;
pub use value::*;
