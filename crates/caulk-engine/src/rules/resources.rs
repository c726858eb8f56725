//! `resources`: fills each absent request and limit, and never leaves a limit below a request.

use std::collections::BTreeMap;

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_k8s::usage::{STANDARD_RESOURCES, Side};
use caulk_k8s::{Container, Quantity, Role, Version, Workload, decode, limit_ranges, resource, usage};
use caulk_yaml::{NULL, Text, Value, words};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity as QuantityField;
use schemars::JsonSchema;
use serde::Deserialize;

use super::editor::Editor;
use super::enforcement::Lack;
use super::grounds::{Ground, Grounds};
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use super::waiver::{Control, Waivers};
use crate::report::{Finding, Id};
use crate::surroundings::Surroundings;

const REQUESTS: Control = Control("requests");
const LIMITS: Control = Control("limits");

type Amounts = BTreeMap<String, QuantityField>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Resources {
    /// A request is filled where the container has neither it nor a limit, which would stand in for it.
    #[schemars(with = "Amounts")]
    requests: Value,
    /// A limit is filled where the container has none, and raised to the request if that is higher.
    #[schemars(with = "Amounts")]
    limits: Value,
    /// A request that is lower, or absent, is raised to this. One that a limit only implies is written out.
    #[schemars(with = "Amounts")]
    min: Value,
}

impl Setting for Resources {
    fn spelling_of(_: &str) -> Option<String> {
        Some("{requests: {cpu: 10m, memory: 64Mi}}".into())
    }

    fn check(&self) -> Result<(), Invalid> {
        check_amounts(&self.requests).at("requests")?;
        check_amounts(&self.limits).at("limits")?;
        check_amounts(&self.min).at("min")?;
        match self.min.entries().iter().find(|(name, _)| !usage::can_overcommit(name)) {
            Some((name, _)) => {
                Err(Invalid::new("a request for this must equal its limit", "put it under `limits`").at(name).at("min"))
            }
            None => Ok(()),
        }
    }

    fn refine(&mut self, later: &Self) {
        for (earlier, later) in
            [(&mut self.requests, &later.requests), (&mut self.limits, &later.limits), (&mut self.min, &later.min)]
        {
            if later.is_set() {
                *earlier = overlay(earlier, later, Mode::Override, "resources");
            }
        }
    }

    fn below(&self, floor: &Self, _: Version) -> Vec<Text> {
        let is_lower =
            floor.min.entries().iter().any(|(name, least)| Quantity::of(&self.min[name]) < Quantity::of(least));
        Vec::from_iter(is_lower.then(|| "min".into()))
    }
}

fn check_amounts(amounts: &Value) -> Result<(), Invalid> {
    decode::check::<Amounts>(amounts)?;
    amounts.entries().iter().try_for_each(|(name, amount)| {
        if !usage::is_container_resource(name) {
            Err(Invalid::new(format!("`{name}` is not a resource"), words::did_you_mean(name, &STANDARD_RESOURCES))
                .at(name))
        } else if Quantity::of(amount).is_some_and(|amount| amount < Quantity::ZERO) {
            Err(Invalid::new("this amount is negative", "use 0 or more").at(name))
        } else {
            Ok(())
        }
    })
}

impl Key for Resources {
    const DECLARATION: Declaration =
        Declaration::new(Effect::Fills, Reach::Containers).with_controls(&[REQUESTS, LIMITS]);

    /// A lower limit, or a higher request.
    fn is_stricter(&self, departure: &Departure<'_>) -> bool {
        let mut fields = departure.path.fields().rev();
        let (Some(name), Some(side), Some(container), Some(wanted)) =
            (fields.next(), fields.next(), departure.container(), Quantity::of(departure.wanted))
        else {
            return false;
        };
        let of_the_pod = departure.workload.map_or(&NULL, |workload| &workload.spec()["resources"]);
        let amount = |side| Quantity::of(container.resource(side, name).or(&of_the_pod[side][name]));
        match side {
            // For memory and processor time, a limit of zero is none.
            "limits" => amount(side)
                .is_some_and(|limit| limit <= wanted && (limit > Quantity::ZERO || !usage::can_overcommit(name))),
            _ if self.min[name].is_set() => amount(side) >= Some(wanted),
            _ => amount(side).or(amount("limits")) >= Some(wanted),
        }
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let given = editor.snapshot();
        for (container, settings) in covered(resolved, &given).filter(|(_, settings)| settings.min.has_children()) {
            settings.min.entries().iter().for_each(|(name, _)| settings.raise(name, container, &given, editor));
        }
        let workload = editor.snapshot();
        for (container, defaults) in covered(resolved, &workload) {
            let defaults = &defaults.unwaived(container, editor.waivers);
            let only_limited = defaults.limits.entries().iter().filter(|(name, _)| defaults.requests[name].is_null());
            for (name, _) in defaults.requests.entries().iter().chain(only_limited) {
                defaults.fill(name, container, &workload, editor);
            }
        }
    }

    fn lacks(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        _: &Surroundings<'_>,
    ) -> Vec<Lack> {
        let mut lacks = Vec::new();
        for (container, settings) in covered(resolved, workload) {
            let amount =
                |side: &str, name: &str| container.resource(side, name).or(&workload.spec()["resources"][side][name]);
            let requests = settings.requests.entries().iter().filter(|(name, _)| settings.min[name].is_null());
            let asked =
                requests.map(|(name, it)| (REQUESTS, name, it, amount("requests", name).or(amount("limits", name))));
            let asked = asked
                .chain(settings.limits.entries().iter().map(|(name, it)| (LIMITS, name, it, amount("limits", name))));
            let lack = |control: Control, name: &str, what: String| {
                Lack::new(control, container.path(&["resources", control.name(), name]), format!("{container} {what}"))
            };
            let is_some = |amount: &Value| Quantity::of(amount) > Some(Quantity::ZERO);
            for (control, name, _, own) in
                asked.filter(|(.., wanted, own)| own.is_null() || is_some(wanted) && !is_some(own))
            {
                let what = format!("has no {name} {}", control.name().trim_end_matches('s'));
                lacks.push(
                    lack(control, name, what).because(own.is_set().then_some("it has 0 there, which means none")),
                );
            }
            for (name, least) in settings.min.entries().iter().filter_map(|(name, it)| Some((name, Quantity::of(it)?)))
            {
                let own = amount("requests", name).or(&workload.spec()["resources"]["limits"][name]);
                let what = format!("has no {name} request of {least} or more");
                lacks.extend((Quantity::of(own) < Some(least)).then(|| lack(REQUESTS, name, what)));
            }
        }
        lacks
    }

    fn grounds(resolved: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.all.kinds.insert("LimitRange", &["/spec/limits"]);
        grounds.pod(&["resources"]);
        for (container, settings) in grounds.containers(resolved) {
            grounds.note(Ground::Filled, container.path(&["resources"]));
            for (name, _) in settings.min.entries() {
                grounds.note(Ground::Same, container.path(&["resources", "requests", name]));
            }
        }
    }
}

fn covered<'w, 'r>(
    resolved: &'r Resolved<'_, Resources>,
    workload: &'w Workload<'_>,
) -> impl Iterator<Item = (Container<'w>, &'r Resources)> {
    let containers = workload.containers().filter(|container| container.role != Role::Ephemeral);
    containers.filter_map(|container| Some((container, resolved.for_container(container.name())?)))
}

fn is_the_pods(name: &str, workload: &Workload<'_>) -> bool {
    ["requests", "limits"].iter().any(|side| workload.spec()["resources"][side][name].is_set())
}

impl Resources {
    fn unwaived(&self, container: Container<'_>, waivers: &Waivers<'_>) -> Self {
        let unless =
            |control, amounts: &Value| if waivers.accept(control, container) { Value::Null } else { amounts.clone() };
        Self { requests: unless(REQUESTS, &self.requests), limits: unless(LIMITS, &self.limits), min: Value::Null }
    }

    fn raise(&self, name: &str, container: Container<'_>, workload: &Workload<'_>, editor: &mut Editor<'_, '_>) {
        if editor.waivers.accept(REQUESTS, container) {
            return;
        }
        let path = |side: &str| container.path(&["resources", side, name]);
        let (own, limit, least) =
            (container.resource("requests", name), container.resource("limits", name), &self.min[name]);
        let request = own.or(limit).or(&self.requests[name]);
        let is_lower = |amount: &Value| Quantity::of(amount) < Quantity::of(least);
        let raises_limit = limit.is_set() && is_lower(limit);
        if own.is_set() && !is_lower(own) && !raises_limit {
            return;
        } else if raises_limit && Quantity::of(limit) == Some(Quantity::ZERO) {
            let message =
                format!("{container} gets no minimum for {name}: its limit of 0 means none, and allows no request");
            return editor.tell(path("requests"), Finding::warning(Id::DefaultSkipped, message));
        } else if is_the_pods(name, workload) {
            let message = format!("{container} gets no minimum for {name}, which the pod sets as a whole");
            return editor.tell(path("requests"), Finding::note(Id::DefaultSkipped, message));
        } else if is_lower(request) {
            editor.set(&path("requests"), least, "the request was below the minimum");
        } else {
            editor.set(&path("requests"), request, "a minimum needs the request written out");
        }
        if raises_limit {
            editor.set(&path("limits"), least, "the limit must reach the request");
            let message =
                format!("the {name} limit of {container} goes up from {} to the minimum", caulk_yaml::inline(limit));
            editor.tell(path("limits"), Finding::warning(Id::ResourcesClamped, message));
        }
        if own.is_set() || limit.is_null() || is_lower(limit) {
            tell_of_autoscaler(name, container, workload, editor);
        }
    }

    fn fill(&self, name: &str, container: Container<'_>, workload: &Workload<'_>, editor: &mut Editor<'_, '_>) {
        let path = |side: &str| container.path(&["resources", side, name]);
        let own_request = container.resource("requests", name);
        if container.resource("limits", name).is_set() {
            return;
        }
        if is_the_pods(name, workload) {
            let message = format!("{container} gets no default for {name}, which the pod sets as a whole");
            return editor.tell(path("requests"), Finding::note(Id::DefaultSkipped, message));
        }

        let (request, limit) = (own_request.or(&self.requests[name]), &self.limits[name]);
        if own_request.is_null() && request.is_set() {
            editor.set(&path("requests"), request, "the container had no such request");
        }
        let must_equal = !usage::can_overcommit(name) && request.is_set();
        if must_equal || limit.is_set() && Quantity::of(limit) < Quantity::of(request) {
            editor.set(&path("limits"), request, "the limit must reach the request");
            if let Some((request, limit)) = Quantity::of(request).zip(Quantity::of(limit)).filter(|(a, b)| a != b) {
                let message =
                    format!("the {name} limit of {container} is its request, {request}, and not the default {limit}");
                editor.tell(path("limits"), Finding::warning(Id::ResourcesClamped, message));
            }
        } else if limit.is_set() {
            editor.set(&path("limits"), limit, "the container had no such limit");
        }

        let ranges = editor.surroundings.limit_ranges_of(workload);
        for (side, is_filled) in
            [(Side::Requests, own_request.is_null() && request.is_set()), (Side::Limits, limit.is_set())]
        {
            if let Some(range) = limit_ranges::stating_default(&ranges, side, name).filter(|_| is_filled) {
                let message = format!(
                    "{container} gets the policy's {name} {}, and not the default of LimitRange/{}",
                    side.noun(),
                    resource::name(range)
                );
                editor.tell(path(side.key()), Finding::note(Id::LimitRangeDefault, message));
            }
        }

        if own_request.is_null() && request.or(limit).is_set() {
            tell_of_autoscaler(name, container, workload, editor);
        }
    }
}

/// For a request that is new or higher.
fn tell_of_autoscaler(name: &str, container: Container<'_>, workload: &Workload<'_>, editor: &mut Editor<'_, '_>) {
    let autoscaler = editor.surroundings.autoscaler_of(workload);
    if let Some(autoscaler) = autoscaler.filter(|it| container.is_long_lived() && it.measures(name)) {
        let message = format!("{} measures against the {name} request that {container} now has", autoscaler.resource());
        editor.tell(container.path(&["resources", "requests", name]), Finding::note(Id::AutoscalerRequest, message));
    }
}
