//! Reports what keeps a pod from the level that the policy, or its Namespace, asks for.

use std::cell::OnceCell;

use caulk_k8s::pod_security::{Control, FailedCheck, Level, Standard};
use caulk_k8s::{Container, Role, Workload};
use foldhash::{HashMap, HashSet};

use super::candidate::Candidate;
use super::settings::PodSecurity;
use super::{candidate, capabilities, namespaces};
use crate::lock::RunsAs;
use crate::report::{Finding, Id, Report, Severity};
use crate::rules::layering::Resolved;
use crate::rules::waiver::Waivers;
use crate::surroundings::{ImageOf, Surroundings};

pub fn judge(
    resolved: &Resolved<'_, PodSecurity>,
    workload: &Workload<'_>,
    waivers: &Waivers<'_>,
    surroundings: &Surroundings<'_>,
    report: &mut Report,
) {
    let settings = resolved.get();
    let is_hidden = workload.containers().next().is_none() && workload.is_partial()
        || workload.kind.layout.is_some_and(|layout| !layout.has_place_for("securityContext"));
    if is_hidden && settings.is_some() {
        let warning = Finding::warning(
            Id::UnhandledPodSpec,
            "its operator makes its containers, so `podSecurity` can neither harden nor judge them",
        );
        let help =
            "name them in a `podTemplate` with a target, use the operator's own settings, or set `podSecurity: false`";
        report.add(warning.help(help).about(workload.id, &workload.value, workload.spec_path(&[])));
    }
    // The operator fills in what its resource leaves out, so only what that asks for can be judged.
    let violations = |standard: Standard| {
        let mut all = standard.violations(workload);
        all.retain(|violation| !(is_hidden && workload.kind.layout.is_some() && violation.is_absence));
        all
    };
    let candidates = OnceCell::new();
    let finding = |severity, standard: Standard, whose: &str, violation: &FailedCheck| {
        let need = if violation.level == Level::Baseline { ", so it needs the privileged level" } else { "" };
        let (detail, control) = (violation.describe(workload), violation.control);
        let message = format!("it violates {}{whose}{need}: {detail} ({})", standard.level.name(), control.name());
        let mut finding = Finding::new(severity, Id::PodSecurityViolation, message);
        if violation.is_absence && settings.is_some() {
            let candidates: &HashMap<_, _> = candidates.get_or_init(|| {
                let all = candidate::all(workload, resolved, waivers, surroundings);
                all.into_iter().map(|candidate| (candidate.container.name(), candidate)).collect()
            });
            let container = workload.container_at(&violation.path).map(|(container, _)| container);
            let candidate = container.and_then(|container| candidates.get(container.name()));
            if !is_left_for_its_privileges(container, workload, waivers) {
                finding = explained(finding, violation.control, candidate, workload);
            }
        }
        finding.about(workload.id, &workload.value, violation.path.clone()).of_violation(violation.violation.clone())
    };

    let mut refused = HashSet::default();
    let namespace = surroundings.namespace_of(workload);
    if let Some(standard) = namespace.and_then(|namespace| namespaces::enforced(namespace, surroundings.version())) {
        for violation in violations(standard) {
            let error = finding(Severity::Error, standard, ", which its Namespace enforces", &violation);
            report.add(match waivers.accepting(&violation, workload) {
                Some(_) => error.help("the cluster heeds no waiver; use a Namespace whose `enforce` label allows this"),
                None if violation.is_absence && settings.is_some() => error,
                None => error.help("turn it off with the chart's values or `podTemplate`, or use another Namespace"),
            });
            refused.insert(violation.path);
        }
    }
    let Some(settings) = &settings else { return };
    let standard = settings.standard(surroundings.version());
    let severity = if settings.enforces() { Severity::Error } else { Severity::Warning };
    for violation in violations(standard).iter().filter(|violation| !refused.contains(&violation.path)) {
        let finding = finding(severity, standard, "", violation);
        match waivers.accepting(violation, workload) {
            Some(waiver) => report.exempt(waiver.exemption(workload, violation.control.into(), finding)),
            None => report.add(finding),
        }
    }
}

/// Whether caulk leaves a container as it is because of what it, or its pod, asks for.
fn is_left_for_its_privileges(
    container: Option<Container<'_>>,
    workload: &Workload<'_>,
    waivers: &Waivers<'_>,
) -> bool {
    candidate::uses_host(workload, waivers)
        || container.is_some_and(|container| candidate::asks_for_privileges(container, workload, waivers))
}

/// Says why caulk wouldn't fill an absent field, or that it would. `candidate` is the container, if caulk may harden it.
fn explained(
    mut finding: Finding,
    control: Control,
    candidate: Option<&Candidate<'_>>,
    workload: &Workload<'_>,
) -> Finding {
    if workload.is_windows() && !workload.declares_windows() {
        return finding.help(
            "set `spec.os.name: windows` with `podTemplate`, so that admission knows that the pod isn't for Linux",
        );
    }
    let Some(candidate) = candidate else { return finding.help("the policy exempts this container") };
    if candidate.container.role == Role::Ephemeral {
        return finding.help("start it with `kubectl debug --profile=restricted`");
    }
    if let Some(sign) = candidate.sandbox_sign().filter(|_| control == Control::SeccompProfile) {
        let why = format!("it {sign}, and so seems to build a sandbox of its own, which the profile would forbid");
        finding.message = format!("{}; {why}", finding.message).into();
        return finding.help(
            "if it works with one, add `podDefaults: {spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}` \
             to a rule for it",
        );
    }
    if candidate::always_escalates(candidate.container) {
        return finding.help("a privileged container can always escalate; waive `allowPrivilegeEscalation` too");
    }
    let will_get_a_uid = candidate.settings.run_as_user.is_some() && candidate.volume_that_needs_root().is_none();
    if candidate.non_root().is_none() && !will_get_a_uid && !candidate.is_waived(Control::RunAsNonRoot) {
        return with_unknown_user(finding, candidate);
    }
    let setuid = || capabilities::needed_setuid_program(candidate).map(|(_, program)| &program.path);
    match capabilities::needed_program(candidate).map(|(_, program)| &program.path).or_else(setuid) {
        Some(path) => {
            finding.help(format!("{path} needs its capabilities; ask only `level: baseline` of this workload"))
        }
        None if matches!(control, Control::Capabilities | Control::AllowPrivilegeEscalation)
            && candidate.may_need_capabilities()
            && (!will_get_a_uid || candidate.container.effective("runAsUser").is_set()) =>
        {
            finding.help(candidate.how_to_confine())
        }
        None => finding.help("caulk fills this when it mends the workload"),
    }
}

fn with_unknown_user(mut finding: Finding, candidate: &Candidate<'_>) -> Finding {
    const TRY: &str = "`caulk harden` finds a UID that works, or set one with `podSecurity.runAsUser`";
    if let Some(volume) = candidate.volume_that_needs_root() {
        return finding.help(format!("only root can use the files of `{volume}`; set an `fsGroup` with `podDefaults`"));
    }
    match &candidate.image {
        ImageOf::Locked(image) => {
            let account = image.account().filter(|_| image.runs_as() == RunsAs::Root);
            let account = account.map(|account| format!(", and seems built for {account}")).unwrap_or_default();
            finding.message = format!("{}; {}{account}", finding.message, image.describe_user()).into();
            finding.help(TRY)
        }
        ImageOf::NoLock => finding.help(format!("the image may need root; `caulk lock` reads its user, {TRY}")),
        ImageOf::Unknown | ImageOf::Failed(_) => {
            finding.help(format!("the lock doesn't know the image, which may need root; {TRY}"))
        }
    }
}
