//! Decides which workloads are tried, and gathers what is known of each.

use std::collections::BTreeSet;

use caulk_engine::error::Error;
use caulk_engine::host::Run;
use caulk_engine::report::Id;
use caulk_engine::surroundings::Surroundings;
use caulk_engine::targeting;
use caulk_k8s::pod_security::{Control, FailedCheck, HOST_NAMESPACES, Level, Standard};
use caulk_k8s::{Container, Labels, Resource, Role, Workload, resource};
use caulk_yaml::{NULL, Value, map};

use crate::cluster::LABEL;
use crate::member::{Views, container_named};
use crate::render::Render;
use crate::subject::{DiskVolume, Judge, Member, Subject, is_storage};
use crate::{hooks, pod};

/// What follows the trials.
#[derive(Clone, Copy, PartialEq)]
pub enum Sequel {
    Nothing,
    Rehearsal { reaches_hooks: bool },
}

pub struct Selection {
    pub subjects: Vec<Subject>,
    /// Each with the reason.
    pub left_out: Vec<(Resource, String)>,
}

/// `run` is that of the user's policy, and `namespace` the one that the pods will start in.
pub fn select(render: Render<'_>, run: &Run<'_>, namespace: &str, sequel: Sequel) -> Result<Selection, Error> {
    let surroundings = Surroundings::new(&run.release);
    let objects = |run: &Run<'_>| Vec::from_iter(run.release.objects.iter().map(|object| object.value.clone()));
    let no_guesses = map! {"probes" => map! {"guess" => false}};
    let without_guesses = render.with_rule(&no_guesses, objects)?;
    let as_if_proven = map! {"triedWith" => map! {}, "ignore" => Value::list([Id::ProbeGuessed.name()])};
    let with_guesses = render.with_rule(&as_if_proven, objects)?;
    let (with_guesses, without_guesses) = (&with_guesses, &without_guesses);
    let picker = Picker { render, run, surroundings: &surroundings, namespace, sequel, with_guesses, without_guesses };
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

impl Selection {
    /// Notes the UIDs that an earlier result gives. A live release's data belongs to those.
    pub fn remember(&mut self, earlier: &Run<'_>) {
        let workloads = earlier.release.workloads();
        for subject in &mut self.subjects {
            let Some(workload) = workloads.iter().find(|it| it.resource() == subject.resource) else { continue };
            for member in &mut subject.members {
                let uid = container_named(workload, &member.name).and_then(|it| it.effective("runAsUser").as_int());
                let is_new =
                    |uid: &u32| ![Some(0), member.own_uid, member.policy_uid, member.image_uid].contains(&Some(*uid));
                member.earlier_uid = uid.and_then(|uid| uid.try_into().ok()).filter(is_new);
            }
        }
    }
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
    sequel: Sequel,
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
        let is_helm_hook = hooks::events(&workload.value).next().is_some();
        let reason = if is_helm_hook && self.sequel == (Sequel::Rehearsal { reaches_hooks: false }) {
            "Helm 3 passes no hook to caulk, so it stays as it is"
        } else if hooks::is_for_the_end(&workload.value) && self.sequel == Sequel::Nothing {
            "it is a hook for when the release is deleted, which only `caulk harden` rehearses"
        } else if HOST_NAMESPACES.iter().any(|field| spec[field].is_true())
            || workload.volumes().iter().any(|volume| volume["hostPath"].is_set())
        {
            "it asks for the host"
        } else if self.violations(workload).iter().any(is_privilege) {
            "it asks for privileges"
        } else if spec["resourceClaims"].has_children()
            || workload.containers().any(|it| it.value["volumeDevices"].has_children())
        {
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
            rules: &self.render.policy.rules,
            surroundings: self.surroundings,
            is_rehearsed: self.sequel != Sequel::Nothing,
            original: &original,
            mended,
            with_guesses: Workload { value: self.with_guesses[mended.id].clone(), ..mended.clone() },
            without_guesses: Workload { value: self.without_guesses[mended.id].clone(), ..mended.clone() },
            without_security: Workload { value: with(false.into())?, ..mended.clone() },
            without_paths: Workload { value: with(map! {"writablePaths" => Value::list([""; 0])})?, ..mended.clone() },
        };
        let asked = self.violations(&views.without_security);
        let containers = || mended.containers().filter(|container| container.role != Role::Ephemeral);
        let members: Vec<_> = containers().map(|container| views.member(container, &asked)).collect();

        let is_covered =
            members.iter().any(|member| member.intent.has_pod_security && !member.intent.removes_fixed_ids);
        let may_get_fs_group = is_covered && mended.security()["fsGroup"].is_null();
        let falls_short = self.violations(mended).iter().any(|violation| violation.is_absence);
        // A rehearsal may refuse even what the lock vouches for.
        let is_changed = views.is_rehearsed && !asked.is_empty();
        let has_no_token = |it: &Workload<'_>| it.spec()["automountServiceAccountToken"].is_false();
        let with_token = || self.render.with_rule(&map! {"target" => &target, "serviceAccountToken" => false}, value);
        let loses_token = has_no_token(mended) && !has_no_token(&Workload { value: with_token()?, ..mended.clone() });
        let is_in_question = loses_token
            || members.iter().any(|member| {
                let is_ordinary = member.own_uid.or(member.image_uid).is_some_and(|uid| uid != 0);
                member.guess.is_some()
                    || member.wants_probe
                    || member.only_sets_owner
                    || may_get_fs_group && is_ordinary && member.written_claims().next().is_some()
                    || member.is_on_trial && (falls_short || is_changed || is_hardened_by_guess(member, &asked))
            });
        if !is_in_question && !views.is_rehearsed {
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
            is_optional: resource::is_hook(&mended.value),
            judge: self.judge(mended),
            is_in_question,
            runs_to_completion: mended.runs_to_completion(),
            disks: self.disks(mended),
            may_get_fs_group,
            loses_token,
            shares_a_claim: self.shares_a_claim(mended),
            sysctls: views.without_security.security()["sysctls"].clone(),
            target,
            members,
        })))
    }

    fn judge(&self, workload: &Workload<'_>) -> Judge {
        if self.sequel == Sequel::Nothing || !hooks::is_rehearsed(&workload.value) {
            Judge::Trial
        } else if hooks::is_for_the_end(&workload.value) {
            Judge::Rehearsal
        } else {
            Judge::TrialAndRehearsal
        }
    }

    fn disks(&self, workload: &Workload<'_>) -> Vec<DiskVolume> {
        let templates = workload.claim_templates().iter().map(|claim| (resource::name(claim), &claim["spec"]));
        let volumes = workload
            .volumes()
            .iter()
            .filter(|it| is_storage(it) && templates.clone().all(|(name, _)| it["name"].str() != name));
        let volumes = volumes.map(|volume| {
            let name = volume["persistentVolumeClaim"]["claimName"].str();
            let claim = self.surroundings.find(workload.namespace.as_deref(), "PersistentVolumeClaim", name);
            (volume["name"].str(), &claim.unwrap_or(&volume["ephemeral"]["volumeClaimTemplate"])["spec"])
        });
        let disk = |(name, spec): (&str, &Value)| DiskVolume { name: name.into(), claim: like_claim(spec) };
        templates.clone().chain(volumes).map(disk).collect()
    }

    fn shares_a_claim(&self, workload: &Workload<'_>) -> bool {
        let others = self.surroundings.workloads().iter().filter(|other| other.id != workload.id);
        others.flat_map(Workload::claims).any(|claim| workload.claims().any(|own| own == claim))
    }

    fn target(&self, workload: &Workload<'_>) -> Value {
        let is_namesake =
            |other: &&Value| resource::name(other) == workload.name() && resource::kind(other) == workload.kind.kind;
        let has_namesake = self.run.release.values().filter(is_namesake).count() > 1;
        let target = targeting::naming(workload);
        if has_namesake { target.with("namespace", workload.namespace.as_deref().unwrap_or("default")) } else { target }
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

/// A claim that gets a new, empty volume of the same class, and never one that was made for the real claim.
fn like_claim(spec: &Value) -> Value {
    let is_for_a_given_volume =
        spec["volumeName"].or(&spec["selector"]).is_set() || spec["storageClassName"].str().is_empty();
    let (spec, size) = (if is_for_a_given_volume { &NULL } else { spec }, &spec["resources"]["requests"]["storage"]);
    map! {
        "accessModes" => spec["accessModes"].or(&Value::list(["ReadWriteOnce"])),
        "storageClassName" => &spec["storageClassName"],
        "resources" => map! {"requests" => map! {"storage" => size.or(&"1Gi".into())}},
    }
}

/// What the lock's facts fill is no guess. Nor is there one if the pod has no `violations` without `podSecurity`.
fn is_hardened_by_guess(member: &Member, violations: &[FailedCheck]) -> bool {
    let is_user_from_lock =
        member.image_uid.is_some_and(|uid| uid != 0 && member.policy_uid.is_none_or(|own| own == uid));
    member.wants_read_only || !violations.is_empty() && !is_user_from_lock
}

/// The control pulls what the candidates will, since the cluster may reach only a mirror.
pub fn with_images_of<'k>(original: &Workload<'k>, mended: &Workload<'_>) -> Workload<'k> {
    let mut control = original.clone();
    for container in original.containers() {
        if let Some(moved) = container_named(mended, container.name()) {
            control.value.put(&container.path(&["image"]), moved.value["image"].clone());
        }
    }
    control.value.put(&original.spec_path(&["imagePullSecrets"]), mended.spec()["imagePullSecrets"].clone());
    control
}
