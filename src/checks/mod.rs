//! What only judges, and changes nothing.

pub mod budgets;
pub mod pod_security;
pub mod psp;
pub mod quotas;
pub mod validity;
