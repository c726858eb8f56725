//! Which objects a rule or a patch is for: kustomize's selector, and the pod template's labels.

mod index;
mod matchable;
mod pattern;

use caulk_k8s::{Labels, Resource, Selector, Workload, resource};
use caulk_yaml::{Value, map, words};
use index::Attribute;
pub use index::{Handle, TargetIndex};
pub use matchable::{Matchable, Pods};
pub use pattern::Pattern;
use schemars::JsonSchema;
use serde::Deserialize;

/// Which objects are meant. Every field that is given must match.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Target {
    /// A regular expression for the whole API group. The core group is empty.
    group: Option<Pattern>,
    /// A regular expression for the whole API version, without the group.
    version: Option<Pattern>,
    /// A regular expression for the whole kind.
    kind: Option<Pattern>,
    /// A regular expression for the whole name.
    name: Option<Pattern>,
    /// A regular expression for the whole namespace.
    namespace: Option<Pattern>,
    /// A selector for the object's labels, as `kubectl -l` takes it.
    label_selector: Option<SelectorText>,
    /// A selector for the object's annotations, in the same syntax.
    annotation_selector: Option<SelectorText>,
    /// A selector for the labels of the pod template, in the same syntax.
    pod_label_selector: Option<SelectorText>,
    /// A regular expression for the whole path of the chart's template or the package's file, where the host tells it.
    source: Option<Pattern>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
struct SelectorText {
    text: String,
    selector: Selector,
}

impl TryFrom<String> for SelectorText {
    type Error = caulk_k8s::decode::Invalid;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self { selector: text.parse()?, text })
    }
}

fn fits<'a, T: IntoIterator<Item = &'a str>>(pattern: &Option<Pattern>, texts: impl FnOnce() -> T) -> bool {
    let pattern = pattern.as_ref().filter(|pattern| !pattern.text().is_empty());
    pattern.is_none_or(|pattern| texts().into_iter().any(|text| pattern.matches(text)))
}

fn selects(selector: &Option<SelectorText>, labels: &Value) -> bool {
    selector.as_ref().is_none_or(|parsed| parsed.selector.matches(Labels::of(labels)))
}

impl Target {
    pub fn matches(&self, candidate: Matchable<'_>) -> bool {
        let (identity, object) = (candidate.identity, candidate.identity.object());
        let (group, version) = resource::group_version(object);
        let metadata = &object["metadata"];
        fits(&self.kind, || [resource::kind(object)])
            && fits(&self.name, || identity.names())
            && fits(&self.group, || [group])
            && fits(&self.version, || [version])
            && fits(&self.namespace, || identity.namespaces())
            && fits(&self.source, || candidate.source)
            && selects(&self.label_selector, &metadata["labels"])
            && selects(&self.annotation_selector, &metadata["annotations"])
            && (self.pod_label_selector.is_none() || self.selects_a_pod(candidate))
    }

    fn selects_a_pod(&self, candidate: Matchable<'_>) -> bool {
        candidate.templates().iter().any(|template| selects(&self.pod_label_selector, &template["metadata"]["labels"]))
    }

    /// Whether it has no condition, and so matches every object.
    pub fn is_empty(&self) -> bool {
        self.conditions().all(|(_, text)| text.trim().is_empty())
    }

    /// Each key that is given, with its text.
    fn conditions(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let patterns = [
            ("group", &self.group),
            ("version", &self.version),
            ("kind", &self.kind),
            ("name", &self.name),
            ("namespace", &self.namespace),
            ("source", &self.source),
        ];
        let selectors = [
            ("labelSelector", &self.label_selector),
            ("annotationSelector", &self.annotation_selector),
            ("podLabelSelector", &self.pod_label_selector),
        ];
        let patterns = patterns.into_iter().filter_map(|(key, pattern)| Some((key, pattern.as_ref()?.text())));
        patterns.chain(selectors.into_iter().filter_map(|(key, selector)| Some((key, &*selector.as_ref()?.text))))
    }

    /// The conditions that kustomize can test wherever the release is installed. They hold for all that this matches.
    pub fn for_kustomize(&self) -> Value {
        let known = self.conditions().filter(|(key, text)| {
            !["namespace", "source", "podLabelSelector"].contains(key) && !text.trim().is_empty()
        });
        Value::of_set_entries(known.map(|(key, text)| (key.into(), text.into())))
    }

    pub fn may_be_for(&self, kind: &str) -> bool {
        fits(&self.kind, || [kind])
    }

    /// Each key that it selects by, with whether that is of the pods, and the map that it is in.
    pub fn selected_keys(&self) -> impl Iterator<Item = (bool, &'static str, caulk_yaml::Text)> {
        let selectors = [
            (false, "labels", &self.label_selector),
            (false, "annotations", &self.annotation_selector),
            (true, "labels", &self.pod_label_selector),
        ];
        selectors.into_iter().flat_map(|(is_the_pods, map, own)| {
            own.iter().flat_map(|own| &own.selector.0).map(move |it| (is_the_pods, map, it.key.clone()))
        })
    }

    /// What a [`TargetIndex`] may file it under.
    pub fn handles(&self) -> Vec<Handle> {
        let mut handles = Vec::new();
        for (field, pattern) in
            [(Attribute::Name, &self.name), (Attribute::Namespace, &self.namespace), (Attribute::Source, &self.source)]
        {
            let Some(pattern) = pattern.as_ref().filter(|pattern| !pattern.text().is_empty()) else { continue };
            if pattern.is_literal() {
                handles.push(Handle::Is(field, pattern.text().into()));
                continue;
            }
            let (start, end) = pattern.ends();
            handles.extend((!start.is_empty()).then(|| Handle::StartsWith(field, start.into())));
            handles.extend((!end.is_empty()).then(|| Handle::EndsWith(field, end.into())));
        }
        for parsed in [&self.label_selector, &self.annotation_selector, &self.pod_label_selector].into_iter().flatten()
        {
            for requirement in &parsed.selector.0 {
                if let Some([value]) = requirement.wanted_values() {
                    handles.push(Handle::Label(requirement.key.clone(), value.clone()));
                }
            }
        }
        handles
    }

    /// For the one object that a patch names.
    pub fn of_resource(resource: &Resource) -> Self {
        let exactly = |text: &str| Pattern::try_from(regex_lite::escape(text)).ok();
        let namespace = resource.namespace.as_deref().and_then(exactly);
        Self { kind: exactly(&resource.kind), name: exactly(&resource.name), namespace, ..Self::default() }
    }

    /// Gives an object with a `spec.template` the names and labels that the target asks for, where it can tell any.
    pub fn shape(&self, object: &mut Value) {
        use caulk_yaml::Path;
        for (keys, pattern) in [
            (&["kind"][..], &self.kind),
            (&["metadata", "name"], &self.name),
            (&["metadata", "namespace"], &self.namespace),
        ] {
            let path = Path::of(keys);
            let unmet = pattern.as_ref().filter(|pattern| !pattern.matches(object.at(&path).str()));
            if let Some(example) = unmet.and_then(Pattern::example) {
                object.put(&path, example.into());
            }
        }
        let selectors = [
            (&["metadata", "labels"][..], &self.label_selector),
            (&["metadata", "annotations"], &self.annotation_selector),
            (&["spec", "template", "metadata", "labels"], &self.pod_label_selector),
        ];
        for (keys, parsed) in selectors {
            for requirement in parsed.iter().flat_map(|parsed| &parsed.selector.0) {
                if !requirement.matches(Labels::of(object.at(&Path::of(keys)))) {
                    let value = requirement.wanted_values().and_then(<[_]>::first).cloned().unwrap_or_default();
                    object.put(&Path::of(keys).key(&requirement.key), value.into());
                }
            }
        }
    }

    pub fn is_for_crds(&self) -> bool {
        let names = |pattern: &Option<Pattern>, word| pattern.as_ref().is_some_and(|it| it.text().contains(word));
        names(&self.kind, resource::CRD) || names(&self.group, "apiextensions")
    }

    pub fn selects_by_source(&self) -> bool {
        self.source.is_some()
    }

    /// Whether a change to labels or annotations can change what it matches.
    pub fn selects_by_labels(&self) -> bool {
        self.label_selector.is_some() || self.annotation_selector.is_some() || self.pod_label_selector.is_some()
    }

    /// The objects that come closest to matching.
    pub fn near_matches<'a>(&self, objects: impl Iterator<Item = &'a Value>) -> Vec<Resource> {
        let text = |pattern: &Option<Pattern>| pattern.as_ref().map(|pattern| pattern.text().replace(".*", ""));
        near_matches(text(&self.kind).as_deref(), text(&self.name).as_deref(), objects)
    }
}

/// The `target` of a rule for the workloads of this kind and name.
pub fn naming(workload: &Workload<'_>) -> Value {
    map! {"kind" => literal(&workload.kind.kind), "name" => literal(&workload.resource().name)}
}

/// The expression that matches only `text`.
pub fn literal(text: &str) -> String {
    regex_lite::escape(text).replace("\\-", "-")
}

/// The three objects whose kind and name are most like those given.
pub fn near_matches<'a>(
    kind: Option<&str>,
    name: Option<&str>,
    objects: impl Iterator<Item = &'a Value>,
) -> Vec<Resource> {
    let likeness = |wanted: Option<&str>, actual: &str| match wanted {
        Some(wanted) if actual.contains(wanted) => 1.0,
        Some(wanted) => words::similarity(wanted, actual),
        None => 0.0,
    };
    let score = |resource: &Resource| likeness(kind, &resource.kind) + 2.0 * likeness(name, &resource.name);
    let mut scored: Vec<_> = objects.map(Resource::of).map(|resource| (score(&resource), resource)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, resource)| resource).collect()
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{{{}}}", words::list(self.conditions().map(|(key, text)| format!("{key}: {text}")), usize::MAX))
    }
}
