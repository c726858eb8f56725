//! Decides which workloads are tried, and gathers what is known of each.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use caulk_engine::error::Error;
use caulk_engine::host::Run;
use caulk_engine::report::Id;
use caulk_engine::rules::Rule;
use caulk_engine::surroundings::{LockedImage, Surroundings};
use caulk_engine::targeting::Pods;
use caulk_engine::{rules, targeting};
use caulk_k8s::pod_security::{Control, FailedCheck, HOST_NAMESPACES, Level, Standard};
use caulk_k8s::{Container, Labels, PROBES, Resource, Role, Workload, resource};
use caulk_yaml::{NULL, Value, map};

use crate::pod;
use crate::pod::LABEL;
use crate::render::Render;
use crate::subject::{Guess, Member, Mount, Subject, is_storage};

pub struct Selection {
    pub subjects: Vec<Subject>,
    /// Each with the reason.
    pub left_out: Vec<(Resource, String)>,
}

/// `run` is that of the user's policy, and `namespace` the one that the pods will start in.
pub fn select(render: Render<'_>, run: &Run<'_>, namespace: &str) -> Result<Selection, Error> {
    let surroundings = Surroundings::new(&run.release);
    let objects = |run: &Run<'_>| Vec::from_iter(run.release.objects.iter().map(|object| object.value.clone()));
    let no_guesses = map! {"probes" => map! {"guess" => false}};
    let without_guesses = render.with_rule(&no_guesses, objects)?;
    let as_if_proven = map! {"triedWith" => map! {}, "ignore" => Value::list([Id::ProbeGuessed.name()])};
    let with_guesses = render.with_rule(&as_if_proven, objects)?;
    let (with_guesses, without_guesses) = (&with_guesses, &without_guesses);
    let picker = Picker { render, run, surroundings: &surroundings, namespace, with_guesses, without_guesses };
    let mut selection = Selection { subjects: Vec::new(), left_out: Vec::new() };
    for workload in surroundings.workloads().iter().filter(|workload| run.release.is_top_level(workload)) {
        match picker.choose(workload)? {
            Pick::Try(subject) => selection.subjects.push(*subject),
            Pick::LeaveOut(reason) => selection.left_out.push((workload.resource(), reason)),
        }
    }
    selection.left_out.dedup();
    Ok(selection)
}

/// A workload whose selector would take in a trial pod. Only one that names no label that it wants can.
pub fn adopter(run: &Run<'_>) -> Option<Resource> {
    let labels = map! {LABEL => "any"};
    let workloads = run.release.workloads();
    let adopts = |workload: &&Workload<'_>| {
        let selector = workload.selector();
        !selector.is_empty() && selector.matches(Labels::of(&labels))
    };
    workloads.iter().find(adopts).map(Workload::resource)
}

enum Pick {
    Try(Box<Subject>),
    /// With the reason.
    LeaveOut(String),
}

struct Picker<'a> {
    render: Render<'a>,
    run: &'a Run<'a>,
    surroundings: &'a Surroundings<'a>,
    namespace: &'a str,
    /// The objects with the probes that a trial may prove, which is any guess that the policy doesn't rule out.
    with_guesses: &'a [Value],
    /// The objects as they would be if the policy guessed no probe.
    without_guesses: &'a [Value],
}

impl Picker<'_> {
    fn violations(&self, workload: &Workload<'_>) -> Vec<FailedCheck> {
        Standard { level: Level::Restricted, version: self.surroundings.version() }.violations(workload)
    }

    /// Why no pod may be started for a workload.
    fn obstacle(&self, workload: &Workload<'_>) -> Option<String> {
        let spec = workload.spec();
        let is_privilege =
            |violation: &FailedCheck| violation.level == Level::Baseline && violation.control != Control::HostPorts;
        let reason = if resource::is_hook(&workload.value) {
            "it is a hook"
        } else if workload.runs_to_completion() {
            "it runs to completion, as a Job does"
        } else if HOST_NAMESPACES.iter().any(|field| spec[field].is_true())
            || workload.volumes().iter().any(|volume| volume["hostPath"].is_set())
        {
            "it asks for the host"
        } else if self.violations(workload).iter().any(is_privilege) {
            "it asks for privileges"
        } else if spec["resourceClaims"].has_children() {
            "it claims devices"
        } else if workload.is_windows() {
            "it runs on Windows"
        } else if workload.borrows_template()
            || !spec["containers"].has_children()
            || workload.containers().any(|container| container.value["image"].str().trim().is_empty())
            || self.run.release.workloads_in(workload.id, &workload.value).count() > 1
        {
            "its controller makes the pod from more than this template"
        } else {
            let other = workload.namespace.as_ref().filter(|own| *own != self.namespace)?;
            return Some(format!("it is in the namespace {other}"));
        };
        Some(reason.into())
    }

    fn choose(&self, mended: &Workload<'_>) -> Result<Pick, Error> {
        let Some(original) = self.run.release.original_of(mended) else {
            return Ok(Pick::LeaveOut("the policy adds it, so it has no control".into()));
        };
        if let Some(reason) = self.obstacle(&original).or_else(|| self.obstacle(mended)) {
            return Ok(Pick::LeaveOut(reason));
        }
        let target = self.target(mended);
        let value = |run: &Run<'_>| run.release.objects[mended.id].value.clone();
        let with =
            |settings: Value| self.render.with_rule(&map! {"target" => &target, "podSecurity" => settings}, value);
        let views = Views {
            original: &original,
            mended,
            with_guesses: Workload { value: self.with_guesses[mended.id].clone(), ..mended.clone() },
            without_guesses: Workload { value: self.without_guesses[mended.id].clone(), ..mended.clone() },
            without_security: Workload { value: with(false.into())?, ..mended.clone() },
            without_paths: Workload { value: with(map! {"writablePaths" => Value::list([""; 0])})?, ..mended.clone() },
        };
        let asked = self.violations(&views.without_security);
        let containers = || mended.containers().filter(|container| container.role != Role::Ephemeral);
        let members: Vec<_> = containers().map(|container| self.member(container, &views, &asked)).collect();

        let falls_short = self.violations(mended).iter().any(|violation| violation.is_absence);
        let is_in_question = |member: &Member| {
            member.guess.is_some() || member.is_on_trial && (falls_short || is_hardened_by_guess(member, &asked))
        };
        if !members.iter().any(is_in_question) {
            let asks_for_root =
                asked.iter().any(|violation| violation.level == Level::Restricted && !violation.is_absence);
            let reason =
                if asks_for_root { "it asks for root or privileges" } else { "the policy leaves no question open" };
            return Ok(Pick::LeaveOut(reason.into()));
        }

        let mut ports =
            mended.containers().flat_map(Container::ports).filter_map(|port| port["containerPort"].as_int());
        let has_probe = |it: Container<'_>| it.value["readinessProbe"].or(&it.value["startupProbe"]).has_children();
        Ok(Pick::Try(Box::new(Subject {
            id: mended.id,
            resource: mended.resource(),
            control: pod::of(&with_images_of(&original, mended)),
            service_ports: self.service_ports(mended),
            has_readiness_probe: original.containers().any(has_probe),
            declares_low_port: ports.any(|port| port < 1024),
            has_claim: !mended.claim_templates().is_empty() || mended.volumes().iter().any(is_storage),
            sysctls: views.without_security.security()["sysctls"].clone(),
            target,
            members,
        })))
    }

    fn target(&self, workload: &Workload<'_>) -> Value {
        let is_namesake =
            |other: &&Value| resource::name(other) == workload.name() && resource::kind(other) == workload.kind.kind;
        let has_namesake = self.run.release.values().filter(is_namesake).count() > 1;
        let target = targeting::naming(workload);
        if has_namesake { target.with("namespace", workload.namespace.as_deref().unwrap_or("default")) } else { target }
    }

    fn member(&self, container: Container<'_>, views: &Views<'_>, asked: &[FailedCheck]) -> Member {
        let name = container.name();
        let without_security = container_named(&views.without_security, name).unwrap_or(container);
        let is_its_own = |violation: &FailedCheck| {
            violation.path.steps().starts_with(without_security.path(&["securityContext"]).steps())
                || ["runAsUser", "runAsNonRoot"]
                    .iter()
                    .any(|field| violation.path == without_security.effective_path(field))
        };
        let asks = asked.iter().any(|violation| !violation.is_absence && is_its_own(violation));
        let uid = |it: Container<'_>| it.effective("runAsUser").as_int().and_then(|uid| u32::try_from(uid).ok());
        let is_read_only = |it: Container<'_>| it.security()["readOnlyRootFilesystem"].is_true();
        let mount_paths =
            |it: Container<'_>| Vec::from_iter(mounts(it, views.mended).into_iter().map(|mount| mount.path));
        let mut writable_paths = mount_paths(container);
        let others = container_named(&views.without_paths, name).map(mount_paths).unwrap_or_default();
        writable_paths.retain(|path| !others.contains(path));
        let image = self.surroundings.image_of(container, views.mended);
        let locked = image.in_lock();
        let volumes = locked.and_then(|image| image.same(|facts| &facts.volumes));
        let empty_volumes = volumes.into_iter().flatten().filter(|volume| !volume.has_files);
        let own_security = container_named(views.original, name).map_or(&NULL, Container::security);
        Member {
            name: name.into(),
            is_init: container.role == Role::Init,
            image: rules::TriedWith::tie(container, self.surroundings),
            container: container.value.with("securityContext", own_security),
            is_on_trial: !asks && self.is_covered(views.mended, name),
            has_own_uid: uid(without_security).is_some(),
            has_own_seccomp: without_security.effective("seccompProfile").is_set(),
            policy_uid: uid(container).filter(|_| uid(without_security).is_none()),
            image_uid: locked.and_then(|image| *image.same(|facts| &facts.uid)?),
            account: locked.and_then(LockedImage::account).map(|account| account.uid),
            empty_volumes: empty_volumes.map(|volume| volume.path.clone()).collect(),
            wants_read_only: is_read_only(container) && !is_read_only(without_security),
            writable_paths,
            added_capabilities: without_security.added_capabilities().map(String::from).collect(),
            mounts: mounts(without_security, &views.without_security),
            guess: guess(
                container_named(&views.with_guesses, name).unwrap_or(container),
                container_named(&views.without_guesses, name).unwrap_or(container),
            ),
        }
    }

    /// Whether `podSecurity` is on for a container, at any level.
    fn is_covered(&self, workload: &Workload<'_>, container: &str) -> bool {
        let mut object = self.run.release.matchable(workload.id, &workload.value);
        object.pods = Pods::One(workload.template());
        let applies = |rule: &&Rule| rule.scope.covers(Some(container)) && rule.scope.matches(object);
        let last_first = || self.render.policy.rules.iter().rev().filter(applies);
        let key = last_first().find_map(|rule| rule.keys.written().find(|key| key.name == "podSecurity"));
        key.is_some_and(|key| key.asks_for_something) && last_first().find_map(|rule| rule.scope.skip) != Some(true)
    }

    fn service_ports(&self, workload: &Workload<'_>) -> BTreeSet<u16> {
        let mut numbers = BTreeSet::new();
        for service in self.surroundings.services_of(workload) {
            for port in
                service["spec"]["ports"].items().iter().filter(|port| matches!(port["protocol"].str(), "" | "TCP"))
            {
                let target = port["targetPort"].or(&port["port"]);
                let named = workload.containers().flat_map(Container::ports).find(|own| own["name"] == *target);
                let number = named.map_or(target, |own| &own["containerPort"]).as_int();
                numbers.extend(number.and_then(|number| u16::try_from(number).ok()).filter(|&number| number > 0));
            }
        }
        numbers
    }
}

/// What the lock's facts fill is no guess. Nor is there one if the pod has no `violations` without `podSecurity`.
fn is_hardened_by_guess(member: &Member, violations: &[FailedCheck]) -> bool {
    let is_user_from_lock =
        member.image_uid.is_some_and(|uid| uid != 0 && member.policy_uid.is_none_or(|own| own == uid));
    member.wants_read_only || !violations.is_empty() && !is_user_from_lock
}

/// One workload under variants of the policy. Their differences tell what each setting does to it.
struct Views<'a> {
    original: &'a Workload<'a>,
    mended: &'a Workload<'a>,
    with_guesses: Workload<'a>,
    /// With `guess: false`.
    without_guesses: Workload<'a>,
    /// With `podSecurity: false`.
    without_security: Workload<'a>,
    /// With no `writablePaths`.
    without_paths: Workload<'a>,
}

pub fn container_named<'a>(workload: &'a Workload<'_>, name: &str) -> Option<Container<'a>> {
    workload.containers().find(|container| container.name() == name)
}

/// The control pulls what the candidates will, since the cluster may reach only a mirror.
fn with_images_of<'k>(original: &Workload<'k>, mended: &Workload<'_>) -> Workload<'k> {
    let mut control = original.clone();
    for container in original.containers() {
        if let Some(moved) = container_named(mended, container.name()) {
            control.value.put(&container.path(&["image"]), moved.value["image"].clone());
        }
    }
    control.value.put(&original.spec_path(&["imagePullSecrets"]), mended.spec()["imagePullSecrets"].clone());
    control
}

fn mounts(container: Container<'_>, workload: &Workload<'_>) -> Vec<Mount> {
    let mut mounts = Vec::new();
    for mount in container.value["volumeMounts"].items() {
        let is_template = workload.claim_templates().iter().any(|claim| resource::name(claim) == mount["name"].str());
        let volume = workload.volumes().iter().find(|volume| volume["name"] == mount["name"]);
        let path = Path::new("/").join(mount["mountPath"].str()).to_string_lossy().into_owned();
        mounts.push(Mount { path, is_claim: is_template || volume.is_some_and(is_storage) });
    }
    mounts
}

fn guess(container: Container<'_>, without_guesses: Container<'_>) -> Option<Guess> {
    let fields = PROBES.into_iter().filter(|field| without_guesses.value[field].is_null());
    let probes = Value::of_set_entries(fields.map(|field| (field.into(), container.value[field].clone())));
    let port = probes.entries().first()?.1["tcpSocket"]["port"].as_int()?;
    // A startup probe holds the liveness probe back.
    let first =
        if container.value["startupProbe"].is_set() { &probes["startupProbe"] } else { &probes["livenessProbe"] };
    let number = |field: &str, default: i64| first[field].as_int().unwrap_or(default).clamp(0, 100_000).unsigned_abs();
    let seconds = number("initialDelaySeconds", 0)
        + number("periodSeconds", 10) * number("failureThreshold", 3).saturating_sub(1);
    Some(Guess { port, kills_after: first.is_set().then(|| Duration::from_secs(seconds)), probes })
}
