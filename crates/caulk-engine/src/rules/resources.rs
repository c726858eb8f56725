//! `resources`: fills each absent request and limit, and never leaves a limit below a request.

use std::collections::BTreeMap;

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::patch::overlay::{Mode, overlay};
use caulk_k8s::usage::{STANDARD_RESOURCES, Side};
use caulk_k8s::{Container, Quantity, Role, Workload, decode, limit_ranges, resource, usage};
use caulk_yaml::{NULL, Value, words};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity as QuantityField;
use schemars::JsonSchema;
use serde::Deserialize;

use super::editor::Editor;
use super::grounds::{Ground, Grounds};
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use crate::report::{Finding, Id};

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
}

impl Setting for Resources {
    fn spelling_of(_: &str) -> Option<String> {
        Some("{requests: {cpu: 10m, memory: 64Mi}}".into())
    }

    fn check(&self) -> Result<(), Invalid> {
        check_amounts(&self.requests).at("requests")?;
        check_amounts(&self.limits).at("limits")
    }

    fn refine(&mut self, later: &Self) {
        for (earlier, later) in [(&mut self.requests, &later.requests), (&mut self.limits, &later.limits)] {
            if later.is_set() {
                *earlier = overlay(earlier, later, Mode::Override, "resources");
            }
        }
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
    const DECLARATION: Declaration = Declaration::new(Effect::Fills, Reach::Containers);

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
            _ => amount(side).or(amount("limits")) >= Some(wanted),
        }
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let workload = editor.snapshot();
        for container in workload.containers().filter(|container| container.role != Role::Ephemeral) {
            let Some(defaults) = resolved.for_container(container.name()) else { continue };
            let only_limited = defaults.limits.entries().iter().filter(|(name, _)| defaults.requests[name].is_null());
            for (name, _) in defaults.requests.entries().iter().chain(only_limited) {
                defaults.fill(name, container, &workload, editor);
            }
        }
    }

    fn grounds(resolved: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        grounds.all.kinds.insert("LimitRange", &["limits"]);
        grounds.pod(&["resources"]);
        for (container, _) in grounds.containers(resolved) {
            grounds.note(Ground::Filled, container.path(&["resources"]));
        }
    }
}

impl Resources {
    fn fill(&self, name: &str, container: Container<'_>, workload: &Workload<'_>, editor: &mut Editor<'_, '_>) {
        let path = |side: &str| container.path(&["resources", side, name]);
        let own_request = container.resource("requests", name);
        if container.resource("limits", name).is_set() {
            return;
        }
        if ["requests", "limits"].iter().any(|side| workload.spec()["resources"][side][name].is_set()) {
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

        let is_request_filled = own_request.is_null() && request.or(limit).is_set() && container.is_long_lived();
        if let Some(autoscaler) =
            editor.surroundings.autoscaler_of(workload).filter(|it| is_request_filled && it.measures(name))
        {
            let message =
                format!("{} measures against the {name} request that {container} now has", autoscaler.resource());
            editor.tell(path("requests"), Finding::note(Id::AutoscalerRequest, message));
        }
    }
}
