//! A ConfigMap as a policy, which is what `kpt fn eval -- key=value` sends and what a pod can mount.

use caulk_k8s::Selector;
use caulk_k8s::decode::{Invalid, Within, decode};
use caulk_yaml::{Path, Step, Value, map};

use super::Policy;
use super::file::{NamedBy, PolicyDocument, PolicyFile};
use super::images::NamedLock;
use super::written::Spec;
use crate::error::Error;
use crate::lock::Lock;

/// Each key, and the last step of the place in a Policy that it stands for.
const KEYS: [(&str, &str); 13] = [
    ("podSecurity", "level"),
    ("runAsUser", "runAsUser"),
    ("assumeNonRoot", "assumeNonRoot"),
    ("probes", "readiness"),
    ("guess", "guess"),
    ("minAvailable", "minAvailable"),
    ("maxUnavailable", "maxUnavailable"),
    ("kubeVersion", "kubeVersion"),
    ("namespace", "namespace"),
    ("limitCPU", "limits.cpu"),
    ("limitMemory", "limits.memory"),
    ("labelSelector", "selector"),
    ("policy", "policy"),
];

/// `kubectl create configmap --from-file` names the key after the file.
fn holds_a_policy(key: &str) -> bool {
    key == "policy" || key.ends_with(".yaml") || key.ends_with(".yml")
}

impl Policy {
    pub(super) fn add_config_map(&mut self, document: PolicyDocument<'_>) -> Result<(), Error> {
        let earlier_files = self.current_file;
        let refuse = |invalid: Invalid| document.error(invalid.at("data"));
        let data = document.root.get("data");
        if data.value.is_set() && !data.value.is_map() || document.root.value["spec"].is_set() {
            return Err(refuse(Invalid::new(
                "a ConfigMap has its settings as keys of `data`",
                "for a `spec`, use `kind: Policy`",
            )));
        }
        let names = KEYS.map(|(key, _)| key);
        // Hosts don't quote these values, so each is taken as it is spelt.
        let (mut settings, mut lock) = (map! {}, None);
        for (key, value) in data.value.entries() {
            let text = match value {
                Value::String(text) => text.as_str(),
                Value::Null => "",
                Value::List(_) | Value::Map(_) => {
                    return Err(refuse(Invalid::new("expected a string", "for a policy, write `policy: |`").at(key)));
                }
                _ => data.get(key).spelling(),
            };
            let file = || PolicyFile::of_key(document.root, key, text, document.folder);
            if holds_a_policy(key) {
                self.add_file(&file(), NamedBy::Caller, Some(document.root))?;
            } else if key.ends_with(".lock") {
                lock = Some(Lock::read(&file().source)?);
            } else if names.contains(&key.as_str()) {
                settings = settings.with(key, text.trim());
            } else {
                return Err(refuse(Invalid::unknown_key(key, &names)));
            }
        }
        // It stands for the file that a policy beside it names, which a function can't see.
        if let Some(lock) = lock.map(NamedLock::Inline) {
            let own_floors = self.floors.iter_mut().filter(|floor| floor.file() > earlier_files);
            own_floors.for_each(|floor| floor.named_lock = Some(lock.clone()));
            self.named_lock = Some(lock);
        }
        self.is_given |= settings.entries().iter().any(|(key, _)| key != "kubeVersion" && key != "namespace");
        let spec = spec(&settings).map_err(refuse)?;
        if settings.has_children() {
            self.start_document(document, &spec);
        }
        decode::<Spec>(&spec)
            .and_then(|spec| self.add_spec(spec, document))
            .map_err(|invalid| refuse(at_its_key(invalid)))
    }
}

/// The spec of the Policy that the settings stand for.
fn spec(settings: &Value) -> Result<Value, Invalid> {
    let number = |key: &str| settings[key].as_int().map_or(settings[key].clone(), Value::from);
    let flag = |key: &str| settings[key].str().parse::<bool>().map_or(settings[key].clone(), Value::from);
    let some = |value: Value| Some(value).filter(Value::has_children);
    let rule = map! {
        "podSecurity" => some(map! {
            "level" => &settings["podSecurity"],
            "runAsUser" => number("runAsUser"),
            "assumeNonRoot" => flag("assumeNonRoot"),
        }),
        "probes" => some(map! {"readiness" => &settings["probes"], "guess" => flag("guess")}),
        "podDisruptionBudget" => some(map! {
            "minAvailable" => number("minAvailable"),
            "maxUnavailable" => number("maxUnavailable"),
        }),
    };
    let caps = some(map! {"limits.cpu" => &settings["limitCPU"], "limits.memory" => &settings["limitMemory"]});
    let quota = match (caps, settings["labelSelector"].as_text()) {
        (None, None) => None,
        (Some(caps), Some(selector)) => {
            Some(map! {"selector" => label_selector(selector).at("labelSelector")?, "perPod" => caps})
        }
        (Some(_), None) => {
            return Err(Invalid::new(
                "a limit needs a `labelSelector`",
                "name the pods that it is for, or leave it empty for all",
            ));
        }
        (None, Some(_)) => {
            return Err(
                Invalid::new("there is no limit to go with it", "add `limitCPU` or `limitMemory`").at("labelSelector")
            );
        }
    };
    Ok(map! {
        "kubeVersion" => &settings["kubeVersion"],
        "namespace" => &settings["namespace"],
        "rules" => Value::list(some(rule)),
        "quotas" => Value::list(quota),
    })
}

fn label_selector(text: &str) -> Result<Value, Invalid> {
    let selector: Selector = text.parse()?;
    selector
        .to_exact_value()
        .ok_or_else(|| Invalid::new("a quota can't select with `<` or `>`", "list the values with `in`"))
}

/// Points a mistake in that Policy back at the key that it came from.
fn at_its_key(invalid: Invalid) -> Invalid {
    let key = KEYS.iter().find(|(_, step)| invalid.path.steps().last() == Some(&Step::Key((*step).into())));
    Invalid { path: key.map_or_else(Path::default, |(key, _)| Path::of(&[key])), ..invalid }
}
