//! Gathers what the render, the policy and the lock say of one container.

use std::path::Path;
use std::time::Duration;

use caulk_engine::lock::Protocol;
use caulk_engine::rules::{self, Intent, Rule};
use caulk_engine::surroundings::{LockedImage, Surroundings};
use caulk_k8s::pod_security::FailedCheck;
use caulk_k8s::{Container, PROBES, Role, Workload, resource};
use caulk_yaml::{NULL, Value};

use crate::ownership;
use crate::subject::{Guess, Member, Mount, is_storage};

/// One workload under variants of the policy. Their differences tell what each setting does to it.
pub struct Views<'a> {
    pub rules: &'a [Rule],
    pub surroundings: &'a Surroundings<'a>,
    /// Whether a rehearsal follows the trials.
    pub is_rehearsed: bool,
    pub original: &'a Workload<'a>,
    pub mended: &'a Workload<'a>,
    pub with_guesses: Workload<'a>,
    /// With `guess: false`.
    pub without_guesses: Workload<'a>,
    /// With `podSecurity: false`.
    pub without_security: Workload<'a>,
    /// With no `writablePaths`.
    pub without_paths: Workload<'a>,
}

impl Views<'_> {
    /// `asked` is what the pod violates without `podSecurity`.
    pub fn member(&self, container: Container<'_>, asked: &[FailedCheck]) -> Member {
        let name = container.name();
        let without_security = container_named(&self.without_security, name).unwrap_or(container);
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
            |it: Container<'_>| Vec::from_iter(mounts(it, self.mended).into_iter().map(|mount| mount.path));
        let mut writable_paths = mount_paths(container);
        let others = container_named(&self.without_paths, name).map(mount_paths).unwrap_or_default();
        writable_paths.retain(|path| !others.contains(path));
        let image = self.surroundings.image_of(container, self.mended);
        let locked = image.in_lock();
        let volumes = locked.and_then(|image| image.same(|facts| &facts.volumes));
        let empty_volumes = volumes.into_iter().flatten().filter(|volume| !volume.has_files);
        let own_security = container_named(self.original, name).map_or(&NULL, Container::security);
        let intent = Intent::of(self.rules, container, self.mended, self.surroundings);
        let image_uid = locked.and_then(|image| *image.same(|facts| &facts.uid)?);
        let may_be_root = uid(without_security).or(image_uid).is_none_or(|uid| uid == 0);
        let declared = container.ports().iter().filter(|port| matches!(port["protocol"].str(), "" | "TCP"));
        let declared = declared.filter_map(|port| u16::try_from(port["containerPort"].as_int()?).ok());
        // A container with a command of its own may run another of the image's programs.
        let own_image = locked.filter(|_| container.value["command"].is_null());
        let exposed = own_image.into_iter().flat_map(LockedImage::ports).filter(|port| port.protocol == Protocol::Tcp);
        let without_guesses = container_named(&self.without_guesses, name).unwrap_or(container);
        Member {
            intent,
            only_sets_owner: intent.has_pod_security && may_be_root && ownership::only_sets_owner(container),
            earlier_uid: None,
            healthcheck: own_image
                .and_then(|image| image.same(|facts| &facts.healthcheck))
                .cloned()
                .unwrap_or_default(),
            ports: declared.chain(exposed.map(|port| port.number)).collect(),
            wants_probe: intent.probe.takes_one
                && (self.is_rehearsed || !intent.probe.may_wait_for_peers)
                && without_guesses.value["readinessProbe"].is_null(),
            name: name.into(),
            is_init: container.role == Role::Init,
            image: rules::TriedWith::tie(container, self.surroundings),
            container: container.value.with("securityContext", own_security),
            is_on_trial: !asks && intent.has_pod_security,
            own_uid: uid(without_security),
            has_own_seccomp: without_security.effective("seccompProfile").is_set(),
            policy_uid: uid(container).filter(|_| uid(without_security).is_none()),
            image_uid,
            account: locked.and_then(LockedImage::account).map(|account| account.uid),
            empty_volumes: empty_volumes.map(|volume| volume.path.clone()).collect(),
            wants_read_only: is_read_only(container) && !is_read_only(without_security),
            writable_paths,
            added_capabilities: without_security.added_capabilities().map(String::from).collect(),
            mounts: mounts(without_security, &self.without_security),
            guess: guess(container_named(&self.with_guesses, name).unwrap_or(container), without_guesses),
        }
    }
}

pub fn container_named<'a>(workload: &'a Workload<'_>, name: &str) -> Option<Container<'a>> {
    workload.containers().find(|container| container.name() == name)
}

fn mounts(container: Container<'_>, workload: &Workload<'_>) -> Vec<Mount> {
    let mut mounts = Vec::new();
    for mount in container.value["volumeMounts"].items() {
        let is_template = workload.claim_templates().iter().any(|claim| resource::name(claim) == mount["name"].str());
        let volume = workload.volumes().iter().find(|volume| volume["name"] == mount["name"]);
        let path = Path::new("/").join(mount["mountPath"].str()).to_string_lossy().into_owned();
        let is_claim = is_template || volume.is_some_and(is_storage);
        let is_read_only =
            mount["readOnly"].is_true() || volume.is_some_and(|it| it["persistentVolumeClaim"]["readOnly"].is_true());
        let path = if path == "/" { path } else { path.trim_end_matches('/').into() };
        mounts.push(Mount {
            path,
            volume: mount["name"].str().into(),
            is_claim,
            is_written_claim: is_claim && !is_read_only,
        });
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
