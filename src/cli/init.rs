//! `caulk init`: a starter policy, fitted to a render.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use caulk_engine::error::Error;
use caulk_engine::host::Run;
use caulk_engine::policy::{BUILT_IN, Policy};
use caulk_engine::report::{Id, Listing};
use caulk_engine::{lock, targeting};
use caulk_k8s::pod_security::{FailedCheck, Level, Standard, level_of};
use caulk_k8s::{Cluster, Resource, Workload, layouts, resource};
use caulk_yaml::{Source, Value, words};

use super::args::Options;
use super::console::Status;
use super::{console, inputs};

pub fn run(options: &Options, paths: &[PathBuf]) -> Result<Status, Error> {
    let found = Some(PathBuf::from(lock::DEFAULT_FILE)).filter(|path| path.is_file());
    let lock = options.lock.clone().or(found);
    let starter = Starter { cluster: options.cluster(), lock: lock.map(|path| path.to_string_lossy().into()) };
    if paths.is_empty() {
        return if starter.lock.is_some() { console::print(&starter.text(&[])) } else { console::print(BUILT_IN) };
    }

    let mut policy = Policy::default();
    policy.add_source(&Source::new("init", starter.text(&[])), Path::new(""))?;
    let input = inputs::read(paths, &policy)?;
    let policy = policy.open_lock()?;
    let run = input.filter(&policy, Listing::Findings);
    if let Some(unlocked) = run.report.findings.iter().find(|it| matches!(it.id, Id::ImageUnlocked | Id::InvalidLock)) {
        return Err(unlocked.clone().into());
    }

    // A workload that falls short even if no image needs root asks for too much, and gets an exemption.
    let hopeful = hopeful(starter.cluster.clone())?;
    let best = input.filter(&hopeful, Listing::Findings);
    let (mut exemptions, mut unhardened) = (Vec::new(), Vec::new());
    for (workload, at_best) in run.release.workloads().iter().zip(best.release.workloads()) {
        if workload.borrows_template() {
            continue;
        }
        if let Some(exemption) = exemption(&at_best, &best) {
            exemptions.push(exemption);
        } else if level_of(workload, starter.cluster.version()) != Some(Level::Restricted) {
            unhardened.push(workload.resource());
        }
    }
    exemptions.dedup();
    console::print(&(starter.text(&unhardened) + &exemptions.concat() + &offer_of_kinds(&run)))
}

/// The operators' resources in the render whose layout caulk knows, as lines to uncomment.
fn offer_of_kinds(run: &Run<'_>) -> String {
    let lines: BTreeSet<String> = run.release.values().filter_map(layouts::line_for).collect();
    if lines.is_empty() {
        return String::new();
    }
    let items: String = lines.iter().map(|line| format!("  #   - {line}\n")).collect();
    format!(
        "\n{}  # workloadKinds:\n{items}",
        comment(2, "Operators make pods from these kinds. To apply the rules to those too:")
    )
}

/// Takes every image for one that needs no root.
pub fn hopeful(cluster: Cluster) -> Result<Policy, Error> {
    const TEXT: &str = "{apiVersion: caulk.dev/v1, kind: Policy, spec: {rules: [podSecurity: {assumeNonRoot: true}]}}";
    let mut policy = Policy::default();
    policy.cluster = cluster;
    policy.add_source(&Source::new("init", TEXT), Path::new("")).map(|()| policy)
}

/// The rules for the workloads that need privileges even under the [`hopeful`] policy of `run`.
#[cfg(feature = "registry")]
pub fn exemptions_from_baseline(run: &Run<'_>) -> Vec<String> {
    let mut workloads = run.release.workloads();
    workloads.retain(|it| !it.borrows_template() && level_of(it, run.release.cluster.version()).is_none());
    let mut exemptions: Vec<_> = workloads.iter().filter_map(|workload| exemption(workload, run)).collect();
    exemptions.dedup();
    exemptions
}

fn setting(key: &str, value: Option<String>) -> String {
    value.map(|value| format!("  {key}: {}\n", caulk_yaml::inline(&value.into()))).unwrap_or_default()
}

/// The lines of `spec` for what the flags say of the cluster.
pub fn cluster_settings(cluster: &Cluster) -> String {
    setting("kubeVersion", cluster.stated_version.map(|version| version.to_string()))
        + &setting("namespace", cluster.namespace.clone().map(String::from))
}

struct Starter {
    cluster: Cluster,
    lock: Option<String>,
}

impl Starter {
    /// The policy up to its exemptions. `unhardened` are the workloads that miss the level, and have none.
    fn text(&self, unhardened: &[Resource]) -> String {
        let cluster = cluster_settings(&self.cluster);
        let mut lock = setting("lock", self.lock.clone());
        if self.lock.is_some() {
            lock += &(comment(2, "The lock's facts hold for one digest, so pods must get just that.")
                + "  pinDigests: true\n");
        }
        let user = self.about_users(unhardened);
        format!(
            "\
# See what this does with `caulk diff --config FILE`.
apiVersion: caulk.dev/v1
kind: Policy
metadata:
  name: policy
spec:
{cluster}{lock}  rules:
    - name: every workload
      podSecurity:
        level: restricted
{user}      probes:
        readiness: auto
        # Only copy the chart's liveness probes. With `true`, a container that
        # has none gets a TCP check of a port that it may never bind.
        guess: false
      # For workloads that run two or more pods.
      podDisruptionBudget:
        maxUnavailable: 1
"
        )
    }

    fn about_users(&self, unhardened: &[Resource]) -> String {
        let names = words::list(unhardened, 4);
        let advice = match (&self.lock, unhardened) {
            (_, []) => {
                comment(8, "Fail the render when a workload can't reach the level:") + &comment(8, "enforce: true")
            }
            (Some(_), _) => comment(
                8,
                &format!(
                    "{names}: not fully hardened, as a container needs root or capabilities, or may. `caulk try` finds \
                     out what the images can do without, by running them on a test cluster."
                ),
            ),
            (None, _) => comment(
                8,
                &format!(
                    "{names}: not fully hardened, as a container needs root or capabilities, or may. To get further, \
                 run `caulk lock` on the render and `caulk init` again, and then `caulk try`."
                ),
            ),
        };
        if self.lock.is_some() { advice } else { format!("        assumeNonRoot: false\n{advice}") }
    }
}

/// For a workload that asks for too much to be restricted, unless an exemption would cost a container its hardening.
fn exemption(workload: &Workload<'_>, run: &Run<'_>) -> Option<String> {
    let standard = Standard { level: Level::Restricted, version: run.release.cluster.version() };
    let violations = standard.violations(workload);
    let meets_baseline = violations.first()?.level == Level::Restricted;
    let at_fault = |workload: &Workload<'_>, violations: &[FailedCheck]| -> BTreeSet<String> {
        violations
            .iter()
            .filter_map(|violation| Some(workload.container_at(&violation.path)?.0.name().into()))
            .collect()
    };
    let given = run.release.original_of(workload)?;
    if !at_fault(&given, &standard.violations(&given)).is_subset(&at_fault(workload, &violations)) {
        return None;
    }
    // What is absent was left out because of what the chart asks for, so that is the reason.
    let asked: Vec<_> =
        violations.iter().filter(|violation| !violation.is_absence).map(|it| it.describe(workload)).collect();
    let reasons = if asked.is_empty() { violations[0].describe(workload) } else { words::list(asked, 3) };

    let subject = workload.resource();
    let mut target = targeting::naming(workload);
    if let Some(namespace) = subject.namespace.clone().filter(|_| has_namesake(workload, run)) {
        target = target.with("namespace", namespace);
    }
    let title = Value::from(format!(
        "{} {}",
        subject.name,
        if meets_baseline { "meets only baseline" } else { "needs privileges" }
    ));
    let mut text = format!("\n{}", comment(4, &format!("To be restricted, {reasons}.")));
    _ = writeln!(text, "    - name: {}\n      target: {}", caulk_yaml::inline(&title), caulk_yaml::inline(&target));
    if meets_baseline && resource::is_hook(&workload.value) {
        text += "      optional: true # Helm 3 doesn't pass hooks to a post-renderer\n";
    }
    Some(text + if meets_baseline { "      podSecurity: {level: baseline}\n" } else { "      podSecurity: false\n" })
}

/// Whether a workload in another namespace would match the same kind and name.
fn has_namesake(workload: &Workload<'_>, run: &Run<'_>) -> bool {
    let is_namesake =
        |other: &Value| resource::name(other) == workload.name() && resource::kind(other) == workload.kind.kind;
    run.release
        .values()
        .any(|other| is_namesake(other) && resource::namespace(other) != resource::namespace(&workload.value))
}

fn comment(column: usize, text: &str) -> String {
    textwrap::indent(&caulk_trial::comment(column, "", text), &" ".repeat(column))
}
