//! Finds what a floor's rules ask of a release, and the output lacks.
//!
//! The rules run three times. On the input, they show what later files have removed or kept them from writing. On the
//! output, they show what later files have added and left unmended. On the output with every value taken out that a
//! policy has put there, they show where a later value stands in the place of a default.

use std::sync::OnceLock;

use caulk_k8s::hidden_pods::{self, HiddenPods};
use caulk_k8s::{Cluster, Container, KnownViolations, Resource, Workload, bookkeeping, resource};
use caulk_yaml::{NULL, Path, Text, Value};
use foldhash::{HashMap, HashSet};

use super::differences::{self, Difference, Trail, are_related};
use super::runs::{Output, Run};
use crate::images;
use crate::pipeline::matching::{self, plans_of};
use crate::policy::{Floor, Policy};
use crate::release::{Object, Release};
use crate::report::{Finding, Id, Report};
use crate::rules::{self, Departure, Plan, Relaxation, Scope, Settings};
use crate::surroundings::Surroundings;

/// With [`Id::LEFT_OUT`], what may be said of any key that it didn't do its work.
const SHORTFALLS: [Id; 2] = [Id::Gap, Id::UnhandledPodSpec];

pub struct Loss<'a> {
    pub object: usize,
    /// As a policy writes it. Empty where no one key asks for it.
    pub key: &'static str,
    /// Tells it from the object's other losses.
    pub trail: Trail,
    pub what: What<'a>,
}

pub enum What<'a> {
    /// With the rule that does it, if one does.
    Relaxed(Option<&'a Scope>, Relaxation),
    Ignored(&'a Scope, Id),
    Differs(Difference),
    Violates(Box<Finding>),
    /// A rule or a quota no longer reaches the object.
    Escapes,
}

impl<'a> Loss<'a> {
    fn new(object: usize, key: &'static str, trail: &[&str], what: What<'a>) -> Self {
        Self { object, key, trail: trail.iter().copied().map(Text::from).collect(), what }
    }
}

/// Holds `output` to some rules of one floor.
pub struct Search<'s, 'a> {
    pub floor: &'s Floor,
    /// Those rules, with the extra objects and any patches that go with them.
    pub part: &'s Policy,
    pub output: &'s Output<'a>,
    pub focus: Option<&'s [usize]>,
}

impl<'a> Search<'_, 'a> {
    /// Only what the rules say, for a release that is judged and not mended.
    pub fn in_settings(&self) -> Vec<Loss<'a>> {
        let given = Release { focus: self.focus, ..self.output.given.clone() };
        let plans = matching::plans(self.part, &given);
        let of_plan = |plan: &Plan<'_>| self.of_settings(plan, plans_of(self.output.plans, plan.workload.id));
        plans.iter().flat_map(of_plan).collect()
    }

    pub fn everywhere(&self) -> Vec<Loss<'a>> {
        let (floor, output) = (self.floor, self.output);
        let given =
            Release { cluster: &floor.cluster, images: &floor.images, focus: self.focus, ..output.given.clone() };
        let alone = Run::new(self.part, given);
        let mut losses = self.of_run(&alone, true);
        for plan in &alone.plans {
            losses.extend(self.of_settings(plan, plans_of(output.plans, plan.workload.id)));
        }
        let held = alone.plans.iter().filter(|_| floor.holds_namespace).map(|plan| plan.workload.id);
        losses.extend(held.filter_map(|id| self.moved(&alone, id)));
        losses.extend(self.out_of_reach(&alone));
        losses.extend(
            output
                .plans
                .iter()
                .filter(|_| floor.images.pins_digests)
                .flat_map(|plan| self.unpinned(&plan.workload, &alone)),
        );

        // An older version has an older standard, and fewer fields.
        let newer = [&floor.cluster, output.release().cluster].into_iter().max_by_key(|cluster| cluster.version());
        let cluster =
            Cluster { stated_version: newer.and_then(|it| it.stated_version), ..output.release().cluster.clone() };
        let mut rules = self.part.clone();
        rules.keep_only_rules();
        let as_input =
            |object: &Object| Object { source: object.source.clone(), ..Object::of_input(object.value.clone()) };
        let objects = output.release().objects.iter().map(as_input).collect();
        let mended = Release { objects, cluster: &cluster, focus: self.focus, ..*output.release() };
        let again = Run::new(&rules, mended.clone());
        losses.extend(self.of_run(&again, false));
        losses.extend(self.violations(&alone, &again, &mended));
        for plan in again.plans.iter().filter(|plan| {
            !plans_of(&alone.plans, plan.workload.id).iter().any(|it| it.settings.rules == plan.settings.rules)
        }) {
            losses.extend(self.of_settings(plan, plans_of(output.plans, plan.workload.id)));
        }
        drop(again);
        losses.extend(self.of_defaults(&rules, &alone, mended));
        losses
    }

    /// What later rules say of the floor's keys. `later` are the output's plans for the same object.
    fn of_settings(&self, plan: &Plan<'_>, later: &[Plan<'a>]) -> Vec<Loss<'a>> {
        let id = plan.workload.id;
        let asks = || plan.settings.keys().iter().any(|key| key.declaration().is_some());
        match later.iter().find(|later| later.workload.template_path == plan.workload.template_path) {
            Some(later) if renames_a_named_container(plan, later) => {
                vec![Loss::new(id, "", &["container"], What::Escapes)]
            }
            Some(later) => self.weakened(id, &plan.settings, &later.settings, &later.container_names()),
            None if self.output.object(id).is_set() && asks() => vec![Loss::new(id, "", &["pods"], What::Escapes)],
            None => Vec::new(),
        }
    }

    fn weakened(&self, id: usize, floor: &Settings<'_>, later: &Settings<'a>, containers: &[&str]) -> Vec<Loss<'a>> {
        let mut losses = Vec::new();
        for (key, by, how) in later.below(floor, containers, self.output.surroundings.version()) {
            let field = if let Relaxation::Lowered(field) = &how { field.clone() } else { Text::default() };
            losses.push(Loss::new(id, key, &[key, &field], What::Relaxed(by, how)));
        }
        let later = &later.rules[later.rules.partition_point(|rule| rule.scope.file <= self.floor.file())..];
        if later.iter().any(|rule| rule.scope.written["ignore"].is_set()) {
            for (key, declaration) in
                floor.keys().into_iter().filter_map(|key| Some((key.name().name, key.declaration()?)))
            {
                for &finding in SHORTFALLS.iter().chain(&Id::LEFT_OUT).chain(declaration.shortfalls) {
                    let ignored = rules::ignoring(later.iter().copied(), finding).map(|by| What::Ignored(by, finding));
                    losses.extend(ignored.map(|what| Loss::new(id, key, &[key, "ignore", finding.name()], what)));
                }
            }
        }
        losses
    }

    /// Pods that a later file takes out of a quota, or puts where no rule can mend them.
    fn out_of_reach(&self, alone: &Run<'_>) -> Vec<Loss<'a>> {
        let (output, mut losses) = (self.output, Vec::new());
        for Plan { workload, .. } in output.plans.iter().filter(|_| !self.floor.quotas.is_empty()) {
            let earlier =
                alone.before.get(workload.id).map(|_| workload.in_object(&alone.release.objects[workload.id].value));
            if earlier
                .is_some_and(|earlier| self.floor.quotas.iter().any(|it| it.selects(&earlier) && !it.selects(workload)))
            {
                losses.push(Loss::new(workload.id, "", &["quota"], What::Escapes));
            }
        }
        let release = Release { focus: self.focus, objects: Vec::new(), ..*output.release() };
        let runs_pods = |object: &Value| !matches!(hidden_pods::find(object), None | Some(HiddenPods::Text(_)));
        for (id, object) in output.release().present().filter(|(id, _)| release.is_in_focus(*id)) {
            if output.release().objects[id].is_computed || release.kinds.of(object).is_some() || !runs_pods(object) {
                continue;
            }
            let settings = |policy| {
                Settings::resolve(matching::rules_for(policy, output.release(), id, object), release.cluster.version())
            };
            let floor = settings(self.part);
            let later = Settings::resolve(
                matching::rules_for(output.policy, output.release(), id, object),
                release.cluster.version(),
            );
            losses.extend(self.weakened(id, &floor, &later, &[]));
            let is_for_pods = floor.keys().iter().any(|key| key.declaration().is_some_and(|it| it.reach.needs_a_pod()));
            if is_for_pods && !alone.before.get(id).is_some_and(runs_pods) {
                losses.push(Loss::new(id, "", &["pods"], What::Escapes));
            }
        }
        losses
    }

    /// The images that the floor would pin, and that have another digest or none.
    fn unpinned(&self, workload: &Workload<'_>, alone: &Run<'_>) -> Vec<Loss<'a>> {
        let earlier = workload
            .in_object(alone.before.get(workload.id).map_or(&NULL, |_| &alone.release.objects[workload.id].value));
        let stays = |old: &Container<'_>| {
            old.value["image"].str().contains('@') || old.value["imagePullPolicy"].str() == "Never"
        };
        let left: HashSet<_> = earlier.containers().filter(stays).map(|old| old.name()).collect();
        let loss = |container: Container<'_>| {
            let found = container.value["image"].clone();
            let tag = found.str().split('@').next()?;
            let wanted = match self.floor.images.pin(&self.output.release().images.filed_name(tag)?.to_string()) {
                Some(digest) => Some(images::pinned(tag, digest)).filter(|pinned| pinned != found.str())?.into(),
                // Such an image is neither pinned nor missed in the lock.
                None if container.value["imagePullPolicy"].str() == "Never" && tag == found.str() => {
                    format!("{tag}@…").into()
                }
                None => return None,
            };
            let trail = vec![container.name().into(), "image".into()];
            let difference = Difference { path: container.path(&["image"]), trail: trail.clone(), wanted, found };
            Some(Loss { object: workload.id, key: "pinDigests", trail, what: What::Differs(difference) })
        };
        workload.containers().filter(|container| !left.contains(container.name())).filter_map(loss).collect()
    }

    /// Those of the output that the floor alone doesn't leave, or leaves less badly.
    fn violations(&self, alone: &Run<'_>, again: &Run<'_>, mended: &Release<'_>) -> Vec<Loss<'a>> {
        let judged = |run: &Run<'_>, release: &Release<'_>, is_wanted: &dyn Fn(usize) -> bool| {
            let (surroundings, mut report) = (Surroundings::new(release), Report::default());
            let plans = run.plans.iter().filter(|plan| is_wanted(plan.workload.id));
            report.gather(plans.collect(), |plan, report| {
                let workload = plan.workload.in_object(&release.objects[plan.workload.id].value);
                Plan { workload, ..plan.clone() }.judge(&surroundings, report);
            });
            let of_objects = run.report.findings.iter().filter(|finding| finding.id == Id::PodSecurityViolation);
            report.findings.extend(of_objects.cloned());
            report
                .findings
                .into_iter()
                .filter(Finding::is_a_violation)
                .filter_map(|it| Some((it.object()?, it)))
                .collect::<Vec<_>>()
        };
        let found = judged(again, mended, &|_| true);
        let at_fault: HashSet<_> = found.iter().map(|(id, _)| *id).collect();
        let mut known: HashMap<usize, KnownViolations> = HashMap::default();
        for (id, finding) in judged(alone, &alone.release, &|id| at_fault.contains(&id)) {
            known.entry(id).or_default().add(finding.violation(&alone.release.objects[id].value));
        }
        let loss = |(id, finding): (usize, Finding)| {
            let violation = finding.violation(self.output.object(id));
            let it = &violation.requirement;
            let trail = [&*it.control, it.container.as_deref().unwrap_or_default(), &it.field];
            let is_new = !known.get(&id).is_some_and(|known| known.cover(&violation));
            is_new.then(|| Loss::new(id, "", &trail, What::Violates(finding.into())))
        };
        found.into_iter().filter_map(loss).collect()
    }

    /// Where a later value keeps a default from being filled. One that is no worse than the chart's own is no loss.
    fn of_defaults(&self, rules: &Policy, alone: &Run<'_>, mut blanked: Release<'_>) -> Vec<Loss<'a>> {
        let (mut focus, mut has_lost_objects) = (Vec::new(), false);
        let input = |id: usize| alone.before.get(id).unwrap_or(&NULL);
        let bears_on_focus = |id: usize| blanked.is_in_focus(id) || plans_of(self.output.plans, id).is_empty();
        let ids = blanked.present().filter(|(id, _)| bears_on_focus(*id));
        let ids = ids.filter(|(id, object)| *object != input(*id) && !resource::is_generated(object));
        let values = Report::default().gather(ids.collect(), |(id, object), _| {
            let value = differences::blanked(id, input(id), object, &blanked);
            (value != *input(id)).then_some(value).map_or((id, input(id).clone(), false), |value| (id, value, true))
        });
        for (id, value, is_new) in values {
            has_lost_objects |= value.is_null();
            focus.extend((is_new && blanked.is_in_focus(id)).then_some(id));
            blanked.objects[id] = Object { source: blanked.objects[id].source.take(), ..Object::of_input(value) };
        }
        if focus.is_empty() && !has_lost_objects {
            return Vec::new();
        }
        let run =
            Run::new(rules, Release { focus: if has_lost_objects { self.focus } else { Some(&focus) }, ..blanked });
        let mut losses = self.of_run(&run, false);
        if losses.is_empty() {
            return losses;
        }
        let surroundings = Surroundings::new(&alone.release);
        let by_itself = Output {
            policy: self.part,
            given: &alone.release,
            surroundings: &surroundings,
            plans: &alone.plans,
            generated: OnceLock::new(),
        };
        let mut there: HashMap<_, _> = HashMap::default();
        for loss in (Search { output: &by_itself, ..*self }).of_run(&run, false) {
            if let (true, What::Differs(difference)) = (loss.object < alone.before.len(), loss.what) {
                there.insert((loss.object, loss.trail), difference.found);
            }
        }
        losses.retain(|loss| {
            let (What::Differs(own), Some(earlier)) = (&loss.what, there.get(&(loss.object, loss.trail.clone())))
            else {
                return true;
            };
            own.found != *earlier && (earlier.is_null() || !self.is_stricter(&run, loss.object, loss.key, own, earlier))
        });
        losses
    }

    fn of_run(&self, run: &Run<'_>, holds_extra_objects: bool) -> Vec<Loss<'a>> {
        let extras = self.part.extra_objects.iter().filter(|_| holds_extra_objects);
        let extras: HashSet<_> = extras.map(|extra| Resource::of(&extra.value).to_string()).collect();
        let of_object = |(id, object): (usize, &Object), _: &mut Report| {
            let before = run.before.get(id).unwrap_or(&NULL);
            let is_extra = !extras.is_empty() && extras.contains(&Resource::of(before).to_string());
            match object.owner {
                Some(owner) => self.of_generated(run, id, owner),
                // The floor alone may have no use for what the output's policy has generated.
                None if resource::is_generated(before) && object.value.is_null() => Vec::new(),
                None if is_extra => self.of_extra(run, id),
                None if self.output.object(id).is_null() && object.value.is_set() => Vec::new(),
                None => self.unaccepted(run, id, [before, &object.value, self.output.object(id)]),
            }
        };
        let is_touched = |&(id, object): &(usize, &Object)| {
            !extras.is_empty() || object.owner.is_some() || run.before.get(id) != Some(&object.value)
        };
        let touched = run.release.objects.iter().enumerate().filter(is_touched).collect();
        Report::default().gather(touched, of_object).into_iter().flatten().collect()
    }

    fn moved(&self, run: &Run<'_>, id: usize) -> Option<Loss<'a>> {
        let states = [&run.release.objects[id].value, self.output.object(id)];
        let [wanted, found] = states.map(|state| Value::from(self.output.release().cluster.namespace_of(state)));
        let trail = ["metadata", "namespace"];
        let difference = Difference { path: Path::of(&trail), trail: trail.map(Text::from).into(), wanted, found };
        (states.iter().all(|state| state.is_set()) && difference.wanted != difference.found)
            .then(|| Loss::new(id, "", &trail, What::Differs(difference)))
    }

    /// An addition can weaken a NetworkPolicy or a Role as a removal does, so only metadata, data and pods may grow.
    fn of_extra(&self, run: &Run<'_>, id: usize) -> Vec<Loss<'a>> {
        let (wanted, found) = (&run.release.objects[id].value, self.output.object(id));
        if found.is_null() && wanted.is_set() {
            let difference =
                Difference { path: Path::default(), trail: Trail::new(), wanted: wanted.clone(), found: Value::Null };
            return vec![Loss::new(id, "", &[], What::Differs(difference))];
        }
        let may_grow =
            run.release.kinds.of(wanted).is_some() || matches!(resource::kind(wanted), "ConfigMap" | "Secret");
        let before = if may_grow { Value::Null } else { found.without("metadata") };
        self.moved(run, id).map_or_else(|| self.unaccepted(run, id, [&before, wanted, found]), |loss| vec![loss])
    }

    /// Its name and what its host keeps in it may differ. The rest is compared field by field, and each as a whole.
    fn of_generated(&self, run: &Run<'_>, id: usize, owner: usize) -> Vec<Loss<'a>> {
        let wanted = &run.release.objects[id].value;
        let found = self.output.serving(owner, resource::kind(wanted));
        if wanted == found || self.output.object(owner).is_null() {
            return Vec::new();
        }
        let key_of = |path: &Path| {
            let step =
                run.steps_of(id).iter().rfind(|step| step.before.at(path) != step.after.at(path) && !path.is_empty());
            step.or(run.steps_of(id).first()).map_or("", |step| rules::name_of(step.key))
        };
        let mut paths: Vec<_> =
            wanted.entries().iter().filter(|(key, _)| key != "metadata").map(|(key, _)| Path::of(&[key])).collect();
        for field in ["labels", "annotations"] {
            let keys = wanted["metadata"][field].entries().iter().map(|(key, _)| key);
            let own = keys.filter(|key| {
                !key.starts_with("caulk.dev/") && !bookkeeping::is_bookkeeping(key) && *key != resource::ARGO_WAVE
            });
            paths.extend(own.map(|key| Path::of(&["metadata", field, key])));
        }
        paths.retain(|path| wanted.at(path) != found.at(path));
        let difference = |path: Path| {
            let trail = [resource::kind(wanted)].into_iter().chain(path.fields()).map(Text::from).collect();
            Difference { trail, wanted: wanted.at(&path).clone(), found: found.at(&path).clone(), path }
        };
        let differences = if found.is_null() {
            vec![difference(Path::default())]
        } else {
            paths.into_iter().map(difference).collect()
        };
        let refused =
            differences.into_iter().filter(|it| !self.is_stricter(run, owner, key_of(&it.path), it, &it.wanted));
        refused
            .map(|it| Loss {
                object: owner,
                key: key_of(&it.path),
                trail: it.trail.clone(),
                what: What::Differs(Difference { path: Path::default(), ..it }),
            })
            .collect()
    }

    /// The differences that some key which has had a hand in them doesn't take for stricter.
    fn unaccepted(&self, run: &Run<'_>, id: usize, states: [&Value; 3]) -> Vec<Loss<'a>> {
        let images = self.output.release().images;
        let first_later = self.floor.images.replacements.entries.len();
        let is_same_text = |wanted: &str, found: &str| {
            images.may_have_rewritten(wanted, found) && images.replacements.apply(wanted, first_later, drop) == wanted
        };
        let between = |states| differences::between(id, states, &run.release, &is_same_text);
        let all = between(states);
        if all.is_empty() {
            return Vec::new();
        }
        let by_step = run
            .steps_of(id)
            .iter()
            .map(|step| (rules::name_of(step.key), between([&step.before, &step.after, states[2]])));
        let by_step: Vec<_> = by_step.filter(|(key, _)| !key.is_empty()).collect();
        let loss = |difference: Difference| {
            let has_a_hand = |own: &[Difference]| own.iter().any(|it| are_related(&it.trail, &difference.trail));
            let mut keys = by_step.iter().filter(|(_, own)| has_a_hand(own)).map(|(key, _)| *key).peekable();
            let key = match keys.peek() {
                Some(_) => keys.find(|key| !self.is_stricter(run, id, key, &difference, &difference.wanted))?,
                None => "",
            };
            Some(Loss { object: id, key, trail: difference.trail.clone(), what: What::Differs(difference) })
        };
        all.into_iter().filter_map(loss).collect()
    }

    fn is_stricter(&self, run: &Run<'_>, id: usize, key: &str, difference: &Difference, wanted: &Value) -> bool {
        let Difference { path, found, .. } = difference;
        let is_there = |plan: &&Plan<'_>| path.starts_with(&plan.workload.template_path);
        let pick = |plans| plans_of(plans, id).iter().find(is_there).or(plans_of(plans, id).first());
        let workload: Option<&Workload<'_>> = pick(self.output.plans).map(|plan| &plan.workload);
        let departure = Departure { path, wanted, found, workload, surroundings: self.output.surroundings };
        let accepts = |settings: &Settings<'_>| {
            settings.keys().iter().any(|it| it.name().name == key && it.is_stricter(&departure))
        };
        match pick(&run.plans) {
            Some(plan) => accepts(&plan.settings),
            None => accepts(&Settings::resolve(run.policy.rules.iter().collect(), run.release.cluster.version())),
        }
    }
}

/// Removing a container and adding another can't be told from renaming it.
fn renames_a_named_container(floor: &Plan<'_>, later: &Plan<'_>) -> bool {
    let [old, new] = [floor, later].map(|plan| HashSet::from_iter(plan.container_names()));
    let is_named = |name: &&str| floor.settings.rules.iter().any(|rule| rule.scope.names_container(name));
    !new.is_subset(&old) && old.difference(&new).any(is_named)
}
