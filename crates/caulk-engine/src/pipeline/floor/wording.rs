//! Says what an object has lost of a floor, and points to the line of a later file that is the likeliest cause.

use caulk_k8s::resource;
use caulk_yaml::{Location, NULL, Path, Text, Value, words};
use indexmap::IndexSet;

use super::differences::Difference;
use super::losses::{Loss, What};
use super::runs::Output;
use crate::pipeline::matching::{self, plans_of};
use crate::pipeline::patching;
use crate::policy::{Floor, Policy, breach};
use crate::report::Finding;
use crate::rules::{Effect, Relaxation, Rule, WrittenKey};

/// `losses` are those of one object, and `locked` has the floor's locked rules.
pub fn errors(losses: &[Loss<'_>], floor: &Floor, locked: &Policy, output: &Output<'_>) -> Vec<Finding> {
    let Some(first) = losses.first() else { return Vec::new() };
    let (id, release) = (first.object, output.surroundings.release);
    let states = release.objects.get(id).map_or([&NULL; 2], |object| [&object.original, &object.value]);
    let object = match &first.what {
        What::Differs(difference) => states[1].or(states[0]).or(&difference.wanted),
        _ => states[1].or(states[0]),
    };
    let matching = locked.rules_matching(release.matchable(id, states[0].or(object)));
    let rule_of = |key: &str| {
        let with_the_key = matching.iter().rfind(|rule| rule.scope.written[key].is_set());
        with_the_key.or(matching.last()).map_or(&floor.scope, |rule| &rule.scope)
    };

    // What a rule says is the cause, and all else follows from it. One `skip` gets round every key.
    let mut deeds = IndexSet::new();
    let mut errors = Vec::new();
    for Loss { key, what, .. } in losses {
        let (deed, by, place) = match what {
            What::Relaxed(Some(by), _) if by.file <= floor.file() => continue,
            What::Relaxed(Some(by), Relaxation::Skip) => ("skips it, against".into(), by, "skip"),
            What::Relaxed(Some(by), Relaxation::Off) => (format!("switches off `{key}` of"), by, *key),
            What::Relaxed(Some(by), Relaxation::Lowered(field)) => (format!("lowers `{key}` ({field}) of"), by, *key),
            What::Ignored(by, id) => (format!("ignores `{}`, a finding of", id.name()), by, "ignore"),
            _ => continue,
        };
        if deeds.insert((by.number, deed.clone())) {
            errors.push(breach(&deed, by.place_of(place), rule_of(key), "").about(id, object, Path::default()));
        }
    }
    if !errors.is_empty() {
        return errors;
    }
    // The first of these that there are explain the rest.
    let rank = |loss: &&Loss<'_>| match &loss.what {
        What::Relaxed(..) | What::Escapes => 0,
        What::Violates(finding) if finding.subject.as_ref().is_some_and(|it| object.at(&it.path).is_set()) => 1,
        _ => 2,
    };
    let best = losses.iter().map(|loss| rank(&loss)).min();
    let shown: Vec<_> = losses.iter().filter(|loss| Some(rank(loss)) == best).collect();
    let clauses: IndexSet<_> = shown.iter().map(|loss| clause(loss, object, output)).collect();
    let path = match &shown[0].what {
        What::Differs(difference) => difference.path.clone(),
        What::Violates(finding) => finding.subject.as_ref().map(|subject| subject.path.clone()).unwrap_or_default(),
        _ => Path::of(&["metadata"]),
    };
    let place = likeliest_cause(shown[0], &path, floor, output);
    let is_at_stake = |key: WrittenKey| match &shown[0].what {
        What::Violates(finding) => key.declaration.shortfalls.contains(&finding.id),
        What::Differs(difference) if difference.path.is_empty() && shown[0].key.is_empty() => {
            key.declaration.effect == Effect::MakesObjects
        }
        _ => key.name == shown[0].key,
    };
    let rule = matching.iter().rfind(|rule| rule.keys.written().any(is_at_stake));
    let error = breach(
        "gets round",
        place,
        rule.map_or(rule_of(""), |rule| &rule.scope),
        &format!(": {}", words::list(clauses, 4)),
    );
    vec![error.about(id, object, path)]
}

fn clause(loss: &Loss<'_>, object: &Value, output: &Output<'_>) -> String {
    let difference = match &loss.what {
        What::Differs(difference) => difference,
        What::Violates(finding) => return finding.message.to_string(),
        _ if loss.trail == ["quota"] => return "its quota no longer applies to it".into(),
        _ if loss.trail == ["container"] => return "a container that the rule names has another name".into(),
        _ => return "the rule no longer applies to it".into(),
    };
    let Difference { path, trail, wanted, found } = difference;
    let mut pods = plans_of(output.plans, loss.object).iter();
    let place = match pods.find_map(|plan| plan.workload.container_at(path)) {
        // The trail has an item's name, where the path has its number.
        Some((container, rest)) if !rest.is_empty() && trail.len() == path.steps().len() => {
            format!("`{}` of {container}", trail[trail.len().saturating_sub(rest.steps().len())..].join("."))
        }
        Some((container, rest)) if !rest.is_empty() => format!("`{rest}` of {container}"),
        _ if trail.is_empty() => "the object".into(),
        _ if path.is_empty() && trail.len() == 1 => format!("its {}", trail[0]),
        _ => format!("`{}`", trail.join(".")),
    };
    let shown = |value: &Value| {
        let differing = value.entries().iter().filter(|(key, _)| wanted[key] != found[key]).cloned();
        let text = caulk_yaml::inline(&if value.is_map() { Value::of_set_entries(differing) } else { value.clone() });
        (text.len() <= 120 && !resource::is_secret(object)).then_some(text)
    };
    let key = if loss.key.is_empty() { String::new() } else { format!(" (`{}`)", loss.key) };
    match (wanted, shown(wanted), shown(found)) {
        (Value::Null, ..) => format!("{place} must be absent{key}"),
        _ if found.is_null() => format!("{place} is missing{key}"),
        (_, Some(wanted), Some(found)) => format!("{place} is {found}, and not {wanted}{key}"),
        _ => format!("{place} differs{key}"),
    }
}

/// Of the later entries for the object, the one that names most of the place. Failing those, one for another object.
fn likeliest_cause(loss: &Loss<'_>, path: &Path, floor: &Floor, output: &Output<'_>) -> Option<Location> {
    /// Every object with a loss looks through these.
    const MOST_OTHERS: usize = 64;
    let (policy, release, id) = (output.policy, output.surroundings.release, loss.object);
    let object = release.objects.get(id)?;
    let state = object.original.or(&object.value);
    let rules: Vec<&Rule> = match plans_of(output.plans, id) {
        [] => matching::rules_for(policy, release, id, state.or(&NULL)),
        plans => plans.iter().flat_map(|plan| plan.settings.rules.clone()).collect(),
    };
    let names: Vec<&str> = path.fields().chain(loss.trail.iter().map(Text::as_str)).chain([loss.key]).collect();
    let score = |written: &Value| {
        let text = written.to_string();
        names.iter().filter(|name| !name.is_empty() && text.contains(**name)).count()
    };
    let mut entries = Vec::new();
    for rule in rules.iter().filter(|rule| rule.scope.file > floor.file()) {
        let keys =
            rule.keys.written().map(|key| (score(&NULL.with(key.name, &rule.scope.written[key.name])), key.name));
        entries
            .extend(keys.max_by_key(|(score, _)| *score).map(|(score, key)| (score, true, rule.scope.place_of(key))));
    }
    let patches =
        patching::entries_for(policy, release, id, state).into_iter().filter(|entry| entry.file > floor.file());
    entries.extend(patches.map(|entry| (score(&entry.as_written), true, Some(entry.location.clone()))));
    let patches = policy.patches.iter().rev().take_while(|entry| entry.file > floor.file()).take(MOST_OTHERS);
    entries.extend(patches.map(|entry| (score(&entry.as_written).min(1), false, Some(entry.location.clone()))));
    for extra in policy.extra_objects.iter().rev().take_while(|extra| extra.file > floor.file()).take(MOST_OTHERS) {
        let is_it = resource::name(&extra.value) == resource::name(state) && extra.value["kind"] == state["kind"];
        entries.push((
            if is_it { score(&extra.value) } else { score(&extra.value).min(1) },
            is_it,
            Some(extra.location.clone()),
        ));
    }
    entries
        .into_iter()
        .max_by_key(|(score, is_its_own, _)| (*score, *is_its_own))
        .and_then(|(.., place)| place)
        .or_else(|| policy.last_setting_after(floor))
}
