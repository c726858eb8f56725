//! Applies the keys that are for objects of any kind. Workloads are mended afterwards, and see the result.

use caulk_k8s::resource::GENERATED_FOR;
use caulk_k8s::{Scoped, resource};
use caulk_yaml::Value;

use super::matching;
use super::matching::Resolver;
use crate::policy::Policy;
use crate::release::{Object, Release};
use crate::report::{Cause, Finding, Id, Report};
use crate::rules::{Plan, Rule, WrittenKey};

/// `plans` were matched before any object changed, and lose those whose workload is removed.
pub fn edit_given<'p>(policy: &'p Policy, release: &mut Release<'p>, plans: &mut Vec<Plan<'p>>, report: &mut Report) {
    if !policy.keys().any(WrittenKey::changes_any_object) {
        return;
    }
    let had_objects = release.present().next().is_some();
    let rules_of = |id: usize, release: &Release<'_>| match matching::plans_of(plans, id) {
        [] => matching::rules_for(policy, release, id, &release.objects[id].value),
        own => matching::in_order(own.iter().flat_map(|plan| plan.settings.rules.clone()).collect()),
    };
    edit(
        release.present().map(|(id, _)| id).filter(|id| release.is_in_focus(*id)).collect(),
        rules_of,
        release,
        report,
    );
    if had_objects && release.present().next().is_none() {
        let warning =
            Finding::warning(Id::ObjectRemoved, "the rules remove every object, which to Helm means the whole release");
        report.add(warning.help("narrow their targets"));
    }
    plans.retain(|plan| release.objects[plan.workload.id].value.is_set());
    release.refresh(plans.iter_mut().map(|plan| &mut plan.workload));
}

/// Objects that keys have just generated get their turn too.
pub fn edit_generated<'p>(policy: &'p Policy, release: &mut Release<'p>, report: &mut Report) {
    if policy.keys().any(WrittenKey::changes_any_object) {
        let is_new =
            |&(id, object): &(usize, &Value)| release.objects[id].is_computed && resource::is_generated(object);
        let ids = release.present().filter(is_new).map(|(id, _)| id).collect();
        edit(ids, |id, release| matching::rules_for(policy, release, id, &release.objects[id].value), release, report);
    }
}

fn edit<'p>(
    ids: Vec<usize>,
    rules_of: impl Fn(usize, &Release<'_>) -> Vec<&'p Rule> + Sync + Send,
    release: &mut Release<'_>,
    report: &mut Report,
) {
    let edited = report.gather_with(ids, Resolver::default, |resolver, id, report| {
        (id, resolver.settings(rules_of(id, release), release).edit_object(id, release, report))
    });
    for (id, object) in edited {
        release.objects[id].value = object;
    }
}

/// What an earlier run generated for a workload goes when that does.
pub fn remove_orphans(release: &mut Release<'_>, report: &mut Report) {
    let mut removed = Scoped::default();
    let is_removed = |object: &&Object| object.value.is_null() && object.original.is_set();
    if !release.objects.iter().any(|object| is_removed(&object)) {
        return;
    }
    for object in release.objects.iter().filter(is_removed) {
        let identity = release.identity(&object.original);
        removed.insert(identity.namespace(), identity.name().to_string(), ());
    }
    let is_orphan = |object: &Value| {
        let owner = resource::annotation(object, GENERATED_FOR).as_text();
        owner.is_some_and(|owner| removed.first(release.home_of_owner(object), owner.to_string()).is_some())
    };
    let orphans: Vec<usize> = release.present().filter(|(_, object)| is_orphan(object)).map(|(id, _)| id).collect();
    for id in orphans {
        let orphan = std::mem::take(&mut release.objects[id].value);
        report.record(id, &orphan, &Value::Null, || Cause::new("remove", "its workload is removed", ""));
    }
}
