//! Slows down for a server that limits how often it is asked.
//!
//! Requests that all back off by themselves come again in step, and all but one fail again. So they take turns.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Queues(Mutex<BTreeMap<String, Arc<Queue>>>);

#[derive(Default)]
pub struct Queue(Mutex<Turn>);

#[derive(Default)]
pub struct Turn {
    /// Whether the last request that had its turn waited in vain, as it does for a limit by the hour.
    pub was_in_vain: bool,
}

impl Queues {
    pub fn of(&self, server: &str) -> Arc<Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(server.into()).or_default().clone()
    }
}

impl Queue {
    /// No other request goes to the server until the result is dropped.
    pub fn await_turn(&self) -> MutexGuard<'_, Turn> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
