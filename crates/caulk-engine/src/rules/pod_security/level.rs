//! Fills the least that reaches the level.

use std::borrow::Cow;

use caulk_k8s::pod_security::{CONTAINER_SECCOMP_ANNOTATION, Control, Demand, POD_SECCOMP_ANNOTATION};
use caulk_k8s::{Container, Version, Workload};
use caulk_yaml::{Value, map, words};

use super::candidate::{Candidate, NonRoot, always_escalates, uses_host};
use super::capabilities::BIND;
use super::inherited::Wish;
use super::settings::Bet;
use super::user::NewUids;
use super::{capabilities, inherited};
use crate::report::{Basis, Finding, Id};
use crate::rules::editor::Editor;

const FOR_THE_LEVEL: &str = "the restricted level needs it";
/// The first version with the `seccompProfile` field.
const SECCOMP_FIELD: Version = Version(19);

/// `new_uids` has the containers that were just given a UID.
pub fn fill(
    candidates: &[Candidate<'_>],
    workload: &Workload<'_>,
    new_uids: &NewUids<'_>,
    editor: &mut Editor<'_, '_>,
) {
    let (version, is_linux, uses_host) =
        (editor.surroundings.version(), !workload.is_windows(), uses_host(workload, editor.waivers));
    let (mut non_root, mut assumed, mut seccomp) = (Vec::new(), Vec::new(), Vec::new());
    for candidate in candidates {
        let container = candidate.container;
        let demands = |demand: Demand| {
            candidate.settings.standard(version).demands(demand, workload) && !candidate.is_waived(demand.control())
        };
        if demands(Demand::Seccomp) && is_linux && version >= SECCOMP_FIELD {
            seccomp.extend(seccomp_wish(candidate));
        }
        let new_uid = new_uids.get(container.name()).copied();
        let confinement = |basis| Confinement {
            bars_escalation: is_linux
                && demands(Demand::NoEscalation)
                && !always_escalates(container)
                && container.security()["allowPrivilegeEscalation"].is_null(),
            drops_all: is_linux && demands(Demand::DropAll) && !uses_host && !container.drops("ALL"),
            basis: if candidate.in_lock().is_none() && new_uid.is_none() { Basis::Guess } else { basis },
            has_new_uid: new_uid.is_some(),
        };
        let is_known = |ground: &NonRoot| *ground != NonRoot::Assumed || !candidate.is_waived(Control::RunAsNonRoot);
        let Some(ground) = candidate.non_root().filter(is_known) else {
            if candidate.is_waived(Control::RunAsNonRoot) {
                confine_root(candidate, confinement(Basis::Manifest), editor);
            }
            continue;
        };
        let reason: Cow<'static, str> = match candidate.in_lock().filter(|_| ground == NonRoot::ByLock) {
            Some(image) => format!("{FOR_THE_LEVEL}, and {}", image.describe_user()).into(),
            None => FOR_THE_LEVEL.into(),
        };
        let basis = new_uid.unwrap_or(ground.basis());
        // A named user passes the kubelet's check only with the UID that a Linux pod has been given.
        let is_checkable = is_linux || ground != NonRoot::ByLock;
        if demands(Demand::NonRoot) && !uses_host && is_checkable && container.effective("runAsNonRoot").is_null() {
            non_root.push(Wish { container, value: true.into(), reason: reason.clone(), basis });
            match (ground, candidate.bet) {
                (NonRoot::Assumed, Bet::Unstated) => ask_for_a_bet(candidate, editor),
                (NonRoot::Assumed, _) => assumed.push(container),
                _ => {}
            }
        }
        confine(candidate, confinement(basis), &reason, editor);
    }
    inherited::fill(editor, workload, "runAsNonRoot", &non_root);
    if workload.pod_annotations()[POD_SECCOMP_ANNOTATION].is_set() {
        // The pod's field would have to agree with the annotation, and a container's need not.
        inherited::fill_each(editor, "seccompProfile", &seccomp);
    } else {
        inherited::fill(editor, workload, "seccompProfile", &seccomp);
    }
    if let Some(first) = assumed.first() {
        let names = words::list(&assumed, 5);
        let message = format!("`runAsNonRoot` is set, but the manifest doesn't show the image user of {names}");
        editor.tell(first.path(&["image"]), Finding::warning(Id::ImageUserUnknown, message));
    }
}

/// The change is made all the same, so that `diff` and `check` show what the bet would do.
fn ask_for_a_bet(candidate: &Candidate<'_>, editor: &mut Editor<'_, '_>) {
    let error =
        Finding::error(Id::ImageUserUnknown, "nothing shows that its image works without root and capabilities");
    editor.tell(candidate.container.path(&["image"]), error.located(candidate.asked_at.cloned()));
}

/// What is still to be taken from a container.
#[derive(Clone, Copy)]
struct Confinement {
    bars_escalation: bool,
    drops_all: bool,
    basis: Basis,
    /// The policy's UID is a bet on the container that gets it.
    has_new_uid: bool,
}

/// A waiver that accepts root and not its capabilities says that the program can do without them.
fn confine_root(candidate: &Candidate<'_>, confinement: Confinement, editor: &mut Editor<'_, '_>) {
    let container = candidate.container;
    let path = container.path(&["securityContext", "capabilities", "drop"]);
    confine(candidate, confinement, FOR_THE_LEVEL, editor);
    if !container.drops("ALL") && editor.at(&path).strings().any(|name| name == "ALL") {
        let message = format!("{container} may run as root, and loses its capabilities, which its waiver doesn't name");
        editor.tell(path, Finding::note(Id::RootConfined, message));
    }
}

/// Takes away escalation and capabilities, as far as the image's programs can do without them.
fn confine(candidate: &Candidate<'_>, confinement: Confinement, reason: &str, editor: &mut Editor<'_, '_>) {
    let container = candidate.container;
    let Confinement { bars_escalation, drops_all, .. } = confinement;
    if !bars_escalation && !drops_all {
        return;
    }
    if candidate.may_need_capabilities() && !confinement.has_new_uid {
        let kept = if drops_all { "keeps its capabilities" } else { "may still escalate" };
        let message = format!("{container} {kept}, as its image may have a program that depends on that");
        let warning = Finding::warning(Id::CapabilitiesKept, message).help(candidate.how_to_confine());
        return editor.tell(container.path(&["image"]), warning);
    }
    if candidate.bet == Bet::Unstated {
        ask_for_a_bet(candidate, editor);
    }
    if let Some((image, program)) = capabilities::needed_program(candidate) {
        let message = format!(
            "{container} keeps its capabilities, as {} starts {}, which carries {}",
            image.name,
            program.path,
            words::list(&program.capabilities, 5)
        );
        // One that has dropped them already is told that it can't start.
        if !container.drops("ALL") {
            editor.tell(container.path(&["image"]), Finding::warning(Id::FileCapability, message));
        }
        return;
    }
    if let Some((image, program)) = capabilities::needed_setuid_program(candidate) {
        let message = format!(
            "{container} may escalate and keeps its capabilities, as {} starts {}, which is setuid or setgid",
            image.name, program.path
        );
        return editor.tell(container.path(&["image"]), Finding::warning(Id::FileCapability, message));
    }
    let binder = capabilities::binding_program(candidate);
    // On the host's network no sysctl can stand in for the capability, which a program gains only by escalating.
    if bars_escalation && !(binder.is_some() && candidate.workload.spec()["hostNetwork"].is_true()) {
        editor.set_by(
            confinement.basis,
            &container.path(&["securityContext", "allowPrivilegeEscalation"]),
            false,
            reason,
        );
    }
    if drops_all {
        let path = |list| container.path(&["securityContext", "capabilities", list]);
        editor.append_by(confinement.basis, &path("drop"), ["ALL".into()], reason);
        if let Some((image, program)) = binder.filter(|_| container.added_capabilities().next().is_none()) {
            let reason = format!("{} in {} carries it, and can't be run without it", program.path, image.name);
            editor.append_by(Basis::Lock, &path("add"), [BIND.into()], reason);
        }
    }
}

fn seccomp_wish<'a>(candidate: &Candidate<'a>) -> Option<Wish<'a>> {
    let container = candidate.container;
    if container.effective("seccompProfile").is_set() || candidate.sandbox_sign().is_some() {
        return None;
    }
    let value = seccomp_profile(container, candidate.workload)?;
    Some(Wish { container, value, reason: FOR_THE_LEVEL.into(), basis: Basis::Manifest })
}

/// The runtime's default, unless one of the old annotations asks for another profile, or for none.
fn seccomp_profile(container: Container<'_>, workload: &Workload<'_>) -> Option<Value> {
    let annotations = workload.pod_annotations();
    let own = annotations
        .entries()
        .iter()
        .find(|(key, _)| key.strip_prefix(CONTAINER_SECCOMP_ANNOTATION) == Some(container.name()));
    match own.map_or(&annotations[POD_SECCOMP_ANNOTATION], |(_, profile)| profile).str() {
        "" | "runtime/default" | "docker/default" => Some(map! {"type" => "RuntimeDefault"}),
        profile => {
            profile.strip_prefix("localhost/").map(|file| map! {"type" => "Localhost", "localhostProfile" => file})
        }
    }
}
