//! Checks one written policy, and lays it over those before it.

use std::sync::Arc;

use caulk_k8s::decode::{Invalid, Within, decode};
use caulk_k8s::{Class, Identity, Version, WorkloadKind, layouts, names, resource};
use caulk_yaml::{Location, Path, Text, Value, words};
use indexmap::IndexMap;
use k8s_openapi::jiff::civil::Date;

use super::file::PolicyDocument;
use super::floor::breach;
use super::written::Spec;
use super::{ExtraObject, Policy, written};
use crate::checks::quotas::Quota;
use crate::error::Error;
use crate::report::EntryNumber;
use crate::rules::{Keys, Rule, Scope, Waiver};

impl Policy {
    pub(super) fn add_document(&mut self, document: PolicyDocument<'_>) -> Result<(), Error> {
        let written: written::Document =
            decode(document.root.value).map_err(|invalid| document.error(misplaced(invalid)))?;
        let mut spec = written.spec.unwrap_or_default();
        // YAML reads 1.30 as the number 1.3, but the text still tells what was meant.
        if let Value::Number(_) = spec.kube_version {
            spec.kube_version = document.root.get("spec").get("kubeVersion").spelling().into();
        }
        self.is_given = true;
        self.add_extended(spec.extends.as_deref().unwrap_or_default(), document)?;
        self.start_document(document, &document.root.value["spec"]);
        self.add_patches(&spec, document)?;
        self.add_images(&spec, document)?;
        self.add_spec(spec, document).at("spec").map_err(|invalid| document.error(invalid))
    }

    /// The documents of one file share its number.
    pub(super) fn start_document(&mut self, document: PolicyDocument<'_>, spec: &Value) {
        let source = document.root.location().source;
        if !self.current_source.as_ref().is_some_and(|current| Arc::ptr_eq(current, &source)) {
            self.current_file.0 += 1;
        }
        self.current_source = Some(source);
        self.lookup.take();
        for (key, _) in spec.entries() {
            self.places.insert(key.clone(), document.locate(&Path::of(&["spec", key])));
        }
        self.digest_spec(spec);
    }

    /// A later extra object takes the place of an earlier one with the same identity, unless that is a floor's.
    fn drop_replaced_extra_objects(&mut self) {
        let floor = self.floors.iter().rfind(|floor| floor.file() < self.current_file);
        let mut kept: IndexMap<_, (usize, ExtraObject)> = IndexMap::new();
        for (at, extra) in std::mem::take(&mut self.extra_objects).into_iter().enumerate() {
            let identity = Identity::of(&extra.value, &self.cluster);
            let key =
                (Text::from(resource::group(&extra.value)), identity.namespace().map(Text::from), identity.name());
            match kept
                .get(&key)
                .map(|(_, earlier)| earlier)
                .zip(floor)
                .filter(|(earlier, floor)| earlier.file <= floor.file())
            {
                Some((earlier, _)) if earlier.value == extra.value => {}
                Some((_, floor)) => {
                    let deed = format!("replaces {}, which comes with", key.2);
                    self.findings.push(breach(&deed, Some(extra.location), &floor.scope, ""));
                }
                None => _ = kept.insert(key, (at, extra)),
            }
        }
        kept.sort_by_cached_key(|_, (at, _)| *at);
        self.extra_objects = kept.into_values().map(|(_, extra)| extra).collect();
    }

    /// kubectl and Helm install the items of a List, so each is an extra object of its own.
    fn add_extra_object(&mut self, object: &Value, location: &Location) -> Result<(), Invalid> {
        if resource::kind(object).ends_with("List") && object["items"].is_list() {
            let mut items = object["items"].items().iter().enumerate();
            return items.try_for_each(|(at, item)| self.add_extra_object(item, location).at_index(at).at("items"));
        }
        check_extra_object(object)?;
        self.extra_objects.push(ExtraObject {
            value: object.clone(),
            location: location.clone(),
            file: self.current_file,
        });
        Ok(())
    }

    pub(super) fn add_spec(&mut self, spec: Spec, document: PolicyDocument<'_>) -> Result<(), Invalid> {
        if spec.kube_version.is_set() {
            let version = spec.kube_version.str().parse::<Version>().at("kubeVersion")?;

            self.cluster.stated_version = Some(version);
        }
        self.marks = spec.mark.unwrap_or(self.marks);
        self.add_waivers(&spec, document).at("waivers")?;
        if let Some(namespace) = spec.namespace {
            self.cluster.namespace = Some(names::namespace(&namespace).at("namespace")?);
        }
        self.add_rules(spec.rules.as_deref().unwrap_or_default(), spec.optional, document).at("rules")?;
        for (at, object) in spec.extra_objects.into_iter().flatten().enumerate() {
            let location = document.locate(&Path::of(&["spec", "extraObjects"]).index(at));
            self.add_extra_object(&object, &location).at_index(at).at("extraObjects")?;
        }
        self.drop_replaced_extra_objects();
        for (at, kind) in spec.workload_kinds.into_iter().flatten().enumerate() {
            self.kinds.add(workload_kind(kind).at_index(at).at("workloadKinds")?);
        }
        for (at, written) in spec.quotas.into_iter().flatten().enumerate() {
            let quota = Quota::try_from(written).at_index(at).at("quotas")?;
            self.quotas.retain(|earlier| earlier.name.is_none() || earlier.name != quota.name);
            self.quotas.push(quota);
        }
        let limits_waivers = spec.waivable.is_some();
        if !self.note_floor(spec.waivable) && limits_waivers {
            let help = "move it to the file whose rule has `locked: true`";
            return Err(Invalid::new("without a locked rule, a later file needs no waiver", help).at("waivable"));
        }
        Ok(())
    }

    fn add_rules(&mut self, rules: &[Value], are_optional: bool, document: PolicyDocument<'_>) -> Result<(), Invalid> {
        // The rule that the settings of a ConfigMap stand for is written nowhere.
        let cursors = document.root.get("spec").get("rules").items().chain(std::iter::repeat(document.root));
        for (at, (written, cursor)) in rules.iter().zip(cursors).enumerate() {
            let mut rule = read_rule(written).at_index(at)?;
            let scope = &mut rule.scope;
            let place = if scope.target.is_some() { "target" } else { "containers" };
            scope.optional |= are_optional;
            scope.label = match &scope.name {
                Some(name) => format!("rule \"{name}\"").into(),
                None => document.label("rules", at),
            };
            let locate = |key: &str| cursor.nearest(&Path::of(&[key])).location();
            scope.location = Some(locate(place));
            scope.written = written.clone();
            scope.places = written.entries().iter().map(|(key, _)| (key.clone(), locate(key))).collect();
            (scope.file, scope.number) = (self.current_file, EntryNumber(self.rules.len()));
            self.rules.push(rule);
        }
        Ok(())
    }
}

/// A key that exists, but at another level, is a slip of indentation rather than of spelling.
fn misplaced(invalid: Invalid) -> Invalid {
    use caulk_yaml::Step::Key;
    let is_of_rule =
        |key: &str| Keys::NAMES.contains(&key) || ["target", "exclude", "locked", "enforce"].contains(&key);
    let help = match invalid.path.steps() {
        [Key(key)] | [_, Key(key)] if is_of_rule(key) => "put it in an item of `spec.rules`",
        [Key(key)] if decode::<Spec>(&Value::Null.with(key, Value::Null)).is_ok() => "indent it under `spec:`",
        _ => return invalid,
    };
    Invalid { help: help.into(), ..invalid }
}

fn read_rule(rule: &Value) -> Result<Rule, Invalid> {
    if !rule.is_map() {
        return Err(Invalid::new(
            format!("expected a mapping, found {}", rule.type_name()),
            "write one like `- podSecurity: true`",
        ));
    }
    let known = [Scope::NAMES, Keys::NAMES].concat();
    // A key without a value comes first: the unknown keys after it are then its own, indented too little.
    if let Some((key, _)) = rule.entries().iter().find(|(key, value)| value.is_null() && known.contains(&key.as_str()))
    {
        return Err(Invalid::new("a value is missing", "give it one, or indent the lines below it further").at(key));
    }
    if let Some((key, _)) = rule.entries().iter().find(|(key, _)| !known.contains(&key.as_str())) {
        return Err(Invalid::unknown_key(key, &known));
    }
    let part = |names: &[&str]| {
        Value::of_set_entries(rule.entries().iter().filter(|(key, _)| names.contains(&key.as_str())).cloned())
    };
    let mut read = Rule { scope: decode(&part(Scope::NAMES))?, keys: decode(&part(Keys::NAMES))? };
    read.keys.check()?;
    check_scope(&read, rule)?;
    if !part(Keys::NAMES).has_children() && read.scope.skip.is_none() && read.scope.target.is_some() {
        return Err(Invalid::new(
            "this rule has a target but says nothing",
            "if the next item is meant for it, remove that item's dash",
        ));
    }
    read.keys.take_trial_as_evidence();
    if read.scope.enforce {
        read.keys.enforce_the_level();
    }
    Ok(read)
}

/// Checks that what the rule is for suits what it asks for.
fn check_scope(rule: &Rule, written: &Value) -> Result<(), Invalid> {
    if let Some(key) = rule.keys.asking().find(|key| key.declaration.needs_target && rule.scope.target.is_none()) {
        let help = "add one like `target: {kind: Deployment, name: web}`";
        return Err(Invalid::new(format!("`{}` needs a `target`", key.name), help).at(key.name));
    }
    if let Some(key) = rule.keys.asking().find(|key| key.declaration.needs_target && key.changes_any_object()) {
        if !written["target"].has_children() {
            return Err(Invalid::new("this target matches every object", "give it a `kind` and a `name`").at("target"));
        }
        if rule.scope.containers.is_some() {
            let message = format!("`{}: true` is for whole objects, and `containers` doesn't narrow it", key.name);
            return Err(Invalid::new(message, format!("write `{}: {{containers: [NAME]}}`", key.name)).at("containers"));
        }
    }
    if rule.scope.locked && (rule.keys.asking().next().is_none() || rule.scope.skip == Some(true)) {
        let help = "put `locked` in the rule that sets the floor";
        return Err(Invalid::new("this rule asks for nothing, so there is nothing to lock", help).at("locked"));
    }
    if written["enforce"].is_set() && rule.keys.asking().next().is_none() {
        let help =
            "`enforce` is about the keys of its own rule; for an exception, write a waiver, or `false` for a key";
        return Err(Invalid::new("this rule asks for nothing, so there is nothing to enforce", help).at("enforce"));
    }
    if rule.scope.containers.as_ref().is_some_and(Vec::is_empty) {
        return Err(
            Invalid::new("the list is empty", "name a container, or leave the key out for all").at("containers")
        );
    }
    Ok(())
}

fn check_extra_object(object: &Value) -> Result<(), Invalid> {
    if [object["apiVersion"].str(), resource::kind(object), resource::name(object)].contains(&"") {
        return Err(Invalid::new(
            "this is not a whole object",
            "write it as a mapping with `apiVersion`, `kind` and `metadata.name`",
        ));
    }
    Ok(())
}

fn pointer(text: &str) -> Result<Path, Invalid> {
    Path::from_pointer(text).ok_or_else(|| Invalid::new("this is not a JSON pointer", "write one like /spec/template"))
}

/// One pointer, or a list of them.
fn template_paths(written: &Value) -> Result<Vec<Path>, Invalid> {
    // An empty text is the pointer to the whole object, so it can't stand in for what is no text.
    const NO_POINTER: &str = "-";
    let read = |value: &Value| pointer(value.as_text().map_or(NO_POINTER, Text::as_str));
    if written.items().is_empty() {
        return Ok(vec![read(written)?]);
    }
    written.items().iter().enumerate().map(|(at, item)| read(item).at_index(at)).collect()
}

fn workload_kind(written: written::WorkloadKind) -> Result<WorkloadKind, Invalid> {
    if written.group.contains('/') {
        return Err(Invalid::new("a group has no version", "leave out the `/` and what follows it").at("group"));
    }
    if written.pod_template.is_null() {
        return known_layout(&written);
    }
    let kind = WorkloadKind {
        layout: None,
        is_custom: true,
        class: if written.replicas.is_some() { Class::Replicated } else { Class::Other },
        templates: template_paths(&written.pod_template).at("podTemplate")?,
        replicas: written.replicas.as_deref().map(pointer).transpose().at("replicas")?,
        selector: written.selector.as_deref().map(pointer).transpose().at("selector")?,
        group: written.group,
        kind: written.kind,
        controller_labels: &[],
    };
    if kind.replicas.is_some() && !kind.has_one_template() {
        let help = "leave it out; such a kind gets no budget";
        return Err(Invalid::new("one count can't be that of several pod templates", help).at("replicas"));
    }
    Ok(kind)
}

fn known_layout(written: &written::WorkloadKind) -> Result<WorkloadKind, Invalid> {
    match layouts::find(&written.group, &written.kind) {
        Some(_) if written.replicas.is_some() || written.selector.is_some() => {
            Err(Invalid::new("caulk knows this kind's paths", "give only `group` and `kind`, or a `podTemplate` too"))
        }
        Some(layout) => Ok(WorkloadKind::of_layout(layout)),
        None => {
            let known = words::list(
                layouts::KNOWN.iter().map(|layout| format!("{} of {}", layout.kind, layout.group)),
                usize::MAX,
            );
            let help = format!("add `podTemplate`, such as /spec/template; it can be left out for {known}");
            Err(Invalid::new("caulk doesn't know where this kind keeps its pod settings", help))
        }
    }
}

impl Policy {
    pub(super) fn add_waivers(&mut self, spec: &Spec, document: PolicyDocument<'_>) -> Result<(), Invalid> {
        for (at, written) in spec.waivers.iter().flatten().enumerate() {
            check(written).at_index(at)?;
            let scope = Scope {
                target: Some(written.target.clone()),
                exclude: written.exclude.clone(),
                containers: written.containers.clone(),
                optional: written.optional || spec.optional,
                number: EntryNumber(self.waivers.len()),
                file: self.current_file,
                label: document.label("waivers", at),
                location: Some(document.locate(&Path::of(&["spec", "waivers"]).index(at).key("target"))),
                ..Scope::default()
            };
            self.waivers.push(Waiver {
                scope,
                controls: written.controls.clone(),
                reason: written.reason.trim().into(),
                expires: written.expires.as_deref().map(day).transpose().at("expires").at_index(at)?,
            });
        }
        Ok(())
    }
}

fn check(written: &written::Waiver) -> Result<(), Invalid> {
    let (key, message, help) = if written.reason.trim().is_empty() {
        ("reason", "a waiver needs a reason", "say why the workload needs this, for whoever audits it")
    } else if written.controls.is_empty() {
        ("controls", "the list is empty", "name the controls, as they stand in brackets in the findings")
    } else if written.target.is_empty() {
        ("target", "this target matches every workload", "give it a `kind` and a `name`")
    } else if written.containers.as_ref().is_some_and(Vec::is_empty) {
        ("containers", "the list is empty", "name a container, or leave the key out for all")
    } else {
        return Ok(());
    };
    Err(Invalid::new(message, help).at(key))
}

fn day(text: &str) -> Result<Date, Invalid> {
    // A host that has read the policy as YAML hands a day on as its midnight.
    let text = text.strip_suffix("T00:00:00Z").unwrap_or(text);
    let day = text.parse::<Date>().ok().filter(|day| day.to_string() == text);
    day.ok_or_else(|| Invalid::new("this is not a day", "write one like 2027-06-30"))
}
