//! Fails a build that has an object which the policy might change or look at, and which the export has never seen.

use std::collections::BTreeSet;

use caulk_k8s::resource;
use caulk_yaml::{Path, Value, map};
use indexmap::IndexMap;

use super::operations::line;
use super::{KNOWN, Patch};
use crate::policy::{Policy, Recipient};
use crate::rules::AllGrounds;
use crate::targeting::{Target, literal};

pub struct Census<'p> {
    /// Every object of these counts.
    kinds: BTreeSet<&'p str>,
    /// Those of the patches and of the rules for any object. `None` is for all.
    targets: Vec<Option<&'p Target>>,
}

impl<'p> Census<'p> {
    pub fn of(policy: &'p Policy, grounds: &AllGrounds) -> Self {
        let kinds: BTreeSet<_> = policy.kinds.names().chain(grounds.kinds.keys().copied()).collect();
        let rules = policy.rules.iter().filter(|rule| rule.keys.asking().any(|key| key.changes_any_object()));
        let patches = policy.patches.iter().filter_map(|entry| match &entry.recipient {
            Recipient::Target(target) => Some(Some(&**target)),
            Recipient::Named(_) => None,
        });
        let mut targets: Vec<_> = rules.map(|rule| rule.scope.target.as_ref()).chain(patches).collect();
        targets.retain(|target| target.is_none_or(|target| !kinds.contains(target.for_kustomize()["kind"].str())));
        Self { kinds, targets }
    }

    pub fn counts(&self, kind: &str) -> bool {
        self.kinds.contains(kind)
            || self.targets.iter().any(|target| target.is_none_or(|target| target.may_be_for(kind)))
    }

    pub fn patches(&self) -> Vec<Patch> {
        let of_kinds = map! {"kind" => Vec::from_iter(self.kinds.iter().map(|kind| literal(kind))).join("|")};
        let mut targets = IndexMap::new();
        for target in
            [of_kinds].into_iter().chain(self.targets.iter().map(|it| it.map_or(map! {}, Target::for_kustomize)))
        {
            targets.insert(target.to_string(), target);
        }
        if let Some(all) = targets.shift_remove("{}") {
            targets = [(String::new(), all)].into();
        }
        let unknown = format!("!{KNOWN},!{},!{}", resource::GENERATED_FOR, resource::EXTRA_OBJECT);
        let failure = line(
            &map! {"op" => "test", "path" => "/the chart has a new or renamed object; export again", "value" => true},
        );
        let mut patches = Vec::from_iter(targets.values().map(|target| {
            let own = target["annotationSelector"].as_text().map(|own| format!("{own},")).unwrap_or_default();
            Patch {
                comment: Vec::new(),
                target: target.with("annotationSelector", own + &unknown),
                text: failure.clone(),
            }
        }));
        patches
            .iter_mut()
            .take(1)
            .for_each(|first| first.comment = vec!["An object that no patch above has marked is new.".into()]);
        let text = line(&map! {"op" => "remove", "path" => mark_pointer()});
        patches.push(Patch { comment: Vec::new(), target: map! {"annotationSelector" => KNOWN}, text });
        patches
    }
}

fn mark_pointer() -> String {
    super::guards::pointer(Path::of(&["metadata", "annotations", KNOWN]).steps())
}

/// The line of a patch that makes its object known.
pub fn mark() -> String {
    line(&map! {"op" => "add", "path" => mark_pointer(), "value" => Value::from("known")})
}
