//! Reads a value into a Rust type, strictly.
//!
//! k8s-openapi passes over unknown fields, which would drop a misspelt one in silence. This deserializer refuses them
//! for every type, and tells where a mistake is and what was probably meant.

mod deserializer;
mod invalid;

use caulk_yaml::Value;
pub use invalid::{Invalid, Mistake, Within};
use serde::de::DeserializeOwned;

pub fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, Invalid> {
    T::deserialize(deserializer::Strict(value))
}

/// Checks that `value` has the shape of a `T`. Nothing is required, and null may stand anywhere.
pub fn check<T: DeserializeOwned>(value: &Value) -> Result<(), Invalid> {
    decode::<Option<T>>(value).map(drop)
}

/// Checks each item of a list with `check`.
pub fn each(items: &[Value], check: impl Fn(&Value) -> Result<(), Invalid>) -> Result<(), Invalid> {
    items.iter().enumerate().try_for_each(|(at, item)| check(item).at_index(at))
}
