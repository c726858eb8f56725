//! What only judges, and changes nothing.

pub mod budgets;
pub mod conflicts;
pub mod control;
pub mod hidden_pods;
pub mod limit_ranges;
mod memory;
pub mod pod_security;
pub mod program;
pub mod psp;
pub mod quotas;
pub mod sandbox;
pub mod storage;
pub mod upgrade;
pub mod validity;
