//! JSON as the programs of this trade read it. They are written in Go, which takes a field's name in any case.

use caulk_yaml::{Text, Value};
use serde::de::DeserializeOwned;

/// The fields whose keys are paths, ports or registries, and so keep their case.
const TABLES: [&str; 4] = ["auths", "credhelpers", "exposedports", "volumes"];

/// The fields of `T` are in lower case. The error is a clause, and unlike serde's own it quotes no value.
pub fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let document = serde_json::from_slice(bytes).map_err(|error| format!("is malformed on line {}", error.line()))?;
    serde_json::from_value(folded(&document, false))
        .map_err(|_| "is malformed: a field is missing, or has the wrong type".into())
}

/// Of two names that differ only in case, the later wins.
fn folded(value: &Value, is_a_table: bool) -> serde_json::Value {
    let field = |(key, inner): &(Text, Value)| {
        let key = if is_a_table { key.to_string() } else { key.to_lowercase() };
        let inner = folded(inner, !is_a_table && TABLES.contains(&key.as_str()));
        (key, inner)
    };
    match value {
        Value::Map(map) => map.entries().iter().filter(|(_, inner)| is_a_table || inner.is_set()).map(field).collect(),
        Value::List(items) => items.iter().map(|item| folded(item, false)).collect(),
        scalar => scalar.clone().into(),
    }
}
