//! What only judges, and changes nothing.

pub mod budgets;
pub mod conflicts;
mod memory;
pub mod program;
pub mod quotas;
pub mod upgrade;
