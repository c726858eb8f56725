//! Reports the containers that admission takes, and that the lock shows can't start.

use caulk_yaml::Path;

use super::candidate::Candidate;
use super::capabilities;
use crate::lock::RunsAs;
use crate::report::{Finding, Id, Report};

pub fn judge(candidates: &[Candidate<'_>], report: &mut Report) {
    for candidate in candidates {
        let workload = candidate.workload;
        for (path, warning) in [refused_user(candidate), refused_program(candidate)].into_iter().flatten() {
            report.add(warning.about(workload.id, &workload.value, path));
        }
    }
}

fn refused_user(candidate: &Candidate<'_>) -> Option<(Path, Finding)> {
    let container = candidate.container;
    let image = candidate.in_lock().filter(|image| !matches!(image.runs_as(), RunsAs::Number(_)))?;
    let gets_a_uid = container.effective("runAsUser").is_set() || candidate.settings.removes_fixed_ids();
    if gets_a_uid || !container.effective("runAsNonRoot").is_true() || candidate.workload.is_windows() {
        return None;
    }
    let message = format!("{container} has `runAsNonRoot` and no UID, but {}", image.describe_user());
    Some((container.effective_path("runAsNonRoot"), Finding::warning(Id::CannotStart, message)))
}

fn refused_program(candidate: &Candidate<'_>) -> Option<(Path, Finding)> {
    let container = candidate.container;
    let (_, program) = capabilities::needed_program(candidate).filter(|(_, program)| program.effective)?;
    let message = format!("{container} drops all capabilities, and the kernel then refuses to run {}", program.path);
    let warning = Finding::warning(Id::CannotStart, message).help("add them back with `podTemplate`");
    container.drops("ALL").then(|| (container.path(&["securityContext", "capabilities", "drop"]), warning))
}
