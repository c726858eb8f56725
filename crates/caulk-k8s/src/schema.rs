//! Which fields the API server knows. It drops the others, which charts often have at a wrong depth.

use std::sync::LazyLock;

use caulk_yaml::{Path, Step};
use k8s_openapi::api::apps::v1::StatefulSet;
use serde_json::Value as Json;

/// It has both a pod template and claim templates.
static STATEFUL_SET: LazyLock<Json> = LazyLock::new(|| schemars::schema_for!(StatefulSet).to_value());

pub fn pod_template_has(path: &Path) -> bool {
    stateful_set_has(&Path::of(&["spec", "template"]).join(path))
}

pub fn stateful_set_has(path: &Path) -> bool {
    let mut schema = &*STATEFUL_SET;
    for step in path.steps() {
        schema = resolved(schema);
        schema = match (step, schema.get("properties")) {
            (Step::Index(_), _) => &schema["items"],
            (Step::Key(_), None) => return true,
            (Step::Key(key), Some(fields)) => &fields[key.as_str()],
        };
        if schema.is_null() {
            return false;
        }
    }
    true
}

fn resolved(schema: &Json) -> &Json {
    let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
    reference.and_then(|reference| STATEFUL_SET.pointer(reference.trim_start_matches('#'))).unwrap_or(schema)
}
