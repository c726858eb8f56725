//! The JSON Schema of a policy, for editors.

use schemars::generate::SchemaSettings;
use serde_json::{Value as Json, json};

use super::written;

pub fn schema() -> Json {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<written::Document>().to_value();
    let definitions = schema["definitions"].as_object_mut().into_iter().flatten();
    for (name, definition) in definitions.filter(|(name, _)| name.starts_with("io.k8s.")) {
        if name.ends_with(".Quantity") || name.ends_with(".IntOrString") {
            *definition = json!({"type": ["string", "number"]});
        } else {
            as_fragment(definition);
        }
    }
    tidy(&mut schema);
    schema
}

/// In a policy, a Kubernetes type is a fragment: nothing is required, null deletes, and an unknown field is a mistake.
fn as_fragment(definition: &mut Json) {
    let Some(definition) = definition.as_object_mut() else { return };
    definition.shift_remove("required");
    // The API's own documentation is Kubernetes' text, and its field names need none here.
    definition.shift_remove("description");
    let Some(Json::Object(fields)) = definition.get_mut("properties") else { return };
    for field in fields.values_mut() {
        if let Some(field) = field.as_object_mut() {
            field.shift_remove("description");
        }
        if let Some(values) = field.get_mut("additionalProperties") {
            *values = nullable(values.take());
        }
        *field = nullable(field.take());
    }
    definition.insert("additionalProperties".into(), false.into());
}

fn nullable(mut schema: Json) -> Json {
    match schema.get_mut("type") {
        Some(name @ Json::String(_)) => {
            *name = json!([name, "null"]);
            schema
        }
        _ => json!({"anyOf": [schema, {"type": "null"}]}),
    }
}

/// Drops the defaults that only say "absent", which editors would offer as completions.
fn tidy(schema: &mut Json) {
    match schema {
        Json::Object(map) => {
            map.retain(|key, value| key != "default" || !value.is_null());
            map.values_mut().for_each(tidy);
        }
        Json::Array(items) => items.iter_mut().for_each(tidy),
        _ => {}
    }
}
