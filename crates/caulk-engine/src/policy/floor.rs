//! A floor: a file with a locked rule, and the settings beside its rules that it holds against later files.

use caulk_k8s::{Cluster, Kinds};
use caulk_yaml::{Location, Text, map};
use foldhash::HashMap;

use super::{NamedLock, Policy};
use crate::checks::quotas::Quota;
use crate::images::Images;
use crate::report::{Finding, Id};
use crate::rules::{Control, FileNumber, Scope};

/// The policy as it stands at the end of such a file.
#[derive(Clone, Debug)]
pub struct Floor {
    /// That of its last locked rule.
    pub scope: Scope,
    pub cluster: Cluster,
    /// Whether a file states the namespace, and not only a flag.
    pub holds_namespace: bool,
    pub images: Images,
    pub named_lock: Option<NamedLock>,
    pub quotas: Vec<Quota>,
    kinds: Kinds,
    marks: bool,
    places: HashMap<Text, Location>,
    /// `None` for all.
    waivable: Option<Vec<Control>>,
}

/// `deed` is a clause that ends where the locked rule is to be named.
pub fn breach(deed: &str, place: Option<Location>, locked: &Scope, consequence: &str) -> Finding {
    let who = place.as_ref().map_or("a later file".into(), Location::to_string);
    let message = format!("{who} {deed} {}{consequence}", locked.as_locked());
    Finding::error(Id::LockedRule, message).located(place).related_to(locked.place_of("locked"))
}

impl Floor {
    pub fn file(&self) -> FileNumber {
        self.scope.file
    }

    fn place_of(&self, key: &str) -> Option<Location> {
        self.places.get(key).cloned().or_else(|| self.scope.place_of("locked"))
    }
}

impl Policy {
    /// Call it at the end of each document. Returns whether the file is a floor.
    pub(super) fn note_floor(&mut self, waivable: Option<Vec<Control>>) -> bool {
        let file = self.current_file;
        let mut own = self.rules.iter().rev().map(|rule| &rule.scope).take_while(|scope| scope.file == file);
        let Some(scope) = own.find(|scope| scope.locked) else { return false };
        let earlier = self.floors.pop_if(|floor| floor.file() == file);
        self.floors.push(Floor {
            scope: scope.clone(),
            cluster: self.cluster.clone(),
            holds_namespace: self.cluster.namespace.is_some(),
            places: self.places.clone(),
            images: self.images.clone(),
            named_lock: self.named_lock.clone(),
            quotas: self.quotas.clone(),
            kinds: self.kinds.clone(),
            marks: self.marks,
            waivable: waivable.or(earlier.and_then(|floor| floor.waivable)),
        });
        true
    }

    /// Call it once all files are read, and before the flags apply. What a flag settles, no file can weaken.
    pub(super) fn hold_floors(&mut self, flags: &Cluster) {
        self.floors.pop_if(|floor| floor.file() == self.current_file);
        let errors: Vec<_> = self.floors.iter().flat_map(|floor| self.breaches_of(floor, flags)).collect();
        self.findings.extend(errors);
        for floor in &mut self.floors {
            floor.cluster = floor.cluster.under(flags);
        }
    }

    fn breaches_of(&self, floor: &Floor, flags: &Cluster) -> Vec<Finding> {
        let (ours, theirs) = (self.cluster.under(flags), floor.cluster.under(flags));
        let mut allowed = self.images.allowed.iter().flatten();
        let is_kept = |quota: &Quota| self.quotas.iter().any(|later| later.is_within(quota));
        let is_redefined = self.kinds.added_since(&floor.kinds).any(|kind| {
            let object = map! {"apiVersion" => format!("{}/v1", kind.group), "kind" => kind.kind.clone()};
            floor.kinds.of(&object).is_some_and(|known| !known.has_the_paths_of(kind))
        });
        let weakened = [
            ("kubeVersion", "lowers", ours.stated_version < theirs.stated_version),
            ("namespace", "replaces", theirs.namespace.is_some() && ours.namespace != theirs.namespace),
            ("registries", "allows more than", allowed.any(|prefix| !floor.images.allows_all_under(prefix))),
            ("pinDigests", "switches off", floor.images.pins_digests && !self.images.pins_digests),
            ("mark", "switches off", floor.marks && !self.marks),
            ("quotas", "loosens", !floor.quotas.iter().all(is_kept)),
            ("workloadKinds", "redefines a kind among", is_redefined),
        ];
        let mut errors = Vec::new();
        for (key, verb, _) in weakened.into_iter().filter(|(.., is_weakened)| *is_weakened) {
            let error = breach(&format!("{verb} the `{key}` beside"), self.places.get(key).cloned(), &floor.scope, "");
            let error = error.related_to(floor.place_of(key));
            errors.push(error.help("take that out, or change it in the locked rule's own file"));
        }
        let Some(waivable) = &floor.waivable else { return errors };
        for waiver in self.waivers.iter().filter(|waiver| waiver.scope.file > floor.file()) {
            if let Some(control) = waiver.controls.iter().find(|control| !waivable.contains(control)) {
                let deed = format!("waives `{}`, which isn't `waivable` under", control.name());
                let error = breach(&deed, waiver.scope.location.clone(), &floor.scope, "")
                    .related_to(floor.place_of("waivable"));
                errors.push(error.help("ask for the waiver in the locked rule's own file"));
            }
        }
        errors
    }

    /// Where a later file says something of the cluster or of images, which bears on every object.
    pub fn last_setting_after(&self, floor: &Floor) -> Option<Location> {
        let own = floor.scope.location.as_ref().map(|place| &place.source.name);
        let places =
            ["kubeVersion", "namespace", "lock", "images", "rules"].into_iter().filter_map(|key| self.places.get(key));
        places.into_iter().find(|place| Some(&place.source.name) != own).cloned()
    }

    pub fn keep_only_rules(&mut self) {
        *self = Self {
            rules: std::mem::take(&mut self.rules),
            waivers: std::mem::take(&mut self.waivers),
            ..Self::default()
        };
    }

    /// The floor's files alone, or with `is_narrow` only its own locked rules and what they need.
    #[must_use]
    pub fn up_to(&self, floor: &Floor, is_narrow: bool) -> Self {
        let end = |file: FileNumber| self.rules.partition_point(|rule| rule.scope.file <= file);
        let start = if is_narrow { self.rules.partition_point(|rule| rule.scope.file < floor.file()) } else { 0 };
        let rules = self.rules[start..end(floor.file())].iter().filter(|rule| rule.scope.locked || !is_narrow);
        Self {
            rules: rules.cloned().collect(),
            patches: self
                .patches
                .iter()
                .take_while(|entry| entry.file <= floor.file() && !is_narrow)
                .cloned()
                .collect(),
            extra_objects: self.extra_objects.iter().take_while(|extra| extra.file <= floor.file()).cloned().collect(),
            waivers: self.waivers.clone(),
            ..Self::default()
        }
    }
}
