//! What OpenShift's `restricted-v2` refuses, beyond the level that the policy asks for. What a pod leaves out, it fills in.

use caulk_k8s::pod_security::{CONTAINER_SECCOMP_ANNOTATION, Control, Level, POD_SECCOMP_ANNOTATION, Standard};
use caulk_k8s::{Version, Workload};
use caulk_yaml::Path;

use super::settings::PodSecurity;
use crate::report::Id;
use crate::rules::enforcement::Lack;
use crate::rules::layering::Resolved;
use crate::rules::waiver::Waivers;

pub fn refusals(
    resolved: &Resolved<'_, PodSecurity>,
    workload: &Workload<'_>,
    waivers: &Waivers<'_>,
    version: Version,
) -> Vec<Lack> {
    let Some(settings) = resolved.get().filter(|it| it.removes_fixed_ids()) else { return Vec::new() };
    let told: Vec<_> = settings.standard(version).violations(workload).into_iter().map(|it| it.path).collect();
    let refusal = |control: Control, path: Path, what: String| {
        let why = Some("OpenShift's `restricted-v2` refuses that");
        Lack::new(control, path, what).because(why).warning_with(Id::SccViolation)
    };
    let restricted = Standard { level: Level::Restricted, version }.violations(workload);
    let mut refused: Vec<_> = restricted
        .iter()
        .filter(|it| !it.is_absence)
        .map(|it| (it.control, it.path.clone(), it.describe(workload)))
        .collect();

    let covered = workload
        .containers()
        .filter(|it| resolved.for_container(it.name()).is_some_and(PodSecurity::removes_fixed_ids));
    let contexts = covered.map(|it| (it.to_string(), it.path(&["securityContext"])));
    for (who, context) in contexts.chain([("the pod".into(), workload.spec_path(&["securityContext"]))]) {
        let own = workload.value.at(&context);
        for (field, _) in own["seLinuxOptions"].entries().iter().filter(|(_, value)| !value.str().is_empty()) {
            let what = format!("{who} has a fixed SELinux {field}");
            refused.push((Control::SeLinuxOptions, context.keys(&["seLinuxOptions", field]), what));
        }
        if own["seccompProfile"]["type"].str() == "Localhost" {
            refused.push((
                Control::SeccompProfile,
                context.key("seccompProfile"),
                format!("{who} has a Localhost seccomp profile"),
            ));
        }
    }
    let is_a_profile = |key: &str| key == POD_SECCOMP_ANNOTATION || key.starts_with(CONTAINER_SECCOMP_ANNOTATION);
    for (key, _) in workload
        .pod_annotations()
        .entries()
        .iter()
        .filter(|(key, it)| is_a_profile(key) && it.str().starts_with("localhost/"))
    {
        let path = workload.template_path.keys(&["metadata", "annotations", key]);
        refused.push((Control::SeccompProfile, path, "an annotation names a Localhost seccomp profile".into()));
    }
    // `removeFixedIds` mends the one, and the level has told of the other.
    refused.retain(|(control, path, _)| *control != Control::RunAsUser && !told.contains(path));
    let kept = workload
        .containers()
        .filter(|it| waivers.accept(Control::RunAsUser, *it) && it.effective("runAsUser").as_int() > Some(0));
    refused
        .extend(kept.map(|it| (Control::RunAsUser, it.effective_path("runAsUser"), format!("{it} has a fixed UID"))));
    refused.into_iter().map(|(control, path, what)| refusal(control, path, what)).collect()
}
