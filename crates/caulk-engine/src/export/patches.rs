//! The patches for a whole release, in the order in which they must run.

use std::collections::BTreeSet;

use caulk_k8s::{Resource, merge_keys, resource};
use caulk_yaml::{Path, Text, Value, inline, map, words};
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::census::{self, Census};
use super::operations::Operations;
use super::secrecy::Secrecy;
use super::target::{Targets, joined};
use super::{Export, KNOWN, Patch};
use crate::host::{Input, Run};
use crate::policy::Policy;
use crate::release::Release;
use crate::report::{self, Change, Finding, Id, Severity};
use crate::rules::{self, AllGrounds, Ground};

/// Runs the filter, and says its result as patches. There are none if the run's report has an error.
///
/// `also_secret` are objects whose values must stay out of it too.
pub fn export<'a>(input: &'a Input, policy: &'a Policy, also_secret: &[Value]) -> (Run<'a>, Option<Export>) {
    let (mut run, mut grounds) = input.filter_with_grounds(policy);
    if run.report.reaches(Severity::Error) {
        return (run, None);
    }
    let secrecy = Secrecy::of(run.release.objects.iter().map(|object| &object.original).chain(also_secret));
    let mut refusals = rest_on_checksums(&run.release, &secrecy, &mut grounds);
    let mut changes: HashMap<_, Vec<_>> = HashMap::default();
    run.report.changes.iter().for_each(|change| changes.entry(change.object).or_default().push(change));
    let export = Exporter { run: &run, policy, grounds, secrecy, changes }.export(&mut refusals);
    let export = Some(export).filter(|_| refusals.is_empty());
    refusals.into_iter().for_each(|refusal| run.report.add(refusal));
    (run, export)
}

fn refusal(release: &Release<'_>, id: usize, message: String, help: &'static str) -> Finding {
    let object = &release.objects[id];
    Finding::error(Id::ExportImpossible, message).help(help).about(
        id,
        object.original.or(&object.value),
        Path::default(),
    )
}

/// A checksum in an export is fixed, so the data that it is of must be too. That of a Secret would help to guess it.
fn rest_on_checksums(release: &Release<'_>, secrecy: &Secrecy, grounds: &mut AllGrounds) -> Vec<Finding> {
    const HELP: &str = "give that workload `restartOnChange: false`; a controller such as Reloader can restart it";
    let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
    for (id, object) in release.objects.iter().enumerate().filter(|_| !grounds.digested.is_empty()) {
        by_name.entry((resource::kind(&object.value), resource::name(&object.value))).or_default().push(id);
    }
    let (mut refusals, mut guarded) = (Vec::new(), HashSet::default());
    for (name, workload, rules) in &grounds.digested {
        for &id in by_name.get(&(&*name.kind, &*name.name)).into_iter().flatten() {
            let original = &release.objects[id].original;
            let has_a_secret = || original["data"].entries().iter().any(|(_, text)| secrecy.is_in(text.str()));
            if resource::is_secret(original) || has_a_secret() {
                let message =
                    format!("{rules} asks for a checksum of {name}, and no export may have one of a Secret's value");
                refusals.push(refusal(release, *workload, message, HELP));
            } else if guarded.insert(id) {
                grounds
                    .places
                    .entry(id)
                    .or_default()
                    .extend(["data", "binaryData"].map(|it| (Ground::Same, Path::of(&[it]))));
            }
        }
    }
    refusals
}

struct Exporter<'a> {
    run: &'a Run<'a>,
    policy: &'a Policy,
    grounds: AllGrounds,
    secrecy: Secrecy,
    changes: HashMap<usize, Vec<&'a Change>>,
}

/// An object of the chart, and what becomes of it.
struct Pair<'a> {
    id: usize,
    before: &'a Value,
    after: &'a Value,
}

/// What kustomize tells objects apart by.
fn identity(object: &Value) -> (&str, &str, &str, &str) {
    let namespace = resource::namespace(object).map_or("default", |namespace| namespace.as_str());
    (object["apiVersion"].str(), resource::kind(object), namespace, resource::name(object))
}

impl<'a> Exporter<'a> {
    /// The chart's objects, and those that are added. One that takes the place of a removed one is a change to that.
    fn pairs(&self, refusals: &mut Vec<Finding>) -> (Vec<Pair<'a>>, Vec<Value>) {
        let (release, mut places) = (&self.run.release, HashMap::default());
        let (mut pairs, mut added) = (Vec::new(), Vec::new());
        for (id, object) in release.objects.iter().enumerate().filter(|(_, object)| object.original.is_set()) {
            if places.insert(identity(&object.original), pairs.len()).is_some()
                || resource::name(&object.original).is_empty()
            {
                let message = "kustomize refuses an object that has no name, or that the render has twice".into();
                refusals.push(refusal(
                    release,
                    id,
                    message,
                    "turn one off with the chart's values, or use caulk as a post-renderer",
                ));
            }
            pairs.push(Pair { id, before: &object.original, after: &object.value });
        }
        for object in release.objects.iter().filter(|object| object.original.is_null() && object.value.is_set()) {
            match places.get(&identity(&object.value)).map(|&at| &mut pairs[at]).filter(|pair| pair.after.is_null()) {
                Some(pair) => pair.after = &object.value,
                None => added.push(object.value.clone()),
            }
        }
        (pairs, added)
    }

    fn export(&self, refusals: &mut Vec<Finding>) -> Export {
        let (pairs, objects) = self.pairs(refusals);
        let targets = Targets::among(pairs.iter().map(|pair| pair.before).chain(&objects));
        let (census, selected) = (Census::of(self.policy, &self.grounds), self.selected_keys());
        let mut counted = HashMap::default();
        let (mut openings, mut own, mut unchanged) = (IndexMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
        for pair in &pairs {
            let (kind, target) = (resource::kind(pair.before), targets.of(pair.before));
            let is_counted =
                *counted.entry(kind).or_insert_with(|| census.counts(kind)) || resource::kind(pair.after) != kind;
            if pair.before != pair.after && self.run.template_of(pair.id).is_some_and(|path| is_among_crds(&path)) {
                let message = format!(
                    "{} changes a file of the chart's `crds/`, which no host's patches reach",
                    self.rules_of(pair.id)
                );
                refusals.push(refusal(
                    &self.run.release,
                    pair.id,
                    message,
                    "render without `--include-crds`, and manage those yourself",
                ));
            } else if pair.after.is_null() {
                let text = format!("$patch: delete\n{}", stub(pair.before, map! {}));
                // It may go only as long as it has the labels that it was selected by.
                let guards = self.operations(&Pair { after: pair.before, ..*pair }, pair.before, &selected, refusals);
                let mut comment = self.comment(pair);
                for text in [guards, text].into_iter().filter(|text| !text.is_empty()) {
                    own.push(Patch { comment: std::mem::take(&mut comment), target: target.clone(), text });
                }
            } else if is_counted || pair.before != pair.after || self.grounds.places.contains_key(&pair.id) {
                let (before, opening) = self.opened(pair);
                if opening.has_children() {
                    openings.entry(stub(pair.before, opening)).or_default().push(target.clone());
                }
                match self.operations(pair, &before, &selected, refusals) {
                    text if text.is_empty() => unchanged.push(target),
                    text if is_counted => {
                        own.push(Patch { comment: self.comment(pair), target, text: text + &census::mark() })
                    }
                    text => own.push(Patch { comment: self.comment(pair), target, text }),
                }
            }
        }

        let alike = |targets: Vec<Value>, text: &str| {
            Vec::from_iter(joined(targets.into_iter()).into_iter().map(|target| Patch {
                comment: Vec::new(),
                target,
                text: text.into(),
            }))
        };
        let mut openings: Vec<_> = openings.into_iter().flat_map(|(text, targets)| alike(targets, &text)).collect();
        let mut marks = alike(unchanged, &census::mark());
        for (patches, why) in [
            (&mut openings, "Makes room for labels and annotations, beside any that the chart gets later."),
            (&mut marks, "These stay as they are."),
        ] {
            patches.iter_mut().take(1).for_each(|first| first.comment = vec![why.into()]);
        }
        Export { patches: [openings, own, marks, census.patches()].into_iter().flatten().collect(), objects }
    }

    /// The labels and annotations that any target selects by: of the object, and of its pods.
    fn selected_keys(&self) -> BTreeSet<(bool, &'static str, Text)> {
        let scopes =
            self.policy.rules.iter().map(|rule| &rule.scope).chain(self.policy.waivers.iter().map(|it| &it.scope));
        let targets =
            scopes.flat_map(|scope| scope.targets()).chain(self.policy.patches.iter().flat_map(|it| it.targets()));
        targets.flat_map(|target| target.selected_keys()).collect()
    }

    /// A JSON patch can add a whole map or to one, but not whichever is needed. So a strategic merge first makes each map of
    /// labels or annotations that the chart lacks. This gives the object after that, and the merge.
    fn opened(&self, pair: &Pair<'_>) -> (Value, Value) {
        let (mut before, mut opening) = (pair.before.clone(), map! {});
        let pods = self
            .run
            .release
            .workloads_in(pair.id, pair.before)
            .filter(|it| it.kind.layout.is_none() && !it.borrows_template());
        let holders: Vec<_> =
            pods.map(|it| it.template_path.into_owned()).filter(|it| it.steps().len() == it.fields().count()).collect();
        let places = holders
            .iter()
            .chain([&Path::default()])
            .flat_map(|it| ["labels", "annotations"].map(|map| it.keys(&["metadata", map])))
            .collect::<Vec<_>>();
        for place in places.iter().filter(|it| **it != own_annotations()) {
            if !pair.before.at(place).has_children()
                && pair.after.at(place).has_children()
                && !repeats_an_item(pair.before, "", resource::kind(pair.before))
            {
                before.put(&place.key(KNOWN), "room".into());
                opening.put(&place.key(KNOWN), "room".into());
            }
        }
        (before, opening)
    }

    fn operations(
        &self,
        pair: &Pair<'_>,
        before: &Value,
        selected: &BTreeSet<(bool, &'static str, Text)>,
        refusals: &mut Vec<Finding>,
    ) -> String {
        // kustomize keeps annotations of its own on each object, so that map is always there, and must stay.
        let [before, after] = [before, pair.after].map(|object| {
            let mut object = object.clone();
            object.put(&own_annotations(), Value::Map(object.at(&own_annotations()).to_map()));
            object
        });
        let is_the_policys = |text: &str| self.policy.says(text);
        let mut operations = Operations::between(&before, &after, &self.secrecy, &is_the_policys);
        self.grounds
            .places
            .get(&pair.id)
            .into_iter()
            .flatten()
            .for_each(|(ground, path)| operations.rest_on(*ground, path));
        let stays = self.run.release.objects[pair.id].value.is_set();
        for field in
            self.grounds.kinds.get(resource::kind(pair.before)).into_iter().copied().flatten().filter(|_| stays)
        {
            operations.rest_on(Ground::Same, &Path::from_pointer(field).unwrap_or_default());
        }
        for (is_the_pods, map, key) in selected {
            let pods = self.run.release.workloads_in(pair.id, pair.before).filter(|it| it.kind.layout.is_none());
            let holders = if *is_the_pods {
                pods.map(|it| it.template_path.into_owned()).collect()
            } else {
                vec![Path::default()]
            };
            holders.iter().for_each(|holder| operations.rest_on(Ground::Same, &holder.keys(&["metadata", map, key])));
        }
        if let Some(path) = &operations.leak {
            let message = format!("{} writes a value at {path} that holds one of a Secret's", self.rules_of(pair.id));
            refusals.push(refusal(
                &self.run.release,
                pair.id,
                message,
                "leave that field to the chart, or use caulk as a post-renderer",
            ));
        }
        operations.text()
    }

    fn rules_of(&self, id: usize) -> String {
        words::list(
            IndexSet::<_>::from_iter(self.changes.get(&id).into_iter().flatten().map(|it| it.cause.origin())),
            3,
        )
    }

    fn comment(&self, pair: &Pair<'_>) -> Vec<String> {
        let name = Resource::of(pair.before);
        let Some(changes) = self.changes.get(&pair.id) else {
            return vec![format!("{name} stays as it is, as long as the chart has what the policy asks.")];
        };
        let why = changes.chunk_by(|a, b| a.cause.reads_like(&b.cause)).map(|alike| {
            let (fields, cause) = (report::fields(alike.iter().copied()), &alike[0].cause);
            let reason = if self.secrecy.is_in(&cause.reason) { "the policy asks for it" } else { &cause.reason };
            // A rule's own label has the path of its file, which may differ from one machine to the next.
            format!(
                "  {fields}: {reason} ({})",
                Some(rules::name_of(cause.id)).filter(|key| !key.is_empty()).unwrap_or(cause.id)
            )
        });
        [format!("{name}:")].into_iter().chain(IndexSet::<_>::from_iter(why)).collect()
    }
}

fn own_annotations() -> Path {
    Path::of(&["metadata", "annotations"])
}

/// Helm names such a file `CHART/crds/…`, and a template `CHART/templates/…`.
fn is_among_crds(source: &str) -> bool {
    source.split('/').take_while(|part| *part != "templates").skip(1).any(|part| part == "crds")
        && !source.contains("/templates/")
}

/// A strategic merge with these fields. Its target says which objects it is for.
fn stub(like: &Value, fields: Value) -> String {
    let fields = fields.with("metadata", fields["metadata"].with("name", "any"));
    let all = [("apiVersion".into(), like["apiVersion"].clone()), ("kind".into(), like["kind"].clone())];
    all.iter()
        .chain(fields.entries())
        .map(|(key, value): &(Text, Value)| format!("{key}: {}\n", inline(value)))
        .collect()
}

/// Whether a list has two items of one key, which a strategic merge would make one, whatever it is about.
pub(super) fn repeats_an_item(value: &Value, parent: &str, kind: &str) -> bool {
    value.entries().iter().any(|(field, inner)| {
        let key = merge_keys::of(kind, parent, field).and_then(|key| key.field());
        let distinct = |key: &str| HashSet::from_iter(inner.items().iter().map(|item| item[key].to_string())).len();
        key.is_some_and(|key| distinct(key) < inner.items().len())
            || inner.items().iter().chain([inner]).any(|it| repeats_an_item(it, field, kind))
    })
}
