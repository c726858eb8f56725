//! Reports each reference that the input met, and that the policy's result doesn't.

use caulk_k8s::references::{Part, Reference, Wanted};
use caulk_k8s::{Name, Resource, Selector, references, resource};
use caulk_yaml::{Path, Value};
use foldhash::HashSet;

use super::state::{Referent, State};
use crate::release::Release;
use crate::report::{Finding, Id, Report};

pub fn report(release: &Release<'_>, unpatched: &[Value], report: &mut Report) {
    let disturbed = disturbed(release, unpatched);
    let is_edited = |id: usize, object: &Value| {
        unpatched.get(id).is_some_and(|before| before["spec"] != object["spec"]) && release.kinds.of(object).is_none()
    };
    if disturbed.is_empty() && !release.present().any(|(id, object)| is_edited(id, object)) {
        return;
    }
    let present = release.present().flat_map(|(id, object)| Referent::all_in(id, object, release));
    let search = Search { before: State::new(disturbed, release), after: State::new(present.collect(), release) };
    // What caulk generates is made for the result.
    for (id, object) in release.present().filter(|(id, _)| !release.objects[*id].is_computed) {
        let mut told = HashSet::default();
        for from in search.after.of_object(id) {
            let all = from.pods.as_ref().map_or_else(|| references::of_object(object), references::of_pod);
            for reference in all.iter().filter(|reference| !reference.is_optional()) {
                let astray = || is_edited(id, object).then(|| search.led_astray(from, reference, &unpatched[id]))?;
                if let Some((path, need)) =
                    search.unmet(from, reference).or_else(astray).filter(|(_, need)| told.insert(need.clone()))
                {
                    report.add(Finding::warning(Id::ReferenceBroken, need).about(id, object, path));
                }
            }
        }
    }
}

/// The objects that the policy removes, or changes in what references look for, as they were.
fn disturbed<'a>(release: &'a Release<'_>, unpatched: &'a [Value]) -> Vec<Referent<'a>> {
    let mut found = Vec::new();
    for (id, (before, object)) in unpatched.iter().zip(&release.objects).enumerate() {
        if *before == object.value || resource::is_generated(before) {
            continue;
        }
        let (old, mut new) = (Referent::all_in(id, before, release), Referent::all_in(id, &object.value, release));
        let is_undisturbed =
            |old: Referent<'a>| new.next().is_some_and(|new| old.is(&new) && !old.may_fall_short_as(&new));
        if !old.into_iter().all(is_undisturbed) {
            found.extend(Referent::all_in(id, before, release));
        }
    }
    found
}

struct Search<'a> {
    /// Only what is disturbed.
    before: State<'a>,
    after: State<'a>,
}

/// The place of a reference, and a sentence on what it misses.
type Unmet = Option<(Path, String)>;

impl<'a> Search<'a> {
    fn unmet(&self, from: &Referent<'a>, reference: &Reference<'_>) -> Unmet {
        match &reference.to {
            Wanted::Named(name) => self.by_name(from, reference, name),
            Wanted::Selected(kind, selector) => self.by_selector(from, reference, kind, selector),
            Wanted::Itself => self.lost_part(reference, from),
        }
    }

    /// The policy has changed the reference itself, which was as in `earlier`.
    fn led_astray(&self, from: &Referent<'a>, reference: &Reference<'_>, earlier: &Value) -> Unmet {
        let namespace = reference.namespace().or(from.namespace).filter(|_| !reference.crosses_namespaces());
        let targets: Vec<_> = match &reference.to {
            Wanted::Named(name) => self.after.named(namespace, name).collect(),
            Wanted::Selected(kind, selector) => {
                let (old, targets) = (
                    Selector::of(earlier.at(&reference.path)),
                    Vec::from_iter(self.after.selected(namespace, kind, selector)),
                );
                if targets.is_empty() && !old.is_empty() {
                    let lost = describe(self.after.selected(namespace, kind, &old).next()?);
                    return Some((
                        reference.path.clone(),
                        format!("the policy changes its selector, which then misses {lost}"),
                    ));
                }
                targets
            }
            Wanted::Itself => return None,
        };
        reference.parts.iter().find_map(|(path, part)| match part {
            Part::Port(port) if earlier.at(path) != *port && targets.iter().all(|it| it.lacks_port(port)) => {
                let whose = describe(targets.first()?);
                Some((
                    path.clone(),
                    format!(
                        "the policy makes it need the port `{}`, which is none of {whose}",
                        port.stringified().str()
                    ),
                ))
            }
            _ => None,
        })
    }

    fn by_name(&self, from: &Referent<'a>, reference: &Reference<'_>, name: &Name) -> Unmet {
        let namespace = reference.namespace().or(from.namespace);
        let mut now = self.after.named(namespace, name).peekable();
        if now.peek().is_some() {
            return now.find_map(|target| self.lost_part(reference, target));
        }
        let gone = self.before.named(namespace, name).next()?;
        let fate = if self.after.of_object(gone.id).is_empty() { "removes" } else { "renames or moves" };
        let who = if from.pods.is_some() { "its pods use" } else { "it needs" };
        Some((reference.path.clone(), format!("{who} {name}, which the policy {fate}")))
    }

    fn by_selector(&self, from: &Referent<'a>, reference: &Reference<'_>, kind: &str, selector: &Selector) -> Unmet {
        // An empty selector is for whatever there is, and a Service's for nothing.
        if selector.is_empty() && (reference.parts.is_empty() || resource::kind(from.object) == "Service") {
            return None;
        }
        let namespace = from.namespace.filter(|_| !reference.crosses_namespaces());
        let is_within_reach =
            |it: &Referent<'_>| namespace.zip(it.namespace).is_none_or(|(ours, theirs)| ours == theirs);
        self.before.selected(namespace, kind, selector).find_map(|old| {
            let fate = match self.after.counterpart(old) {
                Some(new) if !selector.matches(new.labels()) => "relabels",
                Some(new) if !is_within_reach(new) => "moves",
                Some(new) => return self.lost_part(reference, new),
                None if selector.is_empty() || self.after.selected(namespace, kind, selector).next().is_some() => {
                    return None;
                }
                None => "removes",
            };
            Some((reference.path.clone(), format!("it selects {}, which the policy {fate}", describe(old))))
        })
    }

    fn lost_part(&self, reference: &Reference<'_>, target: &Referent<'a>) -> Unmet {
        let earlier = self.before.counterpart(target)?;
        let (path, part) = reference.parts.iter().find(|(_, part)| earlier.loses(*part, target))?;
        let (noun, name) = match part {
            Part::Port(port) => ("port", port),
            Part::Container(name) => ("container", name),
            Part::Key(key) => ("key", key),
        };
        let (name, whose) = (name.stringified(), describe(target));
        Some((path.clone(), format!("it needs the {noun} `{}` of {whose}, which the policy takes away", name.str())))
    }
}

fn describe(referent: &Referent<'_>) -> String {
    let name = Resource::of(referent.object);
    if referent.pods.is_some() && name.kind != "Pod" { format!("the pods of {name}") } else { name.to_string() }
}
