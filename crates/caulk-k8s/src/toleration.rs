//! Tolerations, which have no key to merge by.

use caulk_yaml::Value;
use foldhash::HashMap;

use crate::Version;

fn is_exists(toleration: &Value) -> bool {
    toleration["operator"].str() == "Exists"
}

/// The first that may take a toleration that [`compares`], behind a feature gate.
pub const COMPARING: Version = Version(35);

/// Whether its operator is `Gt` or `Lt`.
pub fn compares(toleration: &Value) -> bool {
    matches!(toleration["operator"].str(), "Gt" | "Lt")
}

/// Whether it tolerates taints whatever their key.
pub fn is_catch_all(toleration: &Value) -> bool {
    is_exists(toleration) && toleration["key"].str().is_empty()
}

/// Whether a pod with `held` tolerates every taint that `wanted` does, for at least as long.
pub fn covers(held: &Value, wanted: &Value) -> bool {
    let same = |field: &str| held[field].str() == wanted[field].str();
    let seconds = |toleration: &Value| toleration["tolerationSeconds"].as_int().unwrap_or(i64::MAX);
    (is_catch_all(held)
        || same("key")
            && (is_exists(held)
                || !is_exists(wanted) && same("value") && (!compares(held) && !compares(wanted) || same("operator"))))
        && (held["effect"].str().is_empty() || same("effect"))
        && seconds(held) >= seconds(wanted)
}

/// `held`, followed by those of `wanted` that it doesn't cover.
pub fn append(held: &[Value], wanted: &[Value]) -> Value {
    // Only one with the same key and value, or with less of them, can cover another.
    let mut known: HashMap<(&str, &str), Vec<&Value>> = HashMap::default();
    let mut all = Vec::new();
    for (at, toleration) in held.iter().chain(wanted).enumerate() {
        let (key, value) = (toleration["key"].str(), toleration["value"].str());
        let mut near = [(key, value), (key, ""), ("", "")].into_iter().filter_map(|name| known.get(&name)).flatten();
        if at < held.len() || !near.any(|held| covers(held, toleration)) {
            known.entry((key, if is_exists(toleration) { "" } else { value })).or_default().push(toleration);
            all.push(toleration.clone());
        }
    }
    Value::list(all)
}

/// The field for which the API server would refuse the toleration, and why.
pub fn fault(toleration: &Value) -> Option<(&'static str, &'static str)> {
    let field = |name: &str| toleration[name].str();
    if !matches!(field("operator"), "" | "Equal" | "Exists" | "Gt" | "Lt") {
        Some(("operator", "a toleration's operator is `Equal`, `Exists`, `Gt` or `Lt`"))
    } else if !matches!(field("effect"), "" | "NoSchedule" | "PreferNoSchedule" | "NoExecute") {
        Some(("effect", "a toleration's effect is `NoSchedule`, `PreferNoSchedule` or `NoExecute`"))
    } else if field("key").is_empty() && !is_exists(toleration) {
        Some(("key", "a toleration without a key needs `operator: Exists`"))
    } else if !field("key").is_empty() && !super::names::is_qualified_name(field("key")) {
        Some(("key", "a toleration's key is spelt like a label's, without `=` or `:`"))
    } else if is_exists(toleration) && !field("value").is_empty() {
        Some(("value", "a toleration with `operator: Exists` takes no value"))
    } else if compares(toleration) && !field("value").parse::<i64>().is_ok_and(|it| it.to_string() == field("value")) {
        Some(("value", "`Gt` and `Lt` take a whole number, in quotes"))
    } else if !compares(toleration) && !super::names::is_label_value(field("value")) {
        Some(("value", "a toleration's value is spelt like a label's"))
    } else if toleration["tolerationSeconds"].is_set() && field("effect") != "NoExecute" {
        Some(("tolerationSeconds", "`tolerationSeconds` needs `effect: NoExecute`"))
    } else {
        None
    }
}
