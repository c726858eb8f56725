//! The containers that caulk may harden, with all that the manifest, the policy and the lock say of each.

use std::borrow::Cow;

use caulk_k8s::pod_security::{Control, HOST_NAMESPACES};
use caulk_k8s::{Container, Workload, sandbox};
use caulk_yaml::{Location, Value, map};

use super::settings::{Bet, PodSecurity};
use crate::checks::program;
use crate::lock::RunsAs;
use crate::report::Basis;
use crate::rules::layering::Resolved;
use crate::rules::waiver::{self, Waivers};
use crate::surroundings::{ImageOf, LockedImage, Surroundings};
use crate::targeting;

/// A container that the policy covers, and that asks for nothing special beyond what is waived.
pub struct Candidate<'a> {
    pub container: Container<'a>,
    pub workload: &'a Workload<'a>,
    pub settings: &'a PodSecurity,
    pub image: ImageOf<'a>,
    /// What holds if the lock doesn't know the image.
    pub bet: Bet,
    /// Where the policy would have to state a bet, if it hasn't.
    pub asked_at: Option<&'a Location>,
    waivers: &'a Waivers<'a>,
}

/// Why a container is taken not to run as root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NonRoot {
    /// The manifest says so, or OpenShift assigns the user.
    ByManifest,
    ByLock,
    /// Nothing says so, and the policy bets on it or has yet to.
    Assumed,
}

impl NonRoot {
    pub fn basis(self) -> Basis {
        match self {
            Self::ByManifest => Basis::Manifest,
            Self::ByLock => Basis::Lock,
            Self::Assumed => Basis::Guess,
        }
    }
}

pub fn all<'a>(
    workload: &'a Workload<'a>,
    resolved: &'a Resolved<'a, PodSecurity>,
    waivers: &'a Waivers<'a>,
    surroundings: &Surroundings<'a>,
) -> Vec<Candidate<'a>> {
    let mut candidates = Vec::new();
    for container in workload.containers().filter(|container| !asks_for_privileges(*container, workload, waivers)) {
        if let Some(settings) = resolved.for_container(container.name()) {
            let image = surroundings.image_of(container, workload);
            // Whoever left an image out of the lock has chosen, and at admission nobody is there to choose.
            let can_ask = matches!(image, ImageOf::NoLock) && !surroundings.release.situation.is_live;
            let bet = Some(settings.bet()).filter(|bet| can_ask || *bet != Bet::Unstated).unwrap_or(Bet::Nothing);
            let last_rule = resolved.sources().filter(|(scope, _)| scope.covers(Some(container.name()))).last();
            let asked_at = last_rule.filter(|_| bet == Bet::Unstated).and_then(|(scope, _)| scope.place("podSecurity"));
            candidates.push(Candidate { container, workload, settings, waivers, image, bet, asked_at });
        }
    }
    candidates
}

impl<'a> Candidate<'a> {
    pub fn in_lock(&self) -> Option<&LockedImage<'a>> {
        self.image.in_lock()
    }

    pub fn is_waived(&self, control: impl Into<waiver::Control>) -> bool {
        self.waivers.accept(control, self.container)
    }

    pub fn image_user(&self) -> Option<RunsAs<'a>> {
        self.in_lock().map(LockedImage::runs_as)
    }

    /// `None` if it may need root, and so gets only the seccomp profile.
    pub fn non_root(&self) -> Option<NonRoot> {
        let container = self.container;
        let is_stated = container.effective("runAsUser").is_set()
            || container.effective("runAsNonRoot").is_true()
            || windows_option(container, self.workload, "runAsUserName").is_set()
            || self.settings.removes_fixed_ids();
        let was_refused_a_uid = || self.settings.run_as_user.is_some() && self.volume_that_needs_root().is_some();
        match (&self.image, self.image_user()) {
            _ if asks_for_root(container, self.workload) => None,
            _ if is_stated => Some(NonRoot::ByManifest),
            (_, Some(RunsAs::Number(_) | RunsAs::Name(..))) => Some(NonRoot::ByLock),
            (ImageOf::NoLock, _) if matches!(self.bet, Bet::NonRoot | Bet::Unstated) && !was_refused_a_uid() => {
                Some(NonRoot::Assumed)
            }
            _ => None,
        }
    }

    /// Whether nothing speaks for taking its capabilities. No manifest shows a program that carries some.
    pub fn may_need_capabilities(&self) -> bool {
        self.in_lock().is_none() && self.bet == Bet::Nothing
    }

    /// How to get further with an image that may need its capabilities.
    pub fn how_to_confine(&self) -> String {
        let rule = map! {
            "target" => targeting::naming(self.workload),
            "containers" => Value::list([self.container.name()]),
            "podSecurity" => map! {"assumeNonRoot" => true},
        };
        let evidence = match self.image {
            ImageOf::NoLock => "run `caulk lock` and add `lock: caulk.lock` to the policy",
            _ => "add the image to the lock with `caulk lock`",
        };
        format!("to find out, {evidence}; to bet on it, add the rule `- {}`", caulk_yaml::inline(&rule))
    }

    /// What shows that its program builds a sandbox, which takes calls that the default seccomp profile refuses.
    pub fn sandbox_sign(&self) -> Option<Cow<'static, str>> {
        let is_turned_off = || self.container.words().any(|word| word.contains(sandbox::OFF));
        let in_image =
            || Some(format!("has {} in its image", self.in_lock()?.sandbox_sign().filter(|_| !is_turned_off())?));
        let sign = sandbox::sign(self.container, self.workload).map(Cow::from).or_else(|| in_image().map(Cow::from));
        sign.filter(|_| !self.settings.is_tried)
    }

    /// A volume whose files only root can use.
    pub fn volume_that_needs_root(&self) -> Option<&'a str> {
        let volume = program::closed_volume(self.container, self.workload).filter(|volume| volume.is_certain);
        Some(volume?.name)
    }
}

/// Such a pod is there to look after the node, which takes root and its capabilities whether it says so or not.
///
/// A waiver says all that its pod needs, so what it accepts doesn't count.
pub fn uses_host(workload: &Workload<'_>, waivers: &Waivers<'_>) -> bool {
    let shares_a_namespace = HOST_NAMESPACES.iter().any(|field| workload.spec()[field].is_true());
    let mounts_a_path = workload.volumes().iter().any(|volume| volume["hostPath"].is_set());
    shares_a_namespace && !waivers.accept_for_pod(Control::HostNamespaces)
        || mounts_a_path && !waivers.accept_for_pod(Control::HostPathVolumes)
}

fn windows_option<'a>(container: Container<'a>, workload: &'a Workload<'_>, field: &str) -> &'a Value {
    container.security()["windowsOptions"][field].or(&workload.security()["windowsOptions"][field])
}

fn asks_for_root(container: Container<'_>, workload: &Workload<'_>) -> bool {
    let uid = container.effective("runAsUser").as_int();
    uid == Some(0)
        || uid.is_none() && container.effective("runAsNonRoot").is_false()
        || windows_option(container, workload, "runAsUserName").str().eq_ignore_ascii_case("ContainerAdministrator")
}

/// Whether the container asks for something that no waiver accepts.
pub fn asks_for_privileges(container: Container<'_>, workload: &Workload<'_>, waivers: &Waivers<'_>) -> bool {
    let security = container.security();
    let adds_capabilities =
        container.added_capabilities().any(|name| name.trim_start_matches("CAP_") != "NET_BIND_SERVICE");
    let wishes = [
        (Control::RunAsNonRoot, asks_for_root(container, workload)),
        (Control::Privileged, security["privileged"].is_true()),
        (Control::AllowPrivilegeEscalation, security["allowPrivilegeEscalation"].is_true()),
        (Control::ProcMount, security["procMount"].str() == "Unmasked"),
        (Control::Capabilities, adds_capabilities),
        (Control::WindowsHostProcess, windows_option(container, workload, "hostProcess").is_true()),
    ];
    wishes.into_iter().any(|(control, is_asked)| is_asked && !waivers.accept(control, container))
}

/// Whether the API server refuses `allowPrivilegeEscalation: false` for the container.
pub fn always_escalates(container: Container<'_>) -> bool {
    container.security()["privileged"].is_true() || container.added_capabilities().any(|name| name == "CAP_SYS_ADMIN")
}
